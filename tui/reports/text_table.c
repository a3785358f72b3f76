#include "tui/reports/text_table.h"

#include "tui/text.h"

// One long cell pushes its own row out of line, and not every other.
enum { MAX_COLUMN_WIDTH = 48, GAP = 2 };

struct TextTable {
    const char *const *titles;
    size_t columns, figures;
    size_t *widths; // of the widest cell in each column
    GPtrArray *cells;
};

TextTable *text_table_new(const char *const *titles, size_t figures)
{
    TextTable *table = g_new(TextTable, 1);
    size_t columns = g_strv_length((char **)titles);
    *table = (TextTable){.titles = titles,
                         .columns = columns,
                         .figures = figures,
                         .widths = g_new0(size_t, columns),
                         .cells = g_ptr_array_new_with_free_func(g_free)};
    return table;
}

void text_table_free(TextTable *table)
{
    g_free(table->widths);
    g_ptr_array_unref(table->cells);
    g_free(table);
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (const char *at = text; *at && width < MAX_COLUMN_WIDTH; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character < 0x80)
            width++;
        else if (!g_unichar_iszerowidth(character))
            width += g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

void text_table_add_row(TextTable *table, const char *const *cells)
{
    for (size_t i = 0; i < table->columns; i++) {
        char *cell = printable_text(cells[i]);
        size_t width = width_of(cell);
        table->widths[i] = MAX(table->widths[i], width);
        g_ptr_array_add(table->cells, cell);
    }
}

static void write_row(const TextTable *table, const char *const *cells, FILE *stream)
{
    size_t spaces = 1;
    for (size_t i = 0; i < table->columns; i++) {
        if (table->widths[i] == 0)
            continue;
        size_t width = MAX(table->widths[i], width_of(table->titles[i]));
        size_t padding = width - width_of(cells[i]);
        spaces += i < table->figures ? padding : 0;
        if (*cells[i]) {
            fprintf(stream, "%*s%s", (int)spaces, "", cells[i]);
            spaces = 0;
        }
        spaces += GAP + (i < table->figures ? 0 : padding);
    }
    fputc('\n', stream);
}

void text_table_write(const TextTable *table, FILE *stream)
{
    if (table->cells->len)
        write_row(table, table->titles, stream);
    for (size_t i = 0; i < table->cells->len; i += table->columns)
        write_row(table, (const char *const *)table->cells->pdata + i, stream);
}

void write_line(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = printable_text(text);
    fprintf(stream, "%s\n", line);
}
