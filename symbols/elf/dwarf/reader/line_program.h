// Running a line-number program. libdwarf allocates over a hundred bytes for each row, and version
// 20210528 starts DWARF 5 sequences in the wrong file.
#pragma once

#include "symbols/unwind/cursor.h"

#include <glib.h>

typedef struct {
    uint64_t address;
    uint32_t line;
    uint32_t file : 19, column : 10; // the column only tells statements apart, so it may wrap
    uint32_t is_statement : 1, ends_prologue : 1, ends_sequence : 1;
} LineRow;

// Appends the LineRows of the table that starts at `section`. False if it is corrupt.
bool run_line_program(Cursor section, GArray *rows);
