#include "symbols/elf/dwarf/reader/split_units.h"

#include "symbols/elf/target_root.h"

static uint64_t split_id(const Die *root)
{
    Value old_id = die_value(root, DW_AT_GNU_dwo_id);
    UnitHeader header;
    return !old_id.form && die_unit_header(root, &header) ? header.split_id : old_id.number;
}

static DwarfFile *open_split_file(Program *program, const char *path)
{
    struct stat status;
    int fd = open_regular_file(program->root, path, &status);
    if (fd < 0 && program->root != OWN_ROOT)
        fd = open_regular_file(OWN_ROOT, path, &status);
    ElfFile *elf = fd < 0 ? NULL : elf_file_open(program->pool, fd, NULL, NULL);
    return elf ? dwarf_file_open(elf, &program->problem) : NULL;
}

// Where a file of this name may be: beside the module, and in each debug folder.
static void add_places(const Program *program, const char *name, GPtrArray *paths)
{
    g_autofree char *folder = g_path_get_dirname(program->path);
    g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    for (char **debug_dir = program->debug_dirs; *debug_dir; debug_dir++)
        g_ptr_array_add(paths, g_build_filename(*debug_dir, name, NULL));
}

static DwarfFile *find_package(Program *program)
{
    if (program->has_sought_package)
        return program->package;
    program->has_sought_package = true;
    g_autofree char *module_name = g_path_get_basename(program->path);
    g_autofree char *name = g_strconcat(module_name, ".dwp", NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_places(program, name, paths);
    for (guint i = 0; !program->package && i < paths->len; i++)
        program->package = open_split_file(program, paths->pdata[i]);
    return program->package;
}

// A package has every unit's lists in one section, and an index of where each one's begin.
static void find_lists_in_package(Unit *unit, const Die *root)
{
    Dwarf_Debug_Fission_Per_CU parts = {0};
    if (dwarf_get_debugfission_for_die(root->handle, &parts, NULL) != DW_DLV_OK)
        return;
    unit->split_abbreviations = parts.pcu_offset[DW_SECT_ABBREV];
    unit->split_locations = parts.pcu_offset[DW_SECT_LOCLISTS];
    if (unit->version >= 5)
        unit->split_ranges = parts.pcu_offset[DW_SECT_RNGLISTS];
}

static bool adopt_from(Unit *unit, DwarfFile *file, uint64_t id)
{
    // Each search goes on from where the last one ended, as units are mostly wanted in order.
    for (int ends = 0; file && ends < 2;) {
        g_auto(Die) root = die_of_next_unit(file);
        ends += !root.handle;
        if (die_tag(&root) != DW_TAG_compile_unit || split_id(&root) != id)
            continue;
        unit->split_file = file;
        unit->split_offset = die_offset(&root);
        if (file == unit->program->package)
            find_lists_in_package(unit, &root);
        return true;
    }
    return false;
}

void load_split_unit(Unit *unit)
{
    Program *program = unit->program;
    g_auto(Die) skeleton = die_at(program->file, unit->offset);
    const char *name =
        die_string(&skeleton, unit->version >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
    if (!name)
        return;
    uint64_t id = split_id(&skeleton);
    unit->split_ranges = die_value(&skeleton, DW_AT_GNU_ranges_base).number;
    if (adopt_from(unit, find_package(program), id))
        return;

    const char *folder = die_string(&skeleton, DW_AT_comp_dir);
    g_autofree char *last_part = g_path_get_basename(name);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_build_filename(!folder || *name == '/' ? "" : folder, name, NULL));
    add_places(program, name, paths);
    add_places(program, last_part, paths);
    for (guint i = 0; i < paths->len; i++) {
        DwarfFile *file = open_split_file(program, paths->pdata[i]);
        if (adopt_from(unit, file, id))
            return;
        g_clear_pointer(&file, dwarf_file_free);
    }
    note_problem(&program->problem,
                 "inlined functions are missing, as %s is not there or is from another build; give "
                 "its folder with --debug-dir",
                 (const char *)paths->pdata[0]);
}
