#include "sampler/ptrace/census.h"

#include "sampler/descriptors.h"
#include "sampler/process.h"
#include "sampler/ptrace/newcomers.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

// A thread that has not run for this long is looked at in turn with the other idle ones.
#define IDLE_AFTER_NS (100 * NS_PER_MS)
#define IDLE_LOOKS_PER_ROUND 24
// A process that is traced as it calls exec gains no privileges, and most call it right after fork.
#define TIME_TO_EXEC_NS (20 * NS_PER_MS)
#define MAPPINGS_LAST_NS (100 * NS_PER_MS)
#define MAPPINGS_COST_FRACTION 50

typedef struct {
    pid_t pid;
    size_t threads;
    uint64_t stack_start; // which exec changes
    bool may_have_mapped;
    uint64_t mappings_read_ns, mappings_allowed_ns;
} Process;

typedef struct {
    pid_t tid;
    Process *process;
    GList link;            // in the active or the idle queue
    int times_fd, stat_fd; // -1 unless kept open
    ThreadTimes times;     // at the last look
    uint64_t weighed_ns, faults, looked_ns, ran_ns;
    // It has been on a CPU since it was last seen blocked or stopped. Until then it is still in the
    // system call that it woke in, or has had no time to move on.
    bool under_way;
    char name[THREAD_NAME_SIZE];
} Thread;

struct Census {
    Collector *collector;
    pid_t pid;
    bool before_exec, counting; // `counting` once the threads that were there before are known
    uint64_t round_ns, last_round_ns; // when they began
    uint64_t mappings_version;
    GHashTable *processes, *threads;
    GQueue active, idle;
    Newcomers *newcomers;
    size_t spare_descriptors;
};

// Gives -1 once the descriptors have run out, and the file is then opened for each read.
static int keep_open(Census *census, const Thread *thread, int *kept, const char *name)
{
    if (*kept < 0 && census->spare_descriptors > 0) {
        *kept = thread_open(thread->process->pid, thread->tid, name);
        census->spare_descriptors -= *kept >= 0;
    }
    return *kept;
}

static void close_kept(Census *census, int *kept)
{
    if (*kept >= 0) {
        close(*kept);
        census->spare_descriptors++;
    }
    *kept = -1;
}

static bool read_times(Census *census, Thread *thread, ThreadTimes *times)
{
    int fd = keep_open(census, thread, &thread->times_fd, "schedstat");
    return thread_times_from(fd, thread->process->pid, thread->tid, times);
}

static bool read_stat(Census *census, Thread *thread, ProcessStat *stat)
{
    int fd = keep_open(census, thread, &thread->stat_fd, "stat");
    return fd >= 0 ? process_stat_from(fd, stat)
                   : process_stat(thread->process->pid, thread->tid, stat);
}

static void add_thread(void *data, pid_t pid, pid_t tid)
{
    Census *census = data;
    if (g_hash_table_contains(census->threads, GINT_TO_POINTER(tid)))
        return;
    Process *process = g_hash_table_lookup(census->processes, GINT_TO_POINTER(pid));
    if (!process) {
        process = g_new0(Process, 1);
        process->pid = pid;
        g_hash_table_insert(census->processes, GINT_TO_POINTER(pid), process);
    }
    process->threads++;
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){.tid = tid, .process = process, .times_fd = -1, .stat_fd = -1};
    thread->link.data = thread;
    g_hash_table_insert(census->threads, GINT_TO_POINTER(tid), thread);
    g_queue_push_tail_link(&census->active, &thread->link);
    ProcessStat stat;
    if (census->counting && read_stat(census, thread, &stat))
        collector_note_name(census->collector, pid, tid, stat.name);
    if (!census->counting && thread_times(pid, tid, &thread->times))
        thread->weighed_ns = thread->times.running_ns;
}

static void remove_thread(Census *census, Thread *thread)
{
    close_kept(census, &thread->times_fd);
    close_kept(census, &thread->stat_fd);
    if (--thread->process->threads == 0)
        g_hash_table_remove(census->processes, GINT_TO_POINTER(thread->process->pid));
    g_hash_table_remove(census->threads, GINT_TO_POINTER(thread->tid));
}

Census *census_new(Collector *collector, pid_t pid, bool children, bool before_exec)
{
    descriptors_raise_limit();
    Census *census = g_new(Census, 1);
    *census = (Census){.collector = collector,
                       .pid = pid,
                       .before_exec = before_exec,

                       .processes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                       .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                       // The sampling of waiting threads needs some too.
                       .spare_descriptors = descriptors_spare() / 3};
    census->newcomers = newcomers_new(census->processes, children, add_thread, census);
    newcomers_scan(census->newcomers, pid);
    census->counting = true;
    return census;
}

void census_free(Census *census)
{
    g_autoptr(GList) threads = g_hash_table_get_values(census->threads);
    for (const GList *link = threads; link; link = link->next)
        remove_thread(census, link->data);
    newcomers_free(census->newcomers);
    g_hash_table_unref(census->threads);
    g_hash_table_unref(census->processes);
    g_free(census);
}

