// A profile's threads.
#include "model/store/store.h"

static ThreadInfo *thread_at(Profile *profile, ThreadId id)
{
    return &g_array_index(profile->threads, ThreadInfo, id);
}

static bool is_folded(const ThreadInfo *thread)
{
    return thread->pid == 0 && thread->tid < 0;
}

static bool same_names(const ThreadInfo *a, const ThreadInfo *b)
{
    return a->name == b->name && a->process_name == b->process_name;
}

// Folded threads are known by their names, and others by their numbers.
static uint32_t thread_hash(const ThreadInfo *thread)
{
    return is_folded(thread) ? hash_pair((uintptr_t)thread->name, (uintptr_t)thread->process_name)
                             : hash_pair((uint32_t)thread->pid, (uint32_t)thread->tid);
}

static bool same_thread(const ThreadInfo *a, const ThreadInfo *b)
{
    return is_folded(a) ? is_folded(b) && same_names(a, b) : a->pid == b->pid && a->tid == b->tid;
}

static void update_thread(Profile *profile, ThreadInfo *known, const ThreadInfo *thread)
{
    if (same_names(known, thread) && (known->never_idle || !thread->never_idle))
        return;
    known->name = thread->name;
    known->process_name = thread->process_name;
    known->never_idle |= thread->never_idle;
    profile->thread_changes++;
}

ThreadId profile_set_thread(Profile *profile, const ThreadInfo *thread)
{
    ThreadInfo kept = *thread;
    kept.name = profile_intern(profile, thread->name);
    kept.process_name = profile_intern(profile, thread->process_name);
    uint32_t hash = thread_hash(&kept);
    ThreadId id;
    for (IdSearch search = id_search(&profile->thread_index, hash); id_search_next(&search, &id);)
        if (same_thread(&kept, thread_at(profile, id))) {
            update_thread(profile, thread_at(profile, id), &kept);
            return id;
        }
    id = profile->threads->len;
    if (is_folded(&kept))
        kept.tid = -1 - (int32_t)id;
    g_array_append_val(profile->threads, kept);
    id_index_add(&profile->thread_index, hash, id);
    profile->thread_changes++;
    return id;
}

ThreadId store_add_folded_thread(Profile *profile, const ThreadInfo *thread)
{
    ThreadInfo folded = *thread;
    folded.pid = 0;
    folded.tid = -1;
    return profile_set_thread(profile, &folded);
}

GArray *store_take_threads(Profile *profile)
{
    GArray *old = profile->threads;
    profile->threads = ARRAY_OF(ThreadInfo);
    id_index_clear(&profile->thread_index);
    profile->thread_changes++;
    return old;
}

uint32_t profile_thread_count(Profile *profile)
{
    return profile->threads->len;
}

const ThreadInfo *profile_thread(Profile *profile, ThreadId id)
{
    return thread_at(profile, id);
}
