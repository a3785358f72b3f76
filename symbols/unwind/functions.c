#include "symbols/unwind/functions.h"

#include "symbols/unwind/table.h"

#define MOST_SPANS_IN_FUNCTION 4096

void function_cache_clear(FunctionCache *cache)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cache->rows); i++)
        fde_clear(&cache->rows[i].fde);
}

static size_t slot_of(uint32_t module, uint64_t address, unsigned bits)
{
    return (address ^ (uint64_t)module << 40) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

static Rule reduce(const CfiRow *row, bool signal_frame)
{
    const CfiCell *fp = &row->columns[COLUMN_FP], *return_address = &row->columns[COLUMN_RETURN];
    if (return_address->kind == CELL_UNDEFINED)
        return (Rule){.kind = RULE_ROOT};
    bool fp_saved = fp->kind == CELL_AT_CFA && fp->offset < 0 && fp->offset >= INT16_MIN;
    if (signal_frame || row->cfa.kind != CELL_IS_REGISTER ||
        (row->cfa.column != COLUMN_SP && row->cfa.column != COLUMN_FP) ||
        return_address->kind != CELL_AT_CFA || return_address->offset != -8 ||
        row->columns[COLUMN_SP].kind != CELL_UNCHANGED || !(fp_saved || fp->kind == CELL_UNCHANGED))
        return (Rule){.kind = RULE_FULL_ROW};
    return (Rule){.kind = row->cfa.column == COLUMN_SP ? RULE_FROM_SP : RULE_FROM_FP,
                  .cfa_offset = row->cfa.offset,
                  .fp_offset = (int16_t)(fp_saved ? fp->offset : 0)};
}

static const CachedFunction *decode(FunctionCache *cache, uint32_t module, const Fde *fde)
{
    if (cache->span_count + MOST_SPANS_IN_FUNCTION > SPAN_CAPACITY) {
        memset(cache->functions, 0, sizeof cache->functions);
        cache->span_count = 0;
    }
    RuleSpan *spans = cache->spans + cache->span_count;
    size_t count = 0;
    CfiRows rows;
    for (cfi_rows_begin(&rows, fde); cfi_rows_next(&rows);) {
        Rule rule = reduce(&rows.row, fde->cie->signal_frame);
        if (count == MOST_SPANS_IN_FUNCTION)
            spans[count - 1].rule = (Rule){.kind = RULE_FULL_ROW};
        else if (count == 0 || memcmp(&spans[count - 1].rule, &rule, sizeof rule) != 0)
            spans[count++].rule = rule;
        spans[count - 1].end = (uint32_t)(rows.end - fde->start);
    }
    CachedFunction *function = &cache->functions[slot_of(module, fde->start, FUNCTION_BITS)];
    *function = (CachedFunction){.start = fde->start,
                                 .module = module,
                                 .first_span = cache->span_count & 0x7ffff,
                                 .span_count = count & 0x1fff};
    cache->span_count += count;
    return function;
}

static Rule search(const FunctionCache *cache, const CachedFunction *function, uint64_t address,
                   bool *at_end)
{
    const RuleSpan *spans = cache->spans + function->first_span;
    uint64_t offset = address - function->start;
    for (size_t i = 0; i < function->span_count; i++) {
        if (offset < spans[i].end) {
            *at_end = i + 1 == function->span_count && offset + 1 == spans[i].end;
            return spans[i].rule;
        }
    }
    return (Rule){.kind = RULE_NONE};
}

Rule function_cache_rule(FunctionCache *cache, const Region *region, uint64_t address, bool *at_end)
{
    UnwindTable *table = module_unwind_table(region->module);
    Rule rule = {.kind = RULE_NONE};
    uint64_t start;
    if (unwind_table_guess_function(table, address, &start)) {
        const CachedFunction *function =
            &cache->functions[slot_of(region->id, start, FUNCTION_BITS)];
        if (function->start == start && function->module == region->id)
            rule = search(cache, function, address, at_end);
    }
    if (rule.kind != RULE_NONE)
        return rule;
    g_auto(Fde) fde = {0};
    if (!unwind_table_read_fde(table, address, &fde))
        return rule;
    return search(cache, decode(cache, region->id, &fde), address, at_end);
}

static bool load_row(CachedRow *cached, const Region *region, uint64_t address)
{
    cached->module = 0;
    if (!unwind_table_read_fde(module_unwind_table(region->module), address, &cached->fde))
        return false;
    CfiRows rows;
    for (cfi_rows_begin(&rows, &cached->fde); cfi_rows_next(&rows);) {
        if (address < rows.end) {
            cached->module = region->id;
            cached->address = address;
            cached->row = rows.row;
            return true;
        }
    }
    return false;
}

const CfiRow *function_cache_row(FunctionCache *cache, const Region *region, uint64_t address,
                                 bool *signal_frame)
{
    CachedRow *cached = &cache->rows[slot_of(region->id, address, ROW_BITS)];
    if ((cached->module != region->id || cached->address != address) &&
        !load_row(cached, region, address))
        return NULL;
    *signal_frame = cached->fde.cie->signal_frame;
    return &cached->row;
}
