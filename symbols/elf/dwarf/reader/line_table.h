// A unit's table of source files, and of the line at each address.
#pragma once

#include "symbols/elf/dwarf/reader/line_program.h"
#include "symbols/elf/dwarf/reader/program.h"

void line_table_free(LineTable *table);

// File numbers are below this.
size_t unit_file_count(Unit *unit);
// The full path, which lasts as long as the unit; NULL if there is no such number.
const char *unit_file_path(Unit *unit, uint64_t number);
// The LineRows in the table's order, including those of code that the linker dropped.
const GArray *unit_line_rows(Unit *unit);
// The last row at or before `address`; the later rows of its sequence follow it. NULL if none.
const LineRow *unit_line_at(Unit *unit, uint64_t address);
