// Adding facts to the summary, the threads, the timeline and the counters, and taking them out.
#include "model/store/query/state.h"

#include <string.h>

// The factor of a layout's tallies in the totals and in the last two seconds: a sign, or 0.
typedef struct {
    uint64_t total, recent;
} Factors;

static Tally scaled(Tally tally, uint64_t factor)
{
    return (Tally){tally.weight * factor, tally.samples * factor};
}

uint32_t query_recent_tick(const Query *query)
{
    uint32_t ticks = tick_after(0, query->moment.end_ns + TICK_NS / 2);
    return ticks - MIN(ticks, RECENT_TICKS);
}

static bool is_recent(const Query *query, const Record *record)
{
    return record->tick >= query->recent_tick;
}

static void tally_states(const Query *query, ThreadTally *tally, const Record *record,
                         uint64_t weight)
{
    if (record->counts_in & TIME_CPU)
        tally->cpu_ns += weight;
    if (record->counts_in == TIME_BOTH)
        tally->running_ns += weight;
    if (record->counts_in != TIME_WALL)
        return;
    if (query_site(query, query_stacks(query)[record->stack].location)->runnable)
        tally->runnable_ns += weight;
    else
        tally->blocked_ns += weight;
}

// Applies a record to all but the counters. True if the filter selects it.
static bool tally_record(Query *query, const Record *record, uint64_t sign)
{
    ThreadState *thread = query_thread(query, record->thread);
    Tally tally = scaled(record->tally, sign);
    bool in_window = query_in_window(query, record);
    if (in_window)
        tally_states(query, &thread->tally, record, tally.weight);
    if (!query_sifts_through(query, record))
        return false;
    if (query->has_points)
        query_add_point(query, record, tally.weight);
    if (thread->shown)
        g_array_index(query->timeline, uint64_t, record->tick >> query->moment.shift) +=
            tally.weight;
    if (!in_window)
        return false;
    uint64_t recent = is_recent(query, record) ? tally.weight : 0;
    tally_add(&thread->tally.total, tally);
    thread->tally.recent += recent;
    if (thread->shown) {
        tally_add(&query->summary.total, tally);
        query->summary.recent += recent;
    }
    return thread->shown;
}

// Unless it is inlined, the compiler takes this for a function without effect and drops it.
__attribute__((always_inline)) static inline void
prefetch_counters(const Query *query, const Layout *layout, uint32_t node)
{
    if (node + 2 * AHEAD >= layout->count)
        return;
    __builtin_prefetch(query_chain_span(query, layout->nodes[node + 2 * AHEAD].label));
    const Span *soon = query_chain_span(query, layout->nodes[node + AHEAD].label);
    const Sums *sums =
        &catalog_sums(&query->catalog)[link_counter(query_span_chain(query, soon).links[0])];
    __builtin_prefetch(&sums->total);
    __builtin_prefetch(&sums->counted_until);
}

static void count_layout(Query *query, const Layout *layout, Factors factors)
{
    Sums *all = catalog_sums(&query->catalog);
    uint64_t base = query->nodes_scanned;
    query->nodes_scanned += layout->count;
    for (uint32_t node = 1; node < layout->count; node++) {
        prefetch_counters(query, layout, node);
        uint32_t label = layout->nodes[node].label;
        Chain chain = query_chain(query, label);
        Tally total = layout_total(layout, node);
        for (uint32_t i = 0; i < chain.count; i++) {
            Sums *sums = &all[link_counter(chain.links[i])];
            if (layout_counts_anew(layout, node, base, &sums->counted_until)) {
                tally_add(&sums->total, scaled(total, factors.total));
                sums->recent_total += total.weight * factors.recent;
            }
        }
        if (!layout_has_self(layout, node))
            continue;
        Tally self = layout_self(layout, node);
        Sums *top = &all[link_counter(chain.links[chain.count - 1])];
        tally_add(&top->self, scaled(self, factors.total));
        top->recent_self += self.weight * factors.recent;
        if (g_array_index(query->unnamed, bool, (uint32_t)(label + 1)))
            query->summary.unnamed += self.weight * factors.total;
    }
}

