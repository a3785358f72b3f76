#include "symbols/elf/dwarf/reader/line_table.h"

#include "symbols/elf/dwarf/reader/range_index.h"

#include <unistd.h>

struct LineTable {
    GPtrArray *files;
    bool *is_tidy;      // for each file
    const char *folder; // that the compiler ran in
    GArray *rows;       // NULL until wanted
    GArray *sequences;  // a range index; each owner is a first and a last row's number, packed
};

void line_table_free(LineTable *table)
{
    g_ptr_array_unref(table->files);
    g_clear_pointer(&table->rows, g_array_unref);
    g_clear_pointer(&table->sequences, g_array_unref);
    g_free(table->is_tidy);
    g_free(table);
}

static LineTable *table_of(Unit *unit)
{
    if (unit->lines)
        return unit->lines;
    LineTable *table = unit->lines = g_new0(LineTable, 1);
    table->files = g_ptr_array_new_with_free_func(g_free);
    if (unit->version < 5)
        g_ptr_array_add(table->files, NULL);
    g_auto(Die) root = die_at(unit->program->file, unit->offset);
    char **paths;
    Dwarf_Signed count;
    if (dwarf_srcfiles(root.handle, &paths, &count, NULL) != DW_DLV_OK)
        return table;
    Dwarf_Debug debug = dwarf_file_handle(root.file);
    for (Dwarf_Signed i = 0; i < count; i++) {
        g_ptr_array_add(table->files, g_strdup(paths[i]));
        dwarf_dealloc(debug, paths[i], DW_DLA_STRING);
    }
    dwarf_dealloc(debug, paths, DW_DLA_LIST);
    table->is_tidy = g_new0(bool, table->files->len);
    table->folder = die_string(&root, DW_AT_comp_dir);
    return table;
}

size_t unit_file_count(Unit *unit)
{
    return table_of(unit)->files->len;
}

// So that a file has one name, whichever unit and folder it was included from.
static char *tidy_path(const char *path, const char *folder)
{
    // libdwarf puts a relative working folder before itself.
    g_autofree char *doubled = folder ? g_strconcat(folder, "/", folder, "/", NULL) : NULL;
    if (doubled && g_str_has_prefix(path, doubled))
        path += strlen(folder) + 1;
    if (*path != '/')
        return g_strdup(path);
    g_autofree char *plain = g_canonicalize_filename(path, NULL);
    // After a symbolic link, ".." does not undo the part before it.
    bool needs_detour = strstr(path, "/../") && access(plain, F_OK) != 0 && access(path, F_OK) == 0;
    return g_strdup(needs_detour ? path : plain);
}

const char *unit_file_path(Unit *unit, uint64_t number)
{
    LineTable *table = table_of(unit);
    if (number >= table->files->len || !table->files->pdata[number])
        return NULL;
    if (!table->is_tidy[number]) {
        g_autofree char *path = table->files->pdata[number];
        table->files->pdata[number] = tidy_path(path, table->folder);
        table->is_tidy[number] = true;
    }
    return table->files->pdata[number];
}

static void index_sequences(const Program *program, LineTable *table)
{
    const LineRow *rows = (const LineRow *)table->rows->data;
    for (uint64_t first = 0, last = 0; last < table->rows->len; last++) {
        if (!rows[last].ends_sequence)
            continue;
        if (program_has_code_at(program, rows[first].address))
            range_index_add(table->sequences, rows[first].address, rows[last].address,
                            GSIZE_TO_POINTER(first << 32 | last));
        first = last + 1;
    }
    range_index_sort(table->sequences);
}

const GArray *unit_line_rows(Unit *unit)
{
    LineTable *table = table_of(unit);
    if (table->rows)
        return table->rows;
    table->rows = g_array_new(FALSE, FALSE, sizeof(LineRow));
    table->sequences = range_index_new();
    Program *program = unit->program;
    g_auto(Die) root = die_at(program->file, unit->offset);
    Value offset = die_value(&root, DW_AT_stmt_list);
    if (offset.form &&
        !run_line_program(dwarf_file_section(program->file, ".debug_line", offset.number),
                          table->rows))
        note_problem(&program->problem, "source lines are missing, as a line table is corrupt");
    index_sequences(program, table);
    return table->rows;
}

const LineRow *unit_line_at(Unit *unit, uint64_t address)
{
    const LineRow *rows = (const LineRow *)unit_line_rows(unit)->data;
    const IndexedRange *sequence = range_index_find(unit->lines->sequences, address);
    if (!sequence)
        return NULL;
    size_t low = GPOINTER_TO_SIZE(sequence->owner) >> 32,
           high = (uint32_t)GPOINTER_TO_SIZE(sequence->owner);
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (rows[middle].address <= address)
            low = middle;
        else
            high = middle;
    }
    return &rows[low];
}
