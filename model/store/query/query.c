// A query's life and its filter, and working its state out from nothing.
#include "model/store/query/state.h"

Query *query_new(Profile *profile)
{
    Query *query = g_new(Query, 1);
    *query = (Query){.profile = profile_ref(profile),
                     .rules = rules_new(&(Filter){0}, NULL),
                     .extents = ARRAY_OF(Extent),
                     .stale = STALE_FACTS,
                     .names_stale = true,
                     .catalog = catalog_new(),
                     .sites = ARRAY_OF(Site),
                     .chains = ARRAY_OF(Span),
                     .unnamed = ARRAY_OF(bool),
                     .links = ARRAY_OF(Link),
                     .masks = ARRAY_OF(uint32_t),
                     .threads = ARRAY_OF(ThreadState),
                     .timeline = ARRAY_OF(uint64_t),
                     .segments = g_ptr_array_new(),
                     .stack_scratch = ARRAY_OF(uint32_t),
                     .counter_scratch = ARRAY_OF(uint32_t)};
    query_refresh(query);
    return query;
}

void query_free(Query *query)
{
    query_drop_segments(query, 0);
    g_ptr_array_unref(query->segments);
    query_forget_threads(query);
    GArray *arrays[] = {query->moment.stacks, query->moment.records, query->extents,
                        query->sites,         query->chains,         query->unnamed,
                        query->links,         query->masks,          query->threads,
                        query->timeline,      query->stack_scratch,  query->counter_scratch,
                        query->paths,         query->records};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        array_replace(&arrays[i], NULL);
    id_index_clear(&query->path_index);
    catalog_clear(&query->catalog);
    rules_free(query->rules);
    profile_unref(query->profile);
    g_free(query);
}

Profile *query_profile(const Query *query)
{
    return query->profile;
}

bool query_set_filter(Query *query, const Filter *filter, GError **error)
{
    Rules *rules = rules_new(filter, error);
    if (!rules)
        return false;
    if (!rules_name_alike(rules, query->rules)) {
        query->names_stale = true;
        query->stale = MAX(query->stale, STALE_COUNTERS);
    }
    if (!rules_pick_alike(rules, query->rules))
        query->stale = STALE_FACTS;
    rules_free(query->rules);
    query->rules = rules;
    return true;
}

static Sieve make_sieve(const Rules *rules, uint32_t shift)
{
    const Filter *given = &rules->given;
    uint64_t bucket_ns = TICK_NS << shift;
    return (Sieve){.counts_in = given->wall ? TIME_WALL : TIME_CPU,
                   .from_tick = given->from_ns / bucket_ns << shift,
                   .to_tick =
                       given->to_ns ? ((given->to_ns - 1) / bucket_ns + 1) << shift : UINT64_MAX,
                   .needed_mask = ((1u << given->focus_count) - 1) |
                                  (rules->focus.regex ? MASK_FOCUS_REGEX : 0)};
}

// Samples that have come since the moment are left out.
static void add_traversal_sample(void *data, const Fact *fact)
{
    Query *query = data;
    const Moment *moment = &query->moment;
    Record record = record_of_fact(fact);
    if (fact->stack != ROOT_STACK && fact->stack < moment->extent.stacks &&
        fact->thread < query->threads->len && !tally_is_empty(fact->tally) &&
        record.tick >> moment->shift < moment->bucket_count)
        g_array_append_val(query->records, record);
}

static void choose_records(Query *query)
{
    const Traversals *during = &query->rules->given.during;
    array_replace(&query->records,
                  during->chosen ? ARRAY_OF(Record) : g_array_ref(query->moment.records));
    if (during->chosen)
        probes_foreach_sample(query->profile->probes, during, add_traversal_sample, query);
    query->record_count = during->chosen ? query->records->len : query->moment.extent.records;
}

pthread_mutex_t *query_enter(Query *query)
{
    pthread_mutex_t *lock = take_lock(&query->profile->mutex);
    // The samples of traversals exist only with today's ids, so even a frozen query moves on.
    if (query->stale == STALE_FACTS && query->rules->given.during.chosen &&
        query->moment.records != query->profile->facts->records)
        query_take_in(query);
    if (query->names_stale)
        query_name_sites(query, 0);
    if (query->stale == STALE_FACTS) {
        query->sieve = make_sieve(query->rules, query->moment.shift);
        choose_records(query);
        query_drop_segments(query, 0);
        query_mask_stacks(query, 0);
        query_tally_all(query);
    }
    if (query->stale != STALE_NOTHING) {
        query_drop_answers(query, 0);
        query_count_all(query);
    }
    query->names_stale = false;
    query->stale = STALE_NOTHING;
    return lock;
}

static uint64_t window_ns(const Query *query)
{
    uint64_t end_ns = query->moment.end_ns > 1 ? query->moment.end_ns : 0;
    uint64_t end_tick = end_ns / TICK_NS;
    const Sieve *sieve = &query->sieve;
    uint64_t from_ns = sieve->from_tick > end_tick ? end_ns : sieve->from_tick * TICK_NS;
    uint64_t to_ns = sieve->to_tick > end_tick ? end_ns : sieve->to_tick * TICK_NS;
    return to_ns - MIN(from_ns, to_ns);
}

void query_settle(Query *query)
{
    if (query->stale != STALE_NOTHING)
        pthread_mutex_unlock(query_enter(query));
}

const Summary *query_summary(Query *query)
{
    query_settle(query);
    Summary *summary = &query->summary;
    summary->unfiltered = query->rules->given.wall ? query->wall : summary->cpu;
    summary->span_ns = window_ns(query);
    return summary;
}