static void count_records(Query *query, const GArray *picked, Factors factors)
{
    if (picked->len == 0)
        return;
    g_auto(Layout) layout = query_lay_out(query, picked);
    count_layout(query, &layout, factors);
}

void query_apply(Query *query, const GArray *records, uint64_t sign)
{
    g_autoptr(GArray) recent = ARRAY_OF(uint32_t);
    g_autoptr(GArray) earlier = ARRAY_OF(uint32_t);
    for (uint32_t i = 0; i < records->len; i++) {
        uint32_t index = g_array_index(records, uint32_t, i);
        const Record *record = query_record(query, index);
        if (tally_record(query, record, sign))
            g_array_append_val(is_recent(query, record) ? recent : earlier, index);
    }
    count_records(query, recent, (Factors){.total = sign, .recent = sign});
    count_records(query, earlier, (Factors){.total = sign});
}

static void skip_earlier_records(Query *query, uint32_t count)
{
    while (query->first_recent_record < count &&
           !is_recent(query, query_record(query, query->first_recent_record)))
        query->first_recent_record++;
}

void query_age(Query *query, uint32_t count)
{
    uint32_t recent_tick = query_recent_tick(query);
    g_autoptr(GArray) aged = ARRAY_OF(uint32_t);
    for (uint32_t i = query->first_recent_record; i < count; i++) {
        const Record *record = query_record(query, i);
        if (!is_recent(query, record) || record->tick >= recent_tick ||
            !query_in_window(query, record) || !query_sifts_through(query, record))
            continue;
        ThreadState *thread = query_thread(query, record->thread);
        thread->tally.recent -= record->tally.weight;
        if (thread->shown) {
            query->summary.recent -= record->tally.weight;
            g_array_append_val(aged, i);
        }
    }
    count_records(query, aged, (Factors){.recent = SUBTRACT});
    query->recent_tick = recent_tick;
    skip_earlier_records(query, count);
}

void query_tally_all(Query *query)
{
    query->summary = (Summary){.info = query->summary.info};
    query->wall = (Tally){0};
    query_forget_points(query);
    for (ThreadId id = 0; id < query->threads->len; id++) {
        ThreadState *thread = query_thread(query, id);
        ThreadInfo info = thread->tally.info;
        *thread = (ThreadState){.tally = {.id = id, .info = info},
                                .chosen = rules_choose_thread(query->rules, &info)};
    }
    query_survey(query, 0);
    query_judge_threads(query, 0);
    query_show_threads(query);

    g_array_set_size(g_array_set_size(query->timeline, 0), query->moment.bucket_count);
    query->recent_tick = query_recent_tick(query);
    query->first_recent_record = 0;
    skip_earlier_records(query, query->record_count);
    for (uint32_t i = 0; i < query->record_count; i++)
        tally_record(query, query_record(query, i), ADD);
}

void query_count_all(Query *query)
{
    GArray *sums = query->catalog.sums;
    memset(sums->data, 0, sums->len * sizeof(Sums));
    query->summary.unnamed = 0;
    bool all_recent = query->summary.recent == query->summary.total.weight;
    GPtrArray *segments = query_segments(query);
    for (uint32_t i = 0; i < segments->len; i++) {
        const Segment *segment = segments->pdata[i];
        count_layout(query, &segment->layout, (Factors){.total = ADD, .recent = all_recent});
    }
    if (all_recent)
        return;
    g_autoptr(GArray) recent = ARRAY_OF(uint32_t);
    for (uint32_t i = query->first_recent_record; i < query->record_count; i++) {
        const Record *record = query_record(query, i);
        if (is_recent(query, record) && query_selects(query, record))
            g_array_append_val(recent, i);
    }
    count_records(query, recent, (Factors){.recent = ADD});
}
