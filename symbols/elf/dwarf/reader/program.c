#include "symbols/elf/dwarf/reader/program.h"

#include "symbols/elf/dwarf/reader/line_table.h"
#include "symbols/elf/dwarf/reader/lists.h"
#include "symbols/elf/dwarf/reader/range_index.h"
#include "symbols/elf/dwarf/reader/scopes.h"
#include "symbols/elf/dwarf/reader/split_units.h"

#include <unistd.h>

static void free_unit(void *data)
{
    Unit *unit = data;
    g_clear_pointer(&unit->lines, line_table_free);
    g_clear_pointer(&unit->outline, g_array_unref);
    g_clear_pointer(&unit->scope, scope_free);
    g_clear_pointer(&unit->functions, g_hash_table_unref);
    if (unit->split_file && unit->split_file != unit->program->package)
        dwarf_file_free(unit->split_file);
    g_free(unit);
}

static void add_unit(Program *program, const Die *root)
{
    UnitHeader header;
    if (!die_unit_header(root, &header))
        return;
    Unit *unit = g_new(Unit, 1);
    *unit = (Unit){.program = program,
                   .offset = die_offset(root),
                   .version = header.version,
                   .offset_size = header.offset_size};
    unit->addresses_base =
        die_value(root, unit->version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base).number;
    unit->range_lists_base = die_value(root, DW_AT_rnglists_base).number;
    unit->location_lists_base = die_value(root, DW_AT_loclists_base).number;
    unit->low_pc = unit_address(unit, die_value(root, DW_AT_low_pc));
    g_ptr_array_add(program->units, unit);
    index_code_ranges(unit, root, program->unit_ranges, unit);
}

static DwarfFile *open_file(Program *program, int fd)
{
    ElfFile *elf = fd < 0 ? NULL : elf_file_open(program->pool, fd, NULL, NULL);
    return elf ? dwarf_file_open(elf, &program->problem) : NULL;
}

Program *program_open(FilePool *pool, int dwarf, int dwz, int root, const char *path,
                      char **debug_dirs)
{
    Program *program = g_new(Program, 1);
    *program = (Program){.units = g_ptr_array_new_with_free_func(free_unit),
                         .unit_ranges = range_index_new(),
                         .pool = pool,
                         .root = root,
                         .path = g_strdup(path),
                         .debug_dirs = debug_dirs};
    program->file = open_file(program, dwarf);
    program->dwz = open_file(program, dwz);
    if (program->file && program->dwz)
        dwarf_file_tie(program->file, program->dwz);
    // Not .debug_aranges: it is often incomplete, and libdwarf reads every unit's root anyway.
    while (program->file) {
        g_auto(Die) unit = die_of_next_unit(program->file);
        if (!unit.handle)
            break;
        if (die_tag(&unit) == DW_TAG_compile_unit || die_tag(&unit) == DW_TAG_skeleton_unit)
            add_unit(program, &unit);
    }
    range_index_sort(program->unit_ranges);
    if (program->units->len == 0)
        note_problem(&program->problem, "no source lines, as its debug information is corrupt");
    return program;
}

void program_free(Program *program)
{
    g_ptr_array_unref(program->units);
    g_array_unref(program->unit_ranges);
    g_clear_pointer(&program->package, dwarf_file_free);
    g_clear_pointer(&program->file, dwarf_file_free);
    g_clear_pointer(&program->dwz, dwarf_file_free);
    if (program->root >= 0)
        close(program->root);
    g_strfreev(program->debug_dirs);
    g_free(program->path);
    g_free(program->problem);
    g_free(program);
}

Unit *program_unit_at(const Program *program, uint64_t address)
{
    const IndexedRange *range = range_index_find(program->unit_ranges, address);
    return range ? range->owner : NULL;
}

bool program_has_code_at(const Program *program, uint64_t address)
{
    return address >= sizeof(Elf64_Ehdr) &&
           elf_file_is_code(dwarf_file_elf(program->file), address);
}

Die unit_root(Unit *unit)
{
    if (!unit->is_loaded)
        load_split_unit(unit);
    unit->is_loaded = true;
    return die_at(unit_file(unit), unit->split_file ? unit->split_offset : unit->offset);
}

DwarfFile *unit_file(const Unit *unit)
{
    return unit->split_file ? unit->split_file : unit->program->file;
}
