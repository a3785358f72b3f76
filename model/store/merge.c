// Adding one profile to another.
#include "model/store/import.h"

#include <string.h>

static bool is_blank(const Profile *profile)
{
    return profile->facts->records->len == 0 && profile->info.wall_ns == 0;
}

static bool can_merge(const Profile *profile, const Profile *other, GError **error)
{
    const ProfileInfo *a = &profile->info, *b = &other->info;
    if (!is_blank(profile) && !is_blank(other) &&
        (strcmp(a->sample_type, b->sample_type) != 0 || strcmp(a->unit, b->unit) != 0)) {
        g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_MISMATCH,
                    "cannot merge a profile of %s (%s) with one of %s (%s)", a->sample_type,
                    a->unit, b->sample_type, b->unit);
        return false;
    }
    if (!fact_log_has_room(profile->facts, other->facts->sum)) {
        g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_LIMIT,
                    "cannot merge the profiles: their weights add up to more than 2^63");
        return false;
    }
    return true;
}

static void merge_info(Profile *profile, const Profile *other)
{
    ProfileInfo *info = &profile->info;
    if (is_blank(profile)) {
        import_info(profile, &other->info);
    } else if (!is_blank(other)) {
        store_append_info(info, &other->info);
        info->whole_run &= other->info.whole_run;
    }
}

static void append_all_lines(void *data, LocationId location, GArray *lines)
{
    Span span = store_location_lines(data, location);
    g_array_append_vals(lines, store_line(data, span.first), span.count);
}

bool profile_merge(Profile *profile, Profile *other, GError **error)
{
    g_autoptr(Profile) twin = profile == other ? profile_copy(other) : NULL;
    other = twin ? twin : other;
    if (!can_merge(profile, other, error))
        return false;
    uint64_t offset_ns = profile->info.wall_ns;
    merge_info(profile, other);
    profile_widen_buckets(profile, profile_bucket_ns(other));

    ImportSource source = {.from = other,
                           .stacks = stack_tree_stacks(&other->tree),
                           .stack_count = profile_stack_count(other),
                           .threads = (const ThreadInfo *)other->threads->data,
                           .thread_count = profile_thread_count(other),
                           .lines_of = append_all_lines,
                           .data = other};
    g_autoptr(Import) import = import_new(profile, &source);
    for (uint32_t i = 0; i < other->facts->records->len; i++) {
        Record record = fact_log_records(other->facts)[i];
        record.tick = tick_after(record.tick, offset_ns);
        import_record(import, record);
    }
    import_probes(import, (int64_t)(tick_after(0, offset_ns) * TICK_NS));
    return true;
}
