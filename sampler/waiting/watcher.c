#include "sampler/waiting/watcher.h"

#include "sampler/descriptors.h"
#include "sampler/process.h"

#include <unistd.h>

// A thread that has not run for this long is quiet, and is looked at rarely.
#define QUIET_AFTER_NS NS_PER_SECOND
#define LEAST_QUIET_INTERVAL_NS (100 * NS_PER_MS)
#define QUIET_INTERVAL_PER_THREAD_NS (500 * NS_PER_US)
#define LIST_INTERVAL_NS (20 * NS_PER_MS)
#define LONGEST_TURN_NS (500 * NS_PER_US)
// What waking up costs, which a turn cannot measure.
#define WAKE_COST_NS (15 * NS_PER_US)
#define LEAST_RUNNABLE_NS (500 * NS_PER_US)
// Turns take one part in this many of a CPU.
enum { COST_FRACTION = 100 };
// A thread that runs for less than one part in this many only wakes to wait again.
enum { IDLE_FRACTION = 2000 };

typedef struct {
    GList link; // in one of the watcher's queues
    pid_t pid, tid;
    int schedstat_fd; // -1 when descriptors are short
    uint64_t opened_ns, visited_ns, moved_ns;
    ThreadTimes opening, seen;
    uint64_t booked_blocked_ns, booked_runnable_ns;
    bool blocked;     // when last seen
    BlockedCall call; // the last one that it was seen in
} Watched;

struct Watcher {
    Collector *collector;
    uint64_t period_ns, started_ns, due_ns, list_due_ns;
    size_t spare_descriptors;
    GHashTable *threads;
    // Each in order of last visit.
    GQueue unseen, busy, quiet;
};

static void watched_free(gpointer data)
{
    Watched *thread = data;
    if (thread->schedstat_fd >= 0)
        close(thread->schedstat_fd);
    g_free(thread);
}

static void watch(Watcher *watcher, const LiveThread *live)
{
    Watched *thread = g_new(Watched, 1);
    *thread =
        (Watched){.link.data = thread, .pid = live->pid, .tid = live->tid, .schedstat_fd = -1};
    if (g_hash_table_size(watcher->threads) < watcher->spare_descriptors)
        thread->schedstat_fd = thread_open(live->pid, live->tid, "schedstat");
    // The account of a thread born since the start begins at zero.
    thread->opened_ns = live->born_ns;
    if (live->born_ns < watcher->started_ns) {
        thread->opened_ns = monotonic_ns();
        thread_times_from(thread->schedstat_fd, thread->pid, thread->tid, &thread->opening);
    }
    g_hash_table_insert(watcher->threads, GINT_TO_POINTER(live->tid), thread);
    g_queue_push_tail_link(&watcher->unseen, &thread->link);
}

static uint64_t quiet_interval_ns(const Watcher *watcher)
{
    return MAX(LEAST_QUIET_INTERVAL_NS,
               g_hash_table_size(watcher->threads) * QUIET_INTERVAL_PER_THREAD_NS);
}

static void watch_new_threads(Watcher *watcher)
{
    g_autoptr(GArray) threads = collector_list_threads(watcher->collector);
    for (guint i = 0; i < threads->len; i++) {
        const LiveThread *live = &g_array_index(threads, LiveThread, i);
        if (!g_hash_table_contains(watcher->threads, GINT_TO_POINTER(live->tid)))
            watch(watcher, live);
    }
    watcher->list_due_ns = monotonic_ns() + MAX(LIST_INTERVAL_NS, quiet_interval_ns(watcher) / 5);
}

static bool locate(Watcher *watcher, Watched *thread)
{
    BlockedCall call;
    if (!blocked_thread_locate(watcher->collector, thread->pid, thread->tid, &thread->seen,
                               thread->schedstat_fd, &call))
        return false;
    thread->call = call;
    if (call.hindered) {
        collector_note_never_idle(watcher->collector, thread->tid);
        collector_note_never_idle(watcher->collector, blocked_call_lock_holder(thread->pid, &call));
    }
    return true;
}

static void book_runnable(Watcher *watcher, Watched *thread, uint64_t now)
{
    uint64_t owed =
        thread->seen.runnable_ns - thread->opening.runnable_ns - thread->booked_runnable_ns;
    if (owed < LEAST_RUNNABLE_NS)
        return;
    if (collector_add_wait(watcher->collector, thread->tid, now, owed, RUNNABLE_MARKER, true))
        thread->booked_runnable_ns += owed;
}

// A thread is blocked whenever it neither runs nor waits for a CPU.
static void book_blocked(Watcher *watcher, Watched *thread, uint64_t now)
{
    uint64_t accounted = thread->opened_ns + thread->booked_blocked_ns +
                         (thread->seen.running_ns - thread->opening.running_ns) +
                         (thread->seen.runnable_ns - thread->opening.runnable_ns);
    if (now <= accounted)
        return;
    if (collector_add_wait(watcher->collector, thread->tid, now, now - accounted,
                           thread->call.reason, false))
        thread->booked_blocked_ns += now - accounted;
}

