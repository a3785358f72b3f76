// Addresses, range lists and location lists. libdwarf 20210528 cannot follow these from a split
// unit to its skeleton, so they are decoded here, once for all versions.
#pragma once

#include "symbols/elf/dwarf/reader/program.h"

// The address that an attribute holds or indexes; 0 if it has none.
uint64_t unit_address(const Unit *unit, Value value);
uint64_t unit_indexed_address(const Unit *unit, uint64_t index);
// Adds the code of an entry to a range index. Returns the start of the first range, or 0.
uint64_t index_code_ranges(const Unit *unit, const Die *die, GArray *index, void *owner);
// The expression that a location attribute has for `address`; empty if there is none.
Cursor location_at(const Unit *unit, Value location, uint64_t address);
