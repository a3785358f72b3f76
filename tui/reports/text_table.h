// A table of text, aligned for a terminal. Cells may hold untrusted text.
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct TextTable TextTable;

// The titles end with NULL and must outlast the table. The first `figures` columns align right. A
// column with nothing in it is left out, and the last is never padded.
TextTable *text_table_new(const char *const *titles, size_t figures);
void text_table_free(TextTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextTable, text_table_free)

// Takes one string for each column.
void text_table_add_row(TextTable *table, const char *const *cells);
#define TEXT_TABLE_ROW(table, ...) text_table_add_row(table, (const char *const[]){__VA_ARGS__})
void text_table_write(const TextTable *table, FILE *stream);

// Writes formatted, untrusted text as one printable line.
void write_line(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);
