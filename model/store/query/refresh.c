// Taking in what has come to the profile since the last refresh.
#include "model/store/query/state.h"

enum { KEPT_EXTENTS = 64 };

// A location whose new name changes what it shows as.
typedef struct {
    LocationId location;
    Naming naming;
} Revision;

static bool same_info(const ProfileInfo *a, const ProfileInfo *b)
{
    return a->name == b->name && a->command == b->command && a->engine == b->engine &&
           a->sample_type == b->sample_type && a->unit == b->unit && a->pid == b->pid &&
           a->rate_hz == b->rate_hz && a->whole_run == b->whole_run &&
           a->has_waiting == b->has_waiting && a->start_unix_ns == b->start_unix_ns &&
           a->wall_ns == b->wall_ns && a->complete == b->complete && a->joined == b->joined &&
           a->lost == b->lost;
}

// The moment holds no references yet.
static Moment present_moment(const Query *query)
{
    Profile *profile = query->profile;
    bool during = query->rules->given.during.chosen;
    const FactLog *facts = profile->facts;
    return (Moment){.stacks = profile->tree.stacks,
                    .records = facts->records,
                    .extent = {.locations = profile->locations->len,
                               .stacks = profile->tree.stacks->len,
                               .records = facts->records->len},
                    .shift = facts->shift,
                    .bucket_count = fact_log_bucket_count(facts),
                    .end_ns = store_end_ns(&profile->info, facts),
                    .numbering = profile->numbering,
                    .thread_changes = profile->thread_changes,
                    .probes_generation = during ? probes_generation(profile->probes) : 0,
                    .renames = profile->renamed->len};
}

static bool only_grew(const Moment *then, const Moment *now)
{
    return now->stacks == then->stacks && now->records == then->records &&
           now->shift == then->shift && now->end_ns >= then->end_ns;
}

// Stacks and locations that no fact uses yet change no answer.
static bool answers_alike(const Moment *then, const Moment *now)
{
    return only_grew(then, now) && now->extent.records == then->extent.records &&
           now->thread_changes == then->thread_changes && now->renames == then->renames &&
           now->probes_generation == then->probes_generation;
}

static void take_moment(Query *query, const Moment *now)
{
    Profile *profile = query->profile;
    Moment then = query->moment;
    query->moment = *now;
    g_array_ref(now->stacks);
    g_array_ref(now->records);
    array_replace(&then.stacks, NULL);
    array_replace(&then.records, NULL);
    profile->facts->sealed = now->extent.records;
    query->summary.info = profile->info;

    if (now->numbering != then.numbering) {
        query_forget_threads(query);
        array_replace(&query->stack_scratch, ARRAY_OF(uint32_t));
    }
    if (now->numbering != then.numbering || now->thread_changes != then.thread_changes)
        query_take_threads(query);
    g_array_set_size(query->sites, now->extent.locations);
    for (LocationId id = then.extent.locations; id < now->extent.locations; id++)
        query_site(query, id)->lines = store_location_lines(profile, id);
    if (!query->names_stale)
        query_name_sites(query, then.extent.locations);
}

// Takes the new lines of renamed locations, and returns those whose counters are to change.
static GArray *take_renames(Query *query, uint32_t first)
{
    GArray *revisions = ARRAY_OF(Revision);
    for (uint32_t i = first; i < query->moment.renames; i++) {
        LocationId id = g_array_index(query->profile->renamed, LocationId, i);
        Span lines = store_location_lines(query->profile, id);
        if (query_site(query, id)->lines.first == lines.first)
            continue;
        query_site(query, id)->lines = lines;
        if (query->names_stale)
            continue;
        Revision revision = {.location = id, .naming = query_name_site(query, id, lines)};
        if (query_site_differs(query, id, &revision.naming))
            g_array_append_val(revisions, revision);
    }
    return revisions;
}

static void set_sites(Query *query, const GArray *revisions)
{
    for (uint32_t i = 0; i < revisions->len; i++) {
        const Revision *revision = &g_array_index(revisions, Revision, i);
        query_set_site(query, revision->location, &revision->naming);
    }
}

// The latest extent in which none of the revised locations existed, so that no stack or record
// in it uses them. Names mostly come for young locations, so little lies beyond it.
static Extent extent_before(const Query *query, const GArray *revisions)
{
    LocationId oldest = NO_ID;
    for (uint32_t i = 0; i < revisions->len; i++)
        oldest = MIN(oldest, g_array_index(revisions, Revision, i).location);
    for (uint32_t i = query->extents->len; i-- > 0;)
        if (g_array_index(query->extents, Extent, i).locations <= oldest)
            return g_array_index(query->extents, Extent, i);
    return (Extent){.stacks = 1};
}

