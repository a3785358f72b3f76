// The rules of all modules, worked out on first use and cached in a fixed amount of memory.
// One thread at a time may use a cache. Addresses are the module's own, and modules are ELF.
#pragma once

#include "symbols/unwind/functions.h"

typedef enum {
    ASK_EXACT,      // the rule at an instruction that is about to run
    ASK_RETURN,     // the rule at a return address
    ASK_FRAME_SIZE, // RULE_FROM_SP, with the frame pointer's distance as cfa_offset; or RULE_NONE
    ASK_IS_RETURN,  // RULE_NONE unless the address can be a return address
} Question;

typedef struct {
    uint64_t key;
    Rule rule;
} Answer;

#define ANSWER_SET_BITS 13
#define ANSWER_WAYS 4

// What is open here serves the inline lookup, which runs for every frame of every sample.
typedef struct {
    Answer sets[1 << ANSWER_SET_BITS][ANSWER_WAYS]; // each set is one cache line, newest first
    FunctionCache functions;
} RuleCache;

RuleCache *rule_cache_new(void);
void rule_cache_free(RuleCache *cache);

Rule rule_cache_miss(RuleCache *cache, const Region *region, uint64_t address, Question question);

// Addresses and modules too high to fit have the key 0, and are not cached.
static inline uint64_t answer_key(uint32_t module, uint64_t address, Question question)
{
    return address >> 40 || module >> 22 ? 0 : (uint64_t)module << 42 | address << 2 | question;
}

static inline uint32_t answer_set(uint64_t key)
{
    return (uint32_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - ANSWER_SET_BITS));
}

static inline Rule rule_cache_ask(RuleCache *cache, const Region *region, uint64_t address,
                                  Question question)
{
    uint64_t key = answer_key(region->id, address, question);
    const Answer *set = cache->sets[answer_set(key)];
    for (size_t way = 0; key && way < ANSWER_WAYS; way++) {
        if (set[way].key == key)
            return set[way].rule;
    }
    return rule_cache_miss(cache, region, address, question);
}
