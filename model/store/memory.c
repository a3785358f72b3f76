// What a profile takes, and which detail it gives up to stay under its cap.
#include "model/store/rewrite.h"

#include <malloc.h>

// What each row costs beyond itself: in a query, and while the profile is rewritten.
enum {
    ROOM_PER_STACK = 56,
    ROOM_PER_RECORD = 44,
    ROOM_PER_THREAD = 256,
    ROOM_PER_LOCATION = 32,
    ROOM_PER_FUNCTION = 200,
};

// The least detail that is worth keeping while anything else can go.
enum { USEFUL_BUCKETS = 64, USEFUL_THREADS = 16, USEFUL_STACKS = 64 };

static size_t array_bytes(GArray *array, size_t room_per_row)
{
    return array->len * (g_array_get_element_size(array) + room_per_row);
}

// Ids and strings last as long as the profile, so this part never shrinks.
static size_t name_bytes(Profile *profile)
{
    return sizeof *profile + string_pool_bytes(profile->strings) +
           array_bytes(profile->modules, 0) + array_bytes(profile->functions, ROOM_PER_FUNCTION) +
           array_bytes(profile->lines, sizeof(uint32_t)) +
           array_bytes(profile->locations, ROOM_PER_LOCATION) + array_bytes(profile->renamed, 0) +
           id_index_bytes(&profile->function_index) + id_index_bytes(&profile->location_index);
}

static size_t stack_bytes(Profile *profile)
{
    return array_bytes(profile->tree.stacks, ROOM_PER_STACK) + id_index_bytes(&profile->tree.index);
}

static size_t thread_bytes(Profile *profile)
{
    return array_bytes(profile->threads, ROOM_PER_THREAD) + id_index_bytes(&profile->thread_index);
}

static size_t record_count(const Profile *profile)
{
    return (size_t)profile->facts->records->len +
           (profile->undo_facts ? profile->undo_facts->records->len : 0);
}

static size_t record_bytes(const Profile *profile)
{
    return record_count(profile) * (sizeof(Record) + ROOM_PER_RECORD);
}

static size_t detail_bytes(Profile *profile)
{
    return stack_bytes(profile) + thread_bytes(profile) + record_bytes(profile);
}

size_t profile_memory(Profile *profile)
{
    return name_bytes(profile) + detail_bytes(profile);
}

// Makes the buckets up to four times as long while there are more than `fewest`, and longer still
// while there are far more.
static bool widen(FactLog *log, uint32_t fewest)
{
    unsigned steps = 0;
    for (; log && fact_log_bucket_count(log) > (steps < 2 ? fewest : 8 * fewest) && log->shift < 31;
         steps++)
        log->shift++;
    return steps > 0;
}

static bool widen_buckets(Profile *profile, uint32_t fewest)
{
    bool widened = widen(profile->facts, fewest);
    return widen(profile->undo_facts, fewest) || widened;
}

// Chooses what to give up next. False when nothing is left.
static bool choose_step(Profile *profile, size_t budget, Coarsening *step)
{
    uint32_t threads = profile->threads->len, stacks = profile->tree.stacks->len;
    // Facts far outnumber stacks when the same stacks recur over time or across threads.
    bool recurring = record_count(profile) > 4 * (size_t)stacks;
    bool many_threads = threads > 2 * USEFUL_THREADS;
    *step = (Coarsening){0};

    if (many_threads && thread_bytes(profile) > budget / 8) {
        step->most_threads = MAX(threads / 4, USEFUL_THREADS);
        return true;
    }
    if (record_bytes(profile) > stack_bytes(profile) && widen_buckets(profile, USEFUL_BUCKETS) &&
        recurring)
        return true;
    if (many_threads && (recurring || stacks <= 4 * USEFUL_STACKS))
        step->most_threads = MAX(threads / 4, USEFUL_THREADS);
    else if (stacks > 4 * USEFUL_STACKS)
        step->most_stacks = stacks / (recurring ? 6 : 3);
    else
        return widen_buckets(profile, 1);
    return true;
}

// What is left for detail. Names may take most of the cap, but not make every batch a rewrite.
static size_t detail_budget(Profile *profile, size_t bytes)
{
    size_t allocator_slack = bytes / 8;
    return bytes - MIN(name_bytes(profile) + allocator_slack, bytes / 5 * 4);
}

void profile_fit_memory(Profile *profile, size_t bytes)
{
    if (detail_bytes(profile) <= detail_budget(profile, bytes))
        return;
    // Rewriting takes a while, so it goes well below the cap and is not due again soon.

    Coarsening step;
    while (detail_bytes(profile) > detail_budget(profile, bytes) / 3 * 2 &&
           choose_step(profile, detail_budget(profile, bytes), &step)) {
        store_rewrite(profile, &step);
        // The allocator would keep the old tables' pages, and count them against the cap.
        malloc_trim(0);
    }
}

void profile_forget_undo(Profile *profile)
{
    g_clear_pointer(&profile->undo_facts, fact_log_free);
    probes_forget_undo(profile->probes);
    store_rewrite(profile, &(Coarsening){0});
}
