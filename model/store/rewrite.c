#include "model/store/rewrite.h"

#define OTHER_THREADS "[other threads]"

enum { HEAT_PRECISION = 6, HEAT_LEVELS = 64 << HEAT_PRECISION };

// Picks the `most` hottest of some rows. Of equally hot ones it takes those asked about first.
typedef struct {
    uint32_t level, left_at_level;
} Cut;

// Grows with the heat, in steps of under 2%.
static uint32_t heat_level(uint64_t heat)
{
    unsigned dropped = MAX(g_bit_storage(heat), HEAT_PRECISION + 1) - HEAT_PRECISION - 1;
    return (dropped << HEAT_PRECISION) + (uint32_t)(heat >> dropped);
}

static Cut cut_hottest(const uint64_t *heat, uint32_t count, uint32_t most)
{
    if (most == 0)
        return (Cut){0};
    g_autofree uint32_t *levels = g_new0(uint32_t, HEAT_LEVELS);
    for (uint32_t i = 0; i < count; i++)
        levels[heat_level(heat[i])]++;
    Cut cut = {.level = HEAT_LEVELS - 1, .left_at_level = most};
    for (; cut.level > 0 && levels[cut.level] <= cut.left_at_level; cut.level--)
        cut.left_at_level -= levels[cut.level];
    return cut;
}

static bool cut_keeps(Cut *cut, uint64_t heat)
{
    uint32_t level = heat_level(heat);
    if (level != cut->level || cut->left_at_level == 0)
        return level > cut->level;
    cut->left_at_level--;
    return true;
}

// Heat is weight, but more than 0 for all that is used, and small enough for any sum to fit.
static void add_heat(const FactLog *log, uint64_t *stacks, uint64_t *threads)
{
    for (uint32_t i = 0; log && i < log->records->len; i++) {
        const Record *record = &fact_log_records(log)[i];
        uint64_t heat = record->tally.weight / 2 + 1;
        stacks[record->stack] += heat;
        threads[record->thread] += record->counts_in & TIME_CPU ? heat : 1;
    }
}

static ThreadId *rewrite_threads(Profile *profile, const uint64_t *heat, uint32_t most)
{
    g_autoptr(GArray) old = store_take_threads(profile);
    ThreadId *ids = g_new0(ThreadId, old->len);
    Cut cut = cut_hottest(heat, old->len, most);
    for (ThreadId id = 0; id < old->len; id++)
        ids[id] = cut_keeps(&cut, heat[id])
                      ? profile_set_thread(profile, &g_array_index(old, ThreadInfo, id))
                      : NO_ID;
    for (ThreadId id = 0; id < old->len; id++) {
        if (ids[id] != NO_ID || heat[id] == 0)
            continue;
        ThreadInfo thread = g_array_index(old, ThreadInfo, id);
        if (profile->threads->len >= most + most / 2)
            thread.name = thread.process_name = OTHER_THREADS;
        ids[id] = store_add_folded_thread(profile, &thread);
    }
    return ids;
}

// The location that stands for all call sites with the same functions as `id`.
static LocationId merged_site(Profile *profile, LocationId id, GArray *scratch)
{
    Location location = *store_location(profile, id);
    if (location.merged_site_plus_one)
        return location.merged_site_plus_one - 1;
    if (!location.named || !frame_has_address(profile_location_frame(profile, id)))
        return id;
    g_array_set_size(scratch, 0);
    g_array_append_vals(scratch, store_line(profile, location.lines.first), location.lines.count);
    for (uint32_t i = 0; i < scratch->len; i++)
        g_array_index(scratch, Line, i).line = 0;
    Frame nowhere = {.address = NO_ADDRESS_BASE, .module = location.module};
    LocationId site =
        store_add_named_location(profile, nowhere, (const Line *)scratch->data, scratch->len);
    store_location(profile, id)->merged_site_plus_one = site + 1;
    return site;
}

// Copies the stacks that are in use into `tree`, and returns their new ids.
static StackId *copy_used_stacks(Profile *profile, const uint64_t *self, bool merge_sites,
                                 StackTree *tree)
{
    const Stack *stacks = stack_tree_stacks(&profile->tree);
    uint32_t count = profile->tree.stacks->len;
    // Until it holds a stack's new id, it says whether the stack is in use.
    StackId *ids = g_new0(StackId, count);
    for (StackId id = count - 1; id > 0; id--) {
        ids[id] |= self[id] > 0;
        ids[stacks[id].caller] |= ids[id];
    }
    ids[ROOT_STACK] = ROOT_STACK;
    g_autoptr(GArray) scratch = ARRAY_OF(Line);
    for (StackId id = 1; id < count; id++) {
        LocationId location = stacks[id].location;
        if (id + AHEAD < count)
            __builtin_prefetch(store_location(profile, stacks[id + AHEAD].location));
        if (ids[id] && merge_sites)
            location = merged_site(profile, location, scratch);
        ids[id] = ids[id] ? stack_tree_add(tree, ids[stacks[id].caller], location) : NO_ID;
    }
    return ids;
}