bool census_refresh_mappings(Census *census, pid_t pid, AddressSpace *space)
{
    Process *process = g_hash_table_lookup(census->processes, GINT_TO_POINTER(pid));
    if (!process || monotonic_ns() < process->mappings_allowed_ns)
        return false;
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    bool changed = false;
    address_space_update(space, &changed, NULL);
    cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    process->may_have_mapped = false;
    process->mappings_read_ns = monotonic_ns();
    // A process that is loading libraries will load more.
    process->mappings_allowed_ns =
        process->mappings_read_ns + (changed ? 0 : cpu_ns * MAPPINGS_COST_FRACTION);
    census->mappings_version += changed;
    return changed;
}

uint64_t census_mappings_version(const Census *census)
{
    return census->mappings_version;
}

typedef struct {
    Census *census;
    pid_t pid;
} Refresh;

static void refresh(void *data, AddressSpace *space)
{
    const Refresh *request = data;
    census_refresh_mappings(request->census, request->pid, space);
}

// Nothing reports a new mapping, but code cannot run from one without a page fault.
static void note_changes(Census *census, Thread *thread, const ProcessStat *stat)
{
    Process *process = thread->process;
    if (strcmp(thread->name, stat->name) != 0) {
        g_strlcpy(thread->name, stat->name, sizeof thread->name);
        collector_note_name(census->collector, process->pid, thread->tid, stat->name);
    }
    uint64_t stack_start = stat->stack_start;
    if (stack_start != process->stack_start && stack_start != 0) {
        if (process->stack_start && thread->tid == process->pid)
            collector_note_exec(census->collector, process->pid, stat->name);
        process->stack_start = stack_start;
        process->mappings_read_ns = process->mappings_allowed_ns = 0;
    }
    process->may_have_mapped |= stat->minor_faults != thread->faults;
    thread->faults = stat->minor_faults;
    if (process->may_have_mapped || monotonic_ns() - process->mappings_read_ns > MAPPINGS_LAST_NS)
        collector_with_address_space(census->collector, process->pid, refresh,
                                     &(Refresh){census, process->pid});
}

static bool awaits_exec(const Census *census, const Thread *thread, const ProcessStat *stat)
{
    if (thread->tid != thread->process->pid || !stat->forked_without_exec)
        return false;
    return thread->times.running_ns < TIME_TO_EXEC_NS ||
           (census->before_exec && thread->tid == census->pid);
}

typedef enum { SEEN_GONE, SEEN_RESTING, SEEN_RUNNING } Seen;

static Seen look(Census *census, Thread *thread, ProcessStat *stat)
{
    ThreadTimes times;
    if (!read_times(census, thread, &times))
        return errno == EMFILE ? SEEN_RESTING : SEEN_GONE;
    uint64_t now = monotonic_ns();
    // After a long gap it may have run, and then blocked for as long, and have just woken.
    bool seen_lately = thread->looked_ns >= census->last_round_ns;
    bool has_run = !thread_times_equal(&times, &thread->times);
    thread->times = times;
    thread->looked_ns = now;
    if (has_run) {
        thread->ran_ns = now;
        thread->under_way = seen_lately;
    }
    if (!thread->under_way)
        return SEEN_RESTING;
    if (!read_stat(census, thread, stat) || stat->state != 'R') {
        thread->under_way = false;
        return SEEN_RESTING;
    }
    return awaits_exec(census, thread, stat) ? SEEN_RESTING : SEEN_RUNNING;
}

void census_take(Census *census, void (*stop)(void *data, const RunningThread *thread), void *data)
{
    census->last_round_ns = census->round_ns;
    census->round_ns = monotonic_ns();
    newcomers_poll(census->newcomers, census->pid);
    for (size_t i = 0; i < IDLE_LOOKS_PER_ROUND && census->idle.head; i++)
        g_queue_push_tail_link(&census->active, g_queue_pop_head_link(&census->idle));
    // Only so many stops can be awaited at once, so each round begins with another thread.
    if (census->active.head)
        g_queue_push_tail_link(&census->active, g_queue_pop_head_link(&census->active));

    for (guint left = census->active.length; left > 0; left--) {
        Thread *thread = g_queue_pop_head_link(&census->active)->data;
        ProcessStat stat;
        Seen seen = look(census, thread, &stat);
        if (seen == SEEN_GONE) {
            collector_note_exit(census->collector, thread->tid);
            remove_thread(census, thread);
            continue;
        }
        if (seen == SEEN_RUNNING) {
            note_changes(census, thread, &stat);
            stop(data, &(RunningThread){thread->process->pid, thread->tid, stat.cpu});
        }
        bool idle = !thread->under_way && thread->looked_ns - thread->ran_ns > IDLE_AFTER_NS;
        if (idle)
            close_kept(census, &thread->stat_fd);
        g_queue_push_tail_link(idle ? &census->idle : &census->active, &thread->link);
    }
}

bool census_weigh(Census *census, pid_t tid, pid_t *pid, uint64_t *weight_ns)
{
    Thread *thread = g_hash_table_lookup(census->threads, GINT_TO_POINTER(tid));
    if (!thread || !read_times(census, thread, &thread->times))
        return false;
    *pid = thread->process->pid;
    // A thread that calls exec takes over the main thread's id, with its own account.
    *weight_ns = thread->times.running_ns - MIN(thread->weighed_ns, thread->times.running_ns);
    thread->weighed_ns = thread->times.running_ns;
    thread->looked_ns = thread->ran_ns = monotonic_ns();
    thread->under_way = false;
    return true;
}
