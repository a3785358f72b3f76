// Call-frame information, decoded once for each function and reduced to rules. Most sampled
// addresses are new, but few functions are. One thread at a time may use a cache.
#pragma once

#include "symbols/address_space.h"
#include "symbols/unwind/rows.h"
#include "symbols/unwind/rule.h"

#define FUNCTION_BITS 14
#define ROW_BITS 7
#define SPAN_CAPACITY (96 << 10)

// A rule that holds up to an offset in a function.
typedef struct {
    uint32_t end;
    Rule rule;
} RuleSpan;

typedef struct {
    uint64_t start;
    uint32_t module;
    uint32_t first_span : 19, span_count : 13;
} CachedFunction;

typedef struct {
    uint32_t module;
    uint64_t address;
    Fde fde; // which the row's expressions point into
    CfiRow row;
} CachedRow;

// It starts zeroed.
typedef struct {
    CachedFunction functions[1 << FUNCTION_BITS];
    size_t span_count;
    RuleSpan spans[SPAN_CAPACITY]; // when these run out, everything is forgotten
    CachedRow rows[1 << ROW_BITS];
} FunctionCache;

void function_cache_clear(FunctionCache *cache);

// RULE_NONE if no FDE covers the module's own `address`. Says if that is the function's last byte.
Rule function_cache_rule(FunctionCache *cache, const Region *region, uint64_t address,
                         bool *at_end);
// The whole row, or NULL. It lasts until the next call.
const CfiRow *function_cache_row(FunctionCache *cache, const Region *region, uint64_t address,
                                 bool *signal_frame);
