// A table of text, aligned for a terminal. Cells may hold untrusted text.
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct Table Table;

// The titles end with NULL and must outlast the table. The first `figures` columns align right. A
// column with nothing in it is left out, and the last is never padded.
Table *table_new(const char *const *titles, size_t figures);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

// Takes one string for each column.
void table_add_row(Table *table, const char *const *cells);
#define TABLE_ROW(table, ...) table_add_row(table, (const char *const[]){__VA_ARGS__})
void table_write(const Table *table, FILE *stream);

// Writes formatted, untrusted text as one printable line.
void write_line(FILE *stream, const char *format, ...) G_GNUC_PRINTF(2, 3);