// Copies the `most` hottest stacks of `old` into `tree`, and returns the new ids of all. A callee
// is never hotter than its caller and comes after it, so the callers of a kept stack are kept.
static StackId *fold_cold_stacks(const StackTree *old, const uint64_t *total, uint32_t most,
                                 LocationId folded, StackTree *tree)
{

    Cut cut = cut_hottest(total, old->stacks->len, most);
    StackId *ids = g_new0(StackId, old->stacks->len);
    for (StackId id = 1; id < old->stacks->len; id++) {
        Stack stack = stack_tree_stacks(old)[id];
        StackId caller = ids[stack.caller];
        ids[id] = stack_tree_stacks(tree)[caller].location == folded
                      ? caller
                      : stack_tree_add(tree, caller,
                                       cut_keeps(&cut, total[id]) ? stack.location : folded);
    }
    return ids;
}

// Functions are judged with all their sites together, so a hot one never loses a cold site's
// weight.
static StackId *coarsen_stacks(Profile *profile, const uint64_t *self, uint32_t most,
                               StackTree *tree)
{
    uint32_t count = profile->tree.stacks->len;
    StackTree merged = stack_tree_new();
    StackId *ids = copy_used_stacks(profile, self, true, &merged);
    id_index_clear(&merged.index);
    uint64_t *total = g_new0(uint64_t, merged.stacks->len);
    for (StackId id = 1; id < count; id++)
        if (self[id])
            total[ids[id]] += self[id];
    for (StackId id = merged.stacks->len - 1; id > 0; id--)
        total[stack_tree_stacks(&merged)[id].caller] += total[id];
    LocationId folded = profile_add_location(profile, marker_frame(FOLDED_MARKER));
    g_autofree StackId *kept_ids = fold_cold_stacks(&merged, total, most, folded, tree);
    g_free(total);
    stack_tree_clear(&merged);

    Cut tops = cut_hottest(self, count, MAX(most - MIN(most, tree->stacks->len), most / 8));
    for (StackId id = 1; id < count; id++) {
        ids[id] = self[id] ? kept_ids[ids[id]] : NO_ID;
        if (self[id] == 0)
            continue;
        Stack kept = stack_tree_stacks(tree)[ids[id]];
        if (kept.location != folded && cut_keeps(&tops, self[id]))
            ids[id] = stack_tree_add(tree, kept.caller, profile_stack_location(profile, id));
    }
    return ids;
}

static StackId *rewrite_stacks(Profile *profile, const uint64_t *self, uint32_t most)
{
    id_index_clear(&profile->tree.index); // its memory is needed, and it is not
    StackTree tree = stack_tree_new();
    StackId *ids = most ? coarsen_stacks(profile, self, most, &tree)
                        : copy_used_stacks(profile, self, false, &tree);
    store_replace_tree(profile, tree);
    return ids;
}

static void add_or_merge(GArray *records, IdIndex *index, const Record *record)
{
    uint32_t hash = record_hash(record), id;
    for (IdSearch search = id_search(index, hash); id_search_next(&search, &id);) {
        Record *known = &g_array_index(records, Record, id);
        if (records_match(known, record)) {
            tally_add(&known->tally, record->tally);
            return;
        }
    }
    id_index_add(index, hash, records->len);
    g_array_append_vals(records, record, 1);
}

static void rewrite_facts(FactLog *log, const Renumbering *ids)
{
    g_autofree uint32_t *order = fact_log_order(log);
    GArray *records = g_array_new(false, false, sizeof(Record));
    g_auto(IdIndex) index = {0};
    uint32_t bucket = 0;
    for (uint32_t i = 0; i < log->records->len; i++) {
        Record record = fact_log_records(log)[order[i]];
        if (i + AHEAD < log->records->len)
            __builtin_prefetch(&ids->stacks[fact_log_records(log)[order[i + AHEAD]].stack]);
        if (record.tick >> log->shift != bucket)
            id_index_clear(&index);
        bucket = record.tick >> log->shift;
        if (log->last_tick - record.tick > RECENT_TICKS)
            record.tick = bucket << log->shift;
        record.stack = ids->stacks[record.stack];
        record.thread = ids->threads[record.thread] & THREAD_BITS_MASK;
        add_or_merge(records, &index, &record);
    }
    array_replace(&log->records, records);
    log->sealed = 0;
}

void store_rewrite(Profile *profile, const Coarsening *coarsening)
{
    uint32_t stack_count = profile->tree.stacks->len, thread_count = profile->threads->len;
    uint64_t *stack_heat = g_new0(uint64_t, stack_count);
    g_autofree uint64_t *thread_heat = g_new0(uint64_t, thread_count);
    add_heat(profile->facts, stack_heat, thread_heat);
    add_heat(profile->undo_facts, stack_heat, thread_heat);

    g_autofree ThreadId *threads = rewrite_threads(profile, thread_heat, coarsening->most_threads);
    g_autofree StackId *stacks = rewrite_stacks(profile, stack_heat, coarsening->most_stacks);
    g_free(stack_heat);
    Renumbering ids = {.stacks = stacks,
                       .stack_count = stack_count,
                       .threads = threads,
                       .thread_count = thread_count};
    rewrite_facts(profile->facts, &ids);
    if (profile->undo_facts)
        rewrite_facts(profile->undo_facts, &ids);
    probes_renumber(profile->probes, &ids);
}