// False if the thread is gone.
static bool visit(Watcher *watcher, Watched *thread)
{
    ThreadTimes times;
    uint64_t now = monotonic_ns();
    if (!thread_times_from(thread->schedstat_fd, thread->pid, thread->tid, &times) ||
        times.running_ns < thread->seen.running_ns)
        return false;
    bool moved = !thread_times_equal(&times, thread->visited_ns ? &thread->seen : &thread->opening);
    thread->seen = times;
    thread->visited_ns = now;
    if (moved) {
        thread->moved_ns = now;
        uint64_t span_ns = MAX(now - thread->opened_ns, NS_PER_SECOND);
        if (times.running_ns - thread->opening.running_ns > span_ns / IDLE_FRACTION)
            collector_note_never_idle(watcher->collector, thread->tid);
    }
    if (moved || !thread->blocked)
        thread->blocked = locate(watcher, thread);
    book_runnable(watcher, thread, now);
    if (thread->blocked)
        book_blocked(watcher, thread, now);
    return true;
}

static void visit_next(Watcher *watcher, GQueue *queue)
{
    Watched *thread = g_queue_pop_head_link(queue)->data;
    if (!visit(watcher, thread)) {
        g_hash_table_remove(watcher->threads, GINT_TO_POINTER(thread->tid));
        return;
    }
    bool quiet = thread->blocked && thread->visited_ns - thread->moved_ns > QUIET_AFTER_NS;
    g_queue_push_tail_link(quiet ? &watcher->quiet : &watcher->busy, &thread->link);
}

static uint64_t queue_due_ns(GQueue *queue, uint64_t interval_ns)
{
    const Watched *first = g_queue_peek_head(queue);
    return first ? first->visited_ns + interval_ns : UINT64_MAX;
}

void watcher_take_turn(Watcher *watcher)
{
    uint64_t start = monotonic_ns(), end = start + LONGEST_TURN_NS;
    if (start >= watcher->list_due_ns)
        watch_new_threads(watcher);
    // Quiet threads are taken a little early, so that few turns are needed for them.
    uint64_t quiet_ns = quiet_interval_ns(watcher), early_ns = quiet_ns * 3 / 4;
    do {
        uint64_t busy_due = queue_due_ns(&watcher->busy, 0);
        uint64_t quiet_due = queue_due_ns(&watcher->quiet, early_ns);
        if (MIN(busy_due, quiet_due) >= start)
            break;
        visit_next(watcher, busy_due < quiet_due ? &watcher->busy : &watcher->quiet);
    } while (monotonic_ns() < end);

    // Jitter keeps the turns from falling in step with the target's own rhythm.
    uint64_t now = monotonic_ns();
    uint64_t pause_ns = MAX(watcher->period_ns,
                            (MIN(now - start, 2 * LONGEST_TURN_NS) + WAKE_COST_NS) * COST_FRACTION);
    watcher->due_ns = now + (uint64_t)((double)pause_ns * g_random_double_range(0.5, 1.5));
    if (g_queue_is_empty(&watcher->busy))
        watcher->due_ns = MAX(watcher->due_ns,
                              MIN(queue_due_ns(&watcher->quiet, quiet_ns), start + quiet_ns / 4));

    // First looks are paid for only once, so they are not held to the budget.
    for (end = now + LONGEST_TURN_NS; watcher->unseen.length > 0 && monotonic_ns() < end;)
        visit_next(watcher, &watcher->unseen);
    if (watcher->unseen.length > 0)
        watcher->due_ns = now;
}

uint64_t watcher_due_ns(const Watcher *watcher)
{
    return watcher->due_ns;
}

void watcher_settle(Watcher *watcher)
{
    watch_new_threads(watcher);
    GQueue *queues[] = {&watcher->quiet, &watcher->busy, &watcher->unseen};
    guint lengths[] = {watcher->quiet.length, watcher->busy.length, watcher->unseen.length};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
        while (lengths[i]-- > 0)
            visit_next(watcher, queues[i]);
    }
}

void watcher_list_blocked(Watcher *watcher, GArray *list)
{
    GHashTableIter iterator;
    gpointer value;
    g_hash_table_iter_init(&iterator, watcher->threads);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        const Watched *thread = value;
        BlockedThread blocked = {thread->pid, thread->tid, thread->call};
        if (thread->blocked)
            g_array_append_val(list, blocked);
    }
}

Watcher *watcher_new(Collector *collector, uint64_t period_ns)
{
    Watcher *watcher = g_new0(Watcher, 1);
    watcher->collector = collector;
    watcher->period_ns = period_ns;
    watcher->started_ns = monotonic_ns();
    watcher->spare_descriptors = descriptors_spare() / 2;
    watcher->threads = g_hash_table_new_full(NULL, NULL, NULL, watched_free);
    watch_new_threads(watcher);
    return watcher;
}

void watcher_free(Watcher *watcher)
{
    g_hash_table_unref(watcher->threads);
    g_free(watcher);
}
