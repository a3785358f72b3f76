#include "symbols/elf/dwarf/reader/line_table.h"

#include "symbols/elf/dwarf/reader/range_index.h"

struct LineTable {
    GPtrArray *files;
    GArray *rows;      // NULL until wanted
    GArray *sequences; // a range index; each owner is the number of the first row
};

void line_table_free(LineTable *table)
{
    g_ptr_array_unref(table->files);
    g_clear_pointer(&table->rows, g_array_unref);
    g_clear_pointer(&table->sequences, g_array_unref);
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
    return table;
}

size_t unit_file_count(Unit *unit)
{
    return table_of(unit)->files->len;
}

const char *unit_file_path(Unit *unit, uint64_t number)
{
    return number < unit_file_count(unit) ? unit->lines->files->pdata[number] : NULL;
}

static void end_sequence(Unit *unit, guint first)
{
    GArray *rows = unit->lines->rows;
    uint64_t start = g_array_index(rows, LineRow, first).address;
    if (program_has_code_at(unit->program, start))
        range_index_add(unit->lines->sequences, start,
                        g_array_index(rows, LineRow, rows->len - 1).address,
                        GUINT_TO_POINTER(first));
    else
        g_array_set_size(rows, first);
}

const GArray *unit_line_rows(Unit *unit)
{
    LineTable *table = table_of(unit);
    if (table->rows)
        return table->rows;
    table->rows = g_array_new(FALSE, FALSE, sizeof(LineRow));
    table->sequences = range_index_new();
    g_auto(Die) root = die_at(unit->program->file, unit->offset);
    Dwarf_Unsigned version;
    Dwarf_Small tables;
    Dwarf_Line_Context context;
    Dwarf_Line *lines;
    Dwarf_Signed count = 0;
    if (dwarf_srclines_b(root.handle, &version, &tables, &context, NULL) != DW_DLV_OK)
        return table->rows;
    dwarf_srclines_from_linecontext(context, &lines, &count, NULL);
    guint first = 0;
    for (Dwarf_Signed i = 0; i < count; i++) {
        Dwarf_Unsigned address = 0, line = 0, file = 0, isa, discriminator;
        Dwarf_Bool is_statement = 0, ends = 0, ends_prologue = 0, epilogue;
        dwarf_lineaddr(lines[i], &address, NULL);
        dwarf_lineno(lines[i], &line, NULL);
        dwarf_line_srcfileno(lines[i], &file, NULL);
        dwarf_linebeginstatement(lines[i], &is_statement, NULL);
        dwarf_lineendsequence(lines[i], &ends, NULL);
        dwarf_prologue_end_etc(lines[i], &ends_prologue, &epilogue, &isa, &discriminator, NULL);
        LineRow row = {address,           (uint32_t)line,     file % (1U << 29),
                       is_statement != 0, ends_prologue != 0, ends != 0};
        g_array_append_val(table->rows, row);
        if (ends) {
            end_sequence(unit, first);
            first = table->rows->len;
        }
    }
    g_array_set_size(table->rows, first);
    dwarf_srclines_dealloc_b(context);
    range_index_sort(table->sequences);
    return table->rows;
}

const LineRow *unit_line_at(Unit *unit, uint64_t address)
{
    const GArray *rows = unit_line_rows(unit);
    const IndexedRange *sequence = range_index_find(unit->lines->sequences, address);
    if (!sequence)
        return NULL;
    const LineRow *row = &g_array_index(rows, LineRow, GPOINTER_TO_UINT(sequence->owner));
    while (!row[1].ends_sequence && row[1].address <= address)
        row++;
    return row;
}
