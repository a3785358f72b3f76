#include "symbols/unwind/rules.h"

#include "symbols/unwind/inference.h"
#include "symbols/unwind/table.h"

#include <sys/mman.h>

#define HUGE_PAGE (2 << 20)
G_STATIC_ASSERT(sizeof(RuleCache) <= HUGE_PAGE);

// Lookups go all over the cache. On one huge page they do not miss the TLB as well.
RuleCache *rule_cache_new(void)
{
    char *area =
        mmap(NULL, 2 * HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED)
        g_error("out of memory");
    size_t before = -(uintptr_t)area % HUGE_PAGE;
    munmap(area, before);
    munmap(area + before + HUGE_PAGE, HUGE_PAGE - before);
    madvise(area + before, HUGE_PAGE, MADV_HUGEPAGE);
    return (RuleCache *)(area + before);
}

void rule_cache_free(RuleCache *cache)
{
    function_cache_clear(&cache->functions);
    munmap(cache, HUGE_PAGE);
}

static size_t read_module(void *module, uint64_t address, void *buffer, size_t size)
{
    return module_read(module, address, buffer, size);
}

static Rule go_rule(Module *module, uint64_t address)
{
    const GoTable *table = unwind_table_go(module_unwind_table(module));
    GoFunction function;
    if (!table || !go_table_find(table, address, &function))
        return (Rule){.kind = RULE_NONE};
    return go_table_rule(table, &function, address);
}

static Rule find_rule(RuleCache *cache, const Region *region, uint64_t pc, bool is_return)
{
    // A call may be a function's last instruction, so its row is that of the byte before.
    uint64_t address = pc - is_return;
    bool at_end = false;
    // An entry point is declared a root only after its endbr64.
    if (!is_return && pc == module_entry_point(region->module) &&
        function_cache_rule(&cache->functions, region, pc + 4, &at_end).kind == RULE_ROOT)
        return (Rule){.kind = RULE_ROOT};
    Rule rule = function_cache_rule(&cache->functions, region, address, &at_end);
    if (rule.kind == RULE_NONE)
        rule = go_rule(region->module, address);
    if (rule.kind != RULE_NONE && rule.kind != RULE_FULL_ROW && !at_end)
        return rule;

    CodeSource code = {read_module, region->module};
    Rule trampoline = infer_trampoline_rule(&code, pc);
    if (trampoline.kind != RULE_NONE)
        return trampoline;
    if (rule.kind != RULE_NONE)
        return rule;
    return infer_rule(&code, pc, is_return, module_entry_point(region->module));
}

static Rule find_frame_size(Module *module, uint64_t pc)
{
    CodeSource code = {read_module, module};
    uint64_t start, end;
    int32_t size = 0;
    bool found = unwind_table_find_function(module_unwind_table(module), pc - 1, &start, &end) &&
                 infer_frame_size(&code, start, pc, &size);
    return (Rule){.kind = found ? RULE_FROM_SP : RULE_NONE, .cfa_offset = size};
}

static bool is_return_address(Module *module, uint64_t pc)
{
    CodeSource code = {read_module, module};
    return follows_call(&code, pc) || infer_trampoline_rule(&code, pc).kind != RULE_NONE ||
           go_rule(module, pc - 1).kind == RULE_ROOT;
}

static Rule answer(RuleCache *cache, const Region *region, uint64_t address, Question question)
{
    switch (question) {
    case ASK_FRAME_SIZE:
        return find_frame_size(region->module, address);
    case ASK_IS_RETURN:
        return (Rule){.kind =
                          is_return_address(region->module, address) ? RULE_FROM_SP : RULE_NONE};
    default:
        return find_rule(cache, region, address, question == ASK_RETURN);
    }
}

Rule rule_cache_miss(RuleCache *cache, const Region *region, uint64_t address, Question question)
{
    Rule rule = answer(cache, region, address, question);
    uint64_t key = answer_key(region->id, address, question);
    Answer *set = cache->sets[answer_set(key)];
    memmove(set + 1, set, (ANSWER_WAYS - 1) * sizeof *set);
    set[0] = (Answer){key, rule};
    return rule;
}
