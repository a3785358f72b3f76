// Call-frame information, decoded once for each function and reduced to rules. Most sampled
// addresses are new, but few functions are. One thread at a time may use a cache.
#pragma once

#include "symbols/address_space.h"
#include "symbols/unwind/rows.h"
#include "symbols/unwind/rule.h"

typedef struct FunctionCache FunctionCache;

FunctionCache *function_cache_new(void);
void function_cache_free(FunctionCache *cache);

// RULE_NONE if no FDE covers the module's own `address`. Says if that is the function's last byte.
Rule function_cache_rule(FunctionCache *cache, const Region *region, uint64_t address,
                         bool *at_end);
// The whole row, or NULL. It lasts until the next call.
const CfiRow *function_cache_row(FunctionCache *cache, const Region *region, uint64_t address,
                                 bool *signal_frame);
