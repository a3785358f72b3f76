// Which of a unit's entries have code. Few do, and libdwarf takes ten times as long to step over
// the rest as this one pass does. What the entries say is left to libdwarf.
#pragma once

#include "symbols/elf/dwarf/reader/die.h"

typedef struct {
    uint64_t offset;
    uint32_t end; // the index after that of its last descendant
    uint32_t tag;
} OutlineEntry;

// The functions, inlined calls and blocks under `root`, in the file's order. The caller owns the
// array. `abbreviations_base` is 0, except in a package of split units.
GArray *read_outline(const Die *root, uint64_t abbreviations_base, char **problem);
