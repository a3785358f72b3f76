// The tree of a unit's functions, inlined calls and blocks, read only as far as it is asked about.
#pragma once

#include "symbols/elf/dwarf/reader/program.h"

// What all inlined copies of a function share. The unit owns it.
typedef struct {
    const char *raw_name; // NULL if it cannot be read
    char *name;           // readable, or NULL
    uint64_t variant;     // for use if there is no out-of-line copy
    uint32_t line;        // of its definition
} Function;

struct Scope {
    Scope *parent;
    unsigned depth, tag;
    uint32_t outline_index;
    uint64_t first_address;
    // NULL until the children are read.
    GPtrArray *children;
    GArray *child_ranges;

    // Of a unit: an out-of-line copy's address by the function's entry.
    GHashTable *copies;

    // Of a function or an inlined call, once scope_function() has filled them in.
    const Function *function;
    uint64_t copy_address; // or 0
    uint64_t call_file;
    uint32_t call_line;
};

void scope_free(Scope *scope);

// The innermost scope that holds `address`: at least the unit's own. The unit owns all scopes.
Scope *unit_scope_at(Unit *unit, uint64_t address);
// Calls `visit` for every scope of the unit, parents first.
void unit_foreach_scope(Unit *unit, void (*visit)(void *data, Unit *unit, Scope *scope),
                        void *data);
// The function or inlined call that `scope` is or lies in, described; NULL if there is none.
Scope *scope_function(Unit *unit, Scope *scope);
// The out-of-line function that it lies in, or NULL.
Scope *scope_host(Scope *scope);
// Of any scope but the unit's own.
Die scope_die(const Unit *unit, const Scope *scope);
