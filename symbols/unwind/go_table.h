// Go's own function table (Go 1.18 and later), which stripping leaves in place. Any thread may
// read a table. Addresses are the module's own.
#pragma once

#include "symbols/module.h"
#include "symbols/unwind/rule.h"

typedef struct GoTable GoTable;

typedef struct {
    uint64_t start, end;
    uint32_t name_offset, frame_sizes_offset;
    uint8_t flags;
} GoFunction;

// NULL if the module has no such table. The caller owns the result.
GoTable *go_table_new(Module *module);
void go_table_free(GoTable *table);

// Functions are numbered from 0 in address order; false past the last.
bool go_table_at(const GoTable *table, size_t index, GoFunction *function);
// The address that name offsets count from.
uint64_t go_table_names(const GoTable *table);
bool go_table_find(const GoTable *table, uint64_t address, GoFunction *function);

// RULE_NONE in the padding after the function's code.
Rule go_table_rule(const GoTable *table, const GoFunction *function, uint64_t address);
