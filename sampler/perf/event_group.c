#include "sampler/perf/event_group.h"

#include "sampler/descriptors.h"
#include "sampler/error.h"
#include "sampler/process.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

// A thread is missed only if its ancestors slip through every one of these.
enum { MOST_PASSES = 8 };

struct EventGroup {
    const RingSet *rings;
    struct perf_event_attr attr;
    GArray *fds;
    GHashTable *event_ids;
    uint32_t covered, missed;
    // For each thread and ring, the one event that is listened to. NULL if none can have two.
    GHashTable *chosen_events;
};

typedef struct {
    pid_t pid, tid;
    uint64_t cpu_ns;
} Candidate;

static GArray *list_new_threads(pid_t pid, bool children, GHashTable *seen)
{
    g_autoptr(GArray) processes = process_list_family(pid, children);
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (guint i = 0; i < processes->len; i++) {
        Candidate candidate = {.pid = g_array_index(processes, pid_t, i)};
        g_autoptr(GArray) threads = process_list_threads(candidate.pid);
        for (guint j = 0; j < threads->len; j++) {
            candidate.tid = g_array_index(threads, pid_t, j);
            if (g_hash_table_add(seen, GINT_TO_POINTER(candidate.tid)))
                g_array_append_val(candidates, candidate);
        }
    }
    return candidates;
}

static int compare_busier(gconstpointer left, gconstpointer right)
{
    const Candidate *a = left, *b = right;
    return (a->cpu_ns < b->cpu_ns) - (a->cpu_ns > b->cpu_ns);
}

static void sort_busiest_first(GArray *candidates)
{
    for (guint i = 0; i < candidates->len; i++) {
        Candidate *candidate = &g_array_index(candidates, Candidate, i);
        ThreadTimes times = {0};
        thread_times(candidate->pid, candidate->tid, &times);
        candidate->cpu_ns = times.running_ns;
    }
    g_array_sort(candidates, compare_busier);
}

// Returns 0 or an errno.
static int open_on_thread(EventGroup *group, pid_t tid)
{
    for (uint32_t ring = 0; ring < ring_set_count(group->rings); ring++) {
        int fd = ring_set_open_event(group->rings, ring, &group->attr, tid);
        if (fd < 0 && errno == EINVAL && group->attr.inherit_thread) {
            group->attr.inherit_thread = 0;
            fd = ring_set_open_event(group->rings, ring, &group->attr, tid);
        }
        if (fd < 0)
            return errno;
        uint64_t id = 0;
        ioctl(fd, PERF_EVENT_IOC_ID, &id);
        g_hash_table_add(group->event_ids, GSIZE_TO_POINTER(id));
        g_array_append_val(group->fds, fd);
    }
    return 0;
}

static bool open_on_threads(EventGroup *group, GArray *candidates, pid_t root, GError **error)
{
    size_t room = descriptors_spare() / ring_set_count(group->rings);
    if (candidates->len > room)
        sort_busiest_first(candidates);
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        int cause = i < room ? open_on_thread(group, candidate->tid) : EMFILE;
        bool denied = cause == EACCES || cause == EPERM;
        if (cause == 0)
            group->covered++;
        else if (cause == EMFILE)
            group->missed++;
        else if (cause != ESRCH && !(denied && candidate->pid != root))
            return sampler_fail(error, denied ? SAMPLER_ERROR_DENIED : SAMPLER_ERROR_FAILED,
                                "cannot open a perf event on thread %d: %s", candidate->tid,
                                g_strerror(cause));
    }
    return true;
}

EventGroup *event_group_open(const RingSet *rings, const struct perf_event_attr *attr, pid_t pid,
                             bool children, GError **error)
{
    g_autoptr(EventGroup) group = g_new0(EventGroup, 1);
    group->rings = rings;
    group->attr = *attr;
    group->attr.inherit = 1;
    group->attr.inherit_thread = !children;
    group->fds = g_array_new(FALSE, FALSE, sizeof(int));
    group->event_ids = g_hash_table_new(NULL, NULL);

    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        g_autoptr(GArray) candidates = list_new_threads(pid, children, seen);
        if (candidates->len == 0)
            break;
        if (pass == 1)
            group->chosen_events = g_hash_table_new(NULL, NULL);
        if (!open_on_threads(group, candidates, pid, error))
            return NULL;
    }
    if (group->covered > 0)
        return g_steal_pointer(&group);
    if (group->missed > 0)
        g_set_error(error, SAMPLER_ERROR, SAMPLER_ERROR_DENIED,
                    "too few file descriptors for perf events; raise `ulimit -n`");
    else
        g_set_error(error, SAMPLER_ERROR, SAMPLER_ERROR_FAILED, "process %d has exited", pid);
    return NULL;
}

void event_group_free(EventGroup *group)
{
    for (guint i = 0; i < group->fds->len; i++)
        close(g_array_index(group->fds, int, i));
    g_array_unref(group->fds);
    g_hash_table_unref(group->event_ids);
    g_clear_pointer(&group->chosen_events, g_hash_table_unref);
    g_free(group);
}

uint32_t event_group_covered_threads(const EventGroup *group)
{
    return group->covered;
}

uint32_t event_group_missed_threads(const EventGroup *group)
{
    return group->missed;
}

void event_group_enable(EventGroup *group, bool enabled)
{
    for (guint i = 0; i < group->fds->len; i++)
        ioctl(g_array_index(group->fds, int, i),
              enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool event_group_owns(const EventGroup *group, const Record *record)
{
    return g_hash_table_contains(group->event_ids, GSIZE_TO_POINTER(record->event_id));
}

static gpointer thread_and_ring(pid_t tid, uint32_t ring)
{
    return GSIZE_TO_POINTER((uint64_t)ring << 32 | (uint32_t)tid);
}

bool event_group_is_duplicate(EventGroup *group, const Record *record)
{
    if (!group->chosen_events)
        return false;
    if (record->type == PERF_RECORD_EXIT) {
        for (uint32_t ring = 0; ring < ring_set_count(group->rings); ring++)
            g_hash_table_remove(group->chosen_events, thread_and_ring(record->tid, ring));
    }
    if (record->type != PERF_RECORD_SAMPLE)
        return false;
    gpointer key = thread_and_ring(record->tid, record->ring);
    gpointer chosen = g_hash_table_lookup(group->chosen_events, key);
    if (!chosen)
        g_hash_table_insert(group->chosen_events, key, GSIZE_TO_POINTER(record->event_id));
    return chosen && chosen != GSIZE_TO_POINTER(record->event_id);
}
