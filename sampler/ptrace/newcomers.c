#include "sampler/ptrace/newcomers.h"

#include "sampler/capture.h"
#include "sampler/process.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHORTEST_SCAN_INTERVAL_NS (250 * NS_PER_MS)
#define MOST_IDS_TO_TRY 256
// Each kind of search may take one part in this many of a CPU.
enum { SCAN_COST_FRACTION = 200, TRY_COST_FRACTION = 30 };

struct Newcomers {
    GHashTable *processes;
    bool children;
    void (*found)(void *data, pid_t pid, pid_t tid);
    void *data;
    // Ids are handed out in order, and /proc/loadavg ends with the newest.
    int loadavg;
    pid_t tried_up_to, newest;
    uint64_t try_due_ns, scan_due_ns;
};

static pid_t read_newest_id(const Newcomers *newcomers)
{
    char text[128];
    const char *last = proc_read(newcomers->loadavg, text, sizeof text) ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

Newcomers *newcomers_new(GHashTable *processes, bool children,
                         void (*found)(void *data, pid_t pid, pid_t tid), void *data)
{
    Newcomers *newcomers = g_new(Newcomers, 1);
    *newcomers = (Newcomers){.processes = processes,
                             .children = children,
                             .found = found,
                             .data = data,
                             .loadavg = open("/proc/loadavg", O_RDONLY | O_CLOEXEC)};
    newcomers->tried_up_to = newcomers->newest = read_newest_id(newcomers);
    return newcomers;
}

void newcomers_free(Newcomers *newcomers)
{
    if (newcomers->loadavg >= 0)
        close(newcomers->loadavg);
    g_free(newcomers);
}

static bool is_known(const Newcomers *newcomers, pid_t pid)
{
    return g_hash_table_contains(newcomers->processes, GINT_TO_POINTER(pid));
}

static void report_threads(const Newcomers *newcomers, pid_t pid)
{
    g_autoptr(GArray) threads = process_list_threads(pid);
    for (guint i = 0; i < threads->len; i++)
        newcomers->found(newcomers->data, pid, g_array_index(threads, pid_t, i));
}

void newcomers_scan(Newcomers *newcomers, pid_t pid)
{
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    // Orphans have left the family, but still belong to the target.
    g_autoptr(GList) known = g_hash_table_get_keys(newcomers->processes);
    for (const GList *link = known; link; link = link->next)
        report_threads(newcomers, GPOINTER_TO_INT(link->data));
    g_autoptr(GArray) family = process_list_family(pid, newcomers->children);
    for (guint i = 0; i < family->len; i++) {
        if (!is_known(newcomers, g_array_index(family, pid_t, i)))
            report_threads(newcomers, g_array_index(family, pid_t, i));
    }
    uint64_t pause_ns = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * SCAN_COST_FRACTION;
    newcomers->scan_due_ns = monotonic_ns() + MAX(pause_ns, SHORTEST_SCAN_INTERVAL_NS);
}

static void try_id(const Newcomers *newcomers, pid_t id)
{
    pid_t pid = process_of_thread(id);
    ProcessStat stat;
    if (is_known(newcomers, pid) ||
        (newcomers->children && pid == id && process_stat(pid, 0, &stat) &&
         is_known(newcomers, stat.parent)))
        newcomers->found(newcomers->data, pid, id);
}

void newcomers_poll(Newcomers *newcomers, pid_t pid)
{
    uint64_t now = monotonic_ns();
    if (now >= newcomers->scan_due_ns)
        newcomers_scan(newcomers, pid);
    if (now < newcomers->try_due_ns)
        return;
    // An id shows in /proc a little after it is handed out, so these are the last poll's.
    pid_t first = MAX(newcomers->tried_up_to + 1, newcomers->newest - MOST_IDS_TO_TRY);
    if (first <= newcomers->newest) {
        uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        for (pid_t id = first; id <= newcomers->newest; id++)
            try_id(newcomers, id);
        newcomers->try_due_ns =
            now + (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * TRY_COST_FRACTION;
    }
    newcomers->tried_up_to = newcomers->newest;
    newcomers->newest = read_newest_id(newcomers);
}
