#include "tui/screen/state/lens.h"

static void forget_probes(Lens *lens)
{
    g_clear_pointer(&lens->measurements, measurements_free);
    g_clear_pointer(&lens->calls, g_array_unref);
    g_clear_pointer(&lens->timed, g_array_unref);
}

// False if nothing has changed.
static bool read_probes(Lens *lens)
{
    Probes *probes = profile_probes(query_profile(lens->query));
    uint64_t generation = probes_generation(probes);
    if (lens->measurements && generation == lens->probes_generation)
        return false;
    forget_probes(lens);
    lens->probes_generation = generation;
    lens->measurements = probes_read(probes);
    lens->calls = measurements_calls(lens->measurements, NO_ID);
    lens->timed = measurements_timed(lens->measurements);
    return true;
}

Lens *lens_new(Profile *profile, const Filter *filter, GError **error)
{
    g_autoptr(Query) query = query_new(profile);
    if (!query_set_filter(query, filter, error))
        return NULL;
    Lens *lens = g_new(Lens, 1);
    *lens = (Lens){.query = g_steal_pointer(&query),
                   .filter = *filter,
                   .tids = g_array_new(FALSE, FALSE, sizeof(int32_t)),
                   .focus = g_array_new(FALSE, FALSE, sizeof(CounterId)),
                   .hidden = g_array_new(FALSE, FALSE, sizeof(CounterId)),
                   .version = 1,
                   .places = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    read_probes(lens);
    return lens;
}

void lens_free(Lens *lens)
{
    g_clear_pointer(&lens->baseline, baseline_free);
    forget_probes(lens);
    query_free(lens->query);
    g_clear_pointer(&lens->cpu, query_free);
    g_array_unref(lens->tids);
    g_array_unref(lens->focus);
    g_array_unref(lens->hidden);
    g_hash_table_unref(lens->places);
    g_free(lens);
}

const Summary *lens_summary(const Lens *lens)
{
    return query_summary(lens->query);
}

void lens_timeline(Lens *lens, ThreadId thread, uint64_t *weights, size_t count)
{
    const Filter *filter = &lens->filter;
    if (filter->wall) {
        lens->cpu = lens->cpu ? lens->cpu : query_new(query_profile(lens->query));
        Filter threads = {.tids = filter->tids,
                          .tid_count = filter->tid_count,
                          .thread = filter->thread,
                          .process = filter->process};
        query_set_filter(lens->cpu, &threads, NULL);
    } else {
        g_clear_pointer(&lens->cpu, query_free);
    }
    query_timeline(lens->cpu ? lens->cpu : lens->query, thread, weights, count);
}

bool lens_has_window(const Lens *lens)
{
    return lens->filter.from_ns || lens->filter.to_ns;
}

static void note_change(Lens *lens)
{
    lens->version++;
    if (lens->baseline) {
        const Summary *summary = lens_summary(lens);
        baseline_rescale(lens->baseline, summary,
                         summary->info.whole_run && !lens->growing && !lens_has_window(lens));
    }
}

bool lens_refresh(Lens *lens)
{
    bool changed = query_refresh(lens->query);
    if (lens->cpu)
        query_refresh(lens->cpu);
    changed |= read_probes(lens);
    if (changed)
        note_change(lens);
    return changed;
}

void lens_apply(Lens *lens)
{
    Filter *filter = &lens->filter;
    filter->tids = (int32_t *)(void *)lens->tids->data;
    filter->tid_count = lens->tids->len;
    filter->focus = (CounterId *)(void *)lens->focus->data;
    filter->focus_count = lens->focus->len;
    filter->hidden = (CounterId *)(void *)lens->hidden->data;
    filter->hidden_count = lens->hidden->len;
    query_set_filter(lens->query, filter, NULL);
    if (lens->baseline)
        baseline_follow(lens->baseline, lens->query, filter);
    g_hash_table_remove_all(lens->places);
    note_change(lens);
}

void lens_set_baseline(Lens *lens, Baseline *baseline)
{
    g_clear_pointer(&lens->baseline, baseline_free);
    lens->baseline = baseline;
    if (baseline)
        baseline_follow(baseline, lens->query, &lens->filter);
    note_change(lens);
}

bool lens_is_filtered(const Lens *lens)
{
    const Filter *filter = &lens->filter;
    return filter->tid_count || filter->focus_count || filter->hidden_count || filter->thread ||
           filter->process || filter->focus_regex || filter->ignore_regex || filter->no_inline ||
           filter->during.chosen || filter->by != BY_FUNCTION;
}

void lens_clear_filters(Lens *lens)
{
    lens->filter = (Filter){.wall = lens->filter.wall, .keep_idle = lens->filter.keep_idle};
    g_array_set_size(lens->tids, 0);
    g_array_set_size(lens->focus, 0);
    g_array_set_size(lens->hidden, 0);
    lens_apply(lens);
}

double lens_before(Lens *lens, CounterId id, bool self)
{
    CounterId match = lens->baseline ? baseline_counter(lens->baseline, lens->query, id) : NO_ID;
    if (match == NO_ID)
        return 0;
    const Counter *counter = query_counter(baseline_query(lens->baseline), match);
    return baseline_scaled(lens->baseline, self ? counter->self.weight : counter->total.weight);
}

double lens_total_before(const Lens *lens)
{
    if (!lens->baseline)
        return 0;
    const Summary *summary = query_summary(baseline_query(lens->baseline));
    return baseline_scaled(lens->baseline, summary->total.weight);
}

Limb lens_root(const Lens *lens)
{
    Branch root = {.id = ROOT_BRANCH,
                   .counter = NO_ID,
                   .kind = FRAME_UNKNOWN,
                   .has_children = true,
                   .total = lens_summary(lens)->total};
    return (Limb){root, lens->baseline ? ROOT_BRANCH : NO_ID, lens_total_before(lens)};
}

static void add_baseline(Lens *lens, TreeShape shape, BranchId parent, GArray *limbs)
{
    g_autoptr(GArray) branches = query_branches(baseline_query(lens->baseline), shape, parent);
    g_autoptr(GHashTable) by_counter = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < branches->len; i++) {
        Branch *branch = &g_array_index(branches, Branch, i);
        g_hash_table_insert(by_counter, GUINT_TO_POINTER(branch->counter), branch);
    }
    for (guint i = 0; i < limbs->len; i++) {
        Limb *limb = &g_array_index(limbs, Limb, i);
        CounterId counter = baseline_counter(lens->baseline, lens->query, limb->now.counter);
        const Branch *branch = g_hash_table_lookup(by_counter, GUINT_TO_POINTER(counter));
        if (branch) {
            limb->before_id = branch->id;
            limb->before = baseline_scaled(lens->baseline, branch->total.weight);
        }
    }
}

GArray *lens_limbs(Lens *lens, TreeShape shape, const Limb *parent)
{
    g_autoptr(GArray) branches = query_branches(lens->query, shape, parent->now.id);
    GArray *limbs = g_array_sized_new(FALSE, FALSE, sizeof(Limb), branches->len);
    for (guint i = 0; i < branches->len; i++) {
        Limb limb = {.now = g_array_index(branches, Branch, i), .before_id = NO_ID};
        g_array_append_val(limbs, limb);
    }
    if (parent->before_id != NO_ID)
        add_baseline(lens, shape, parent->before_id, limbs);
    return limbs;
}
