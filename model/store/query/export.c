// Everything that passes the filter: as stacks of counters, or as a new profile.
#include "model/store/import.h"
#include "model/store/query/state.h"

typedef struct {
    StackId stack;
    Tally tally;
} Leaf;

// Distinct stacks of counters, and the tallies of those that end a sample.
typedef struct {
    StackTree tree;
    GArray *leaves;
    GArray *leaf_plus_one; // by stack
} CounterStacks;

static void add_leaf(CounterStacks *all, StackId stack, Tally tally)
{
    array_reach(all->leaf_plus_one, all->tree.stacks->len);
    uint32_t *plus_one = &g_array_index(all->leaf_plus_one, uint32_t, stack);
    Leaf leaf = {.stack = stack};
    if (*plus_one == 0)
        *plus_one = g_array_append_val(all->leaves, leaf)->len;
    tally_add(&g_array_index(all->leaves, Leaf, *plus_one - 1).tally, tally);
}

static void add_layout(const Query *query, const Layout *layout, CounterStacks *all)
{
    g_autofree StackId *stacks = g_new0(StackId, layout->count);
    for (uint32_t node = 1; node < layout->count; node++) {
        StackId stack = stacks[layout->nodes[node].parent];
        Chain chain = query_chain(query, layout->nodes[node].label);
        for (uint32_t i = 0; i < chain.count; i++) {
            CounterId counter = link_counter(chain.links[i]);
            if (!query_joins_repeats(query) ||
                stack_tree_stacks(&all->tree)[stack].location != counter)
                stack = stack_tree_add(&all->tree, stack, counter);
        }
        stacks[node] = stack;
        if (layout_has_self(layout, node))
            add_leaf(all, stack, layout_self(layout, node));
    }
}

static CounterStacks counter_stacks(Query *query)
{
    HOLD(query_enter(query));
    CounterStacks all = {stack_tree_new(), ARRAY_OF(Leaf), ARRAY_OF(uint32_t)};
    GPtrArray *segments = query_segments(query);
    for (uint32_t i = 0; i < segments->len; i++)
        add_layout(query, &((const Segment *)segments->pdata[i])->layout, &all);
    return all;
}

// The visitor runs without the lock, so it may ask the query for counters.
void query_foreach_stack(Query *query,
                         void (*visit)(void *data, const CounterId *stack, size_t depth,
                                       Tally tally),
                         void *data)
{
    CounterStacks all = counter_stacks(query);
    const Stack *stacks = stack_tree_stacks(&all.tree);
    // No stack is deeper than the tree is large. Only the end of this is ever touched.
    size_t room = all.tree.stacks->len;
    g_autofree CounterId *path = g_new(CounterId, room);
    for (uint32_t i = 0; i < all.leaves->len; i++) {
        const Leaf *leaf = &g_array_index(all.leaves, Leaf, i);
        size_t start = room;
        for (StackId id = leaf->stack; id != ROOT_STACK; id = stacks[id].caller)
            path[--start] = stacks[id].location;
        visit(data, path + start, room - start, leaf->tally);
    }
    g_array_unref(all.leaf_plus_one);
    g_array_unref(all.leaves);
    stack_tree_clear(&all.tree);
}

static void append_shown_lines(void *data, LocationId location, GArray *lines)
{
    query_shown_lines(data, location, lines);
}

// Both kinds of time and the idle threads stay, since whoever opens the extract chooses anew.
static bool is_extracted(const Query *query, const Record *record)
{
    return query_in_window(query, record) && query_thread(query, record->thread)->chosen &&
           query_stack_passes(query, record->stack);
}

static void count_complete(void *data, const Fact *fact)
{
    Profile *profile = data;
    LocationId truncated = store_find_location(profile, marker_frame(TRUNCATED_MARKER));
    StackId outermost = fact->stack;
    while (truncated != NO_ID && profile_stack_caller(profile, outermost) != ROOT_STACK)
        outermost = profile_stack_caller(profile, outermost);
    if ((fact->counts_in & TIME_CPU) && profile_stack_location(profile, outermost) != truncated)
        profile->info.complete += fact->tally.samples;
}

// Which samples were joined or lost is not known, so a part keeps the figures as upper bounds.
static void recount_quality(Profile *part)
{
    ProfileInfo *info = &part->info;
    uint64_t complete = info->complete;
    info->complete = 0;
    profile_foreach_fact(part, count_complete, part);
    info->complete = MIN(info->complete, complete);
    info->joined = MIN(info->joined, info->complete);
}

// True if any record was left out.
static bool extract_records(Query *query, Profile *part)
{
    g_autofree ThreadInfo *threads = g_new(ThreadInfo, query->threads->len);
    for (ThreadId id = 0; id < query->threads->len; id++)
        threads[id] = query_thread(query, id)->tally.info;
    ImportSource source = {.from = query->profile,
                           .stacks = query_stacks(query),
                           .stack_count = query->moment.extent.stacks,
                           .threads = threads,
                           .thread_count = query->threads->len,
                           .lines_of = append_shown_lines,
                           .data = query};
    g_autoptr(Import) import = import_new(part, &source);
    bool left_out = query->rules->given.during.chosen;
    for (uint32_t i = 0; i < query->record_count; i++) {
        Record record = *query_record(query, i);
        if (!is_extracted(query, &record)) {
            left_out = true;
            continue;
        }
        record.tick -= (uint32_t)query->sieve.from_tick;
        import_record(import, record);
    }
    if (query->profile->numbering == query->moment.numbering)
        import_probes(import, -(int64_t)(MIN(query->sieve.from_tick, UINT32_MAX) * TICK_NS));
    return left_out;
}

Profile *query_extract(Query *query)
{
    const Summary *summary = query_summary(query);
    HOLD(query_enter(query));
    Profile *part = profile_new();
    import_info(part, &summary->info);
    profile_widen_buckets(part, TICK_NS << query->moment.shift);
    const Filter *given = &query->rules->given;
    if (given->from_ns || given->to_ns) {
        part->info.wall_ns = summary->span_ns;
        part->info.start_unix_ns +=
            summary->info.start_unix_ns ? query->sieve.from_tick * TICK_NS : 0;
        part->info.whole_run = false;
    }
    if (extract_records(query, part))
        recount_quality(part);
    return part;
}