// For each stack from `start` to `end`, whether it runs through a revised location.
static bool *revised_stacks(const Query *query, const GArray *revisions, Extent start, Extent end)
{
    g_autofree bool *revised = g_new0(bool, end.locations - start.locations + 1);
    for (uint32_t i = 0; i < revisions->len; i++)
        revised[g_array_index(revisions, Revision, i).location - start.locations] = true;
    bool *stacks = g_new0(bool, end.stacks - start.stacks + 1);
    for (StackId id = start.stacks; id < end.stacks; id++) {
        Stack stack = query_stacks(query)[id];
        stacks[id - start.stacks] =
            (stack.location >= start.locations && revised[stack.location - start.locations]) ||
            (stack.caller >= start.stacks && stacks[stack.caller - start.stacks]);
    }
    return stacks;
}

// The old records that run through a revised location, or whose thread comes or goes.
static GArray *touched_records(const Query *query, const GArray *revisions, Extent start,
                               Extent end, bool threads_change)
{
    GArray *touched = ARRAY_OF(uint32_t);
    g_autofree bool *stacks = revised_stacks(query, revisions, start, end);
    for (uint32_t i = threads_change ? 0 : start.records; i < end.records; i++) {
        const Record *record = query_record(query, i);
        const ThreadState *thread = query_thread(query, record->thread);
        if (thread->shown != thread->will_show ||
            (record->stack >= start.stacks && stacks[record->stack - start.stacks]))
            g_array_append_val(touched, i);
    }
    return touched;
}

// Brings the records of `old` in line with new names and with the threads that now show.
static void revise(Query *query, const GArray *revisions, Extent old, bool threads_change)
{
    Extent start = extent_before(query, revisions);
    g_autoptr(GArray) touched = touched_records(query, revisions, start, old, threads_change);
    bool afresh = touched->len > old.records / 2;
    if (!afresh)
        query_apply(query, touched, SUBTRACT);
    set_sites(query, revisions);
    query_show_threads(query);
    query_mask_stacks(query, start.stacks);
    if (afresh) {
        query->stale = STALE_FACTS;
    } else if (touched->len) {
        query_apply(query, touched, ADD);
        uint32_t untouched = g_array_index(touched, uint32_t, 0);
        if (threads_change || rules_sift_stacks(query->rules) || query->rules->given.hidden_count)
            query_drop_segments(query, untouched);
        query_drop_answers(query, untouched);
    }
}

static void catch_up(Query *query, const GArray *revisions, Extent old, uint32_t old_threads)
{
    query->record_count = query->moment.extent.records;
    array_reach(query->timeline, query->moment.bucket_count);
    query_age(query, old.records);
    query_survey(query, old.records);
    revise(query, revisions, old, query_judge_threads(query, old_threads));
    if (query->stale != STALE_NOTHING)
        return;
    g_autoptr(GArray) fresh = ARRAY_OF(uint32_t);
    g_array_set_size(fresh, query->moment.extent.records - old.records);
    for (uint32_t i = 0; i < fresh->len; i++)
        g_array_index(fresh, uint32_t, i) = old.records + i;
    query_apply(query, fresh, ADD);
}

bool query_take_in(Query *query)
{
    Moment then = query->moment, now = present_moment(query);
    if (answers_alike(&then, &now) && same_info(&query->summary.info, &query->profile->info))
        return false;
    if (!only_grew(&then, &now))
        g_array_set_size(query->extents, 0);
    if (!only_grew(&then, &now) || query->stale != STALE_NOTHING ||
        query->rules->given.during.chosen)
        query->stale = STALE_FACTS;

    uint32_t old_threads = query->threads->len;
    take_moment(query, &now);
    g_autoptr(GArray) revisions = take_renames(query, then.renames);
    if (query->stale == STALE_NOTHING)
        catch_up(query, revisions, then.extent, old_threads);
    else
        set_sites(query, revisions);

    if (query->extents->len == KEPT_EXTENTS)
        g_array_remove_index(query->extents, 0);
    g_array_append_val(query->extents, now.extent);
    return true;
}

bool query_refresh(Query *query)
{
    HOLD(take_lock(&query->profile->mutex));
    return query_take_in(query);
}
