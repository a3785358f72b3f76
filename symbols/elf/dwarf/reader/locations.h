// Where a variable is kept, for those DWARF expressions that a probe can follow.
#pragma once

#include "symbols/elf/dwarf/reader/scopes.h"
#include "symbols/lookup.h"

// A value, or with `is_in_memory` the address of an object: what `path` gives, plus `offset`.
typedef struct {
    Variable path;
    int64_t offset;
    bool is_in_memory;
    uint64_t bit_offset; // of the wanted part, within the object or value
} Place;

// Finds the part of a variable that begins `bit_offset` into it. `scope` is the one at `address`,
// or NULL for a global. The error ends a sentence that begins with the variable's name.
bool locate_variable(Unit *unit, Scope *scope, const Die *variable, uint64_t address,
                     uint64_t bit_offset, Place *place, GError **error);
// Turns the place of an object into its value.
bool place_load(Place *place, GError **error);
