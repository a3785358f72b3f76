// Adding and reading a profile's facts, and setting them aside.
#include "model/store/store.h"

bool profile_add_fact(Profile *profile, const Fact *fact)
{
    Record record = record_of_fact(fact);
    if (record.stack == ROOT_STACK) {
        LocationId unknown = profile_add_location(profile, marker_frame(UNKNOWN_MARKER));
        record.stack = profile_add_callee(profile, ROOT_STACK, unknown);
    }
    return fact_log_add(profile->facts, &record);
}

uint64_t profile_bucket_ns(Profile *profile)
{
    return TICK_NS << profile->facts->shift;
}

void profile_widen_buckets(Profile *profile, uint64_t bucket_ns)
{
    while (profile_bucket_ns(profile) < bucket_ns && profile->facts->shift < 31)
        profile->facts->shift++;
}

void profile_foreach_fact(Profile *profile, void (*visit)(void *data, const Fact *fact), void *data)
{
    const FactLog *log = profile->facts;
    g_autofree uint32_t *order = fact_log_order(log);
    for (uint32_t i = 0; i < log->records->len; i++) {
        const Record *record = &fact_log_records(log)[order[i]];
        visit(data, &(Fact){.time_ns = (record->tick >> log->shift) * profile_bucket_ns(profile),
                            .thread = record->thread,
                            .stack = record->stack,
                            .counts_in = record->counts_in,
                            .tally = record->tally});
    }
}

uint64_t store_end_ns(const ProfileInfo *info, const FactLog *facts)
{
    return MAX(info->wall_ns, facts->last_tick * TICK_NS + 1);
}

static uint64_t saturating_sum(uint64_t a, uint64_t b)
{
    return MIN(MIN(a, INT64_MAX) + MIN(b, INT64_MAX), INT64_MAX);
}

void store_append_info(ProfileInfo *info, const ProfileInfo *later)
{
    info->has_waiting |= later->has_waiting;
    info->wall_ns = saturating_sum(info->wall_ns, later->wall_ns);
    info->complete = saturating_sum(info->complete, later->complete);
    info->joined = saturating_sum(info->joined, later->joined);
    info->lost = saturating_sum(info->lost, later->lost);
}

void profile_reset(Profile *profile)
{
    g_clear_pointer(&profile->undo_facts, fact_log_free);
    profile->undo_facts = profile->facts;
    profile->undo_info = profile->info;
    profile->facts = fact_log_new();
    probes_reset(profile->probes);
    ProfileInfo *info = &profile->info;
    info->wall_ns = info->complete = info->joined = info->lost = 0;
    info->whole_run = false;
    info->start_unix_ns = (uint64_t)g_get_real_time() * NS_PER_US;
}

bool profile_undo_reset(Profile *profile)
{
    if (!profile->undo_facts || !fact_log_has_room(profile->undo_facts, profile->facts->sum))
        return false;
    g_autoptr(FactLog) since = profile->facts;
    profile->facts = g_steal_pointer(&profile->undo_facts);
    profile->facts->shift = MAX(profile->facts->shift, since->shift);
    for (uint32_t i = 0; i < since->records->len; i++) {
        Record record = fact_log_records(since)[i];
        record.tick = tick_after(record.tick, profile->undo_info.wall_ns);
        fact_log_add(profile->facts, &record);
    }
    probes_undo_reset(profile->probes, profile->undo_info.wall_ns);
    store_append_info(&profile->info, &profile->undo_info);
    profile->info.start_unix_ns = profile->undo_info.start_unix_ns;
    profile->info.whole_run = profile->undo_info.whole_run;
    return true;
}
