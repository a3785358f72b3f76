#include "sampler/ledger.h"

#include "sampler/process.h"

#define SHORTEST_INTERVAL_NS (250 * NS_PER_MS)
// Reading every thread's times may take no more than one part in this many.
enum { COST_FRACTION = 1000 };

struct Ledger {
    Collector *collector;
    pid_t pid;
    bool children;
    uint64_t tolerance_ns;
    // As they were when the books were opened. A thread that was born since started from zero.
    uint64_t opening_used_ns, opening_covered_ns;
    GHashTable *opening_thread_ns;
    uint64_t settled_ns, due_ns;
};

static uint64_t used_by_process(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_ns(clock) : 0;
}

// A child's time moves to its parent when it is reaped. Reading all the parents' shares first can
// miss such a child for once, but never count it twice.
static uint64_t used_by_target(const Ledger *ledger)
{
    if (!ledger->children)
        return used_by_process(ledger->pid);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    g_hash_table_add(pids, GINT_TO_POINTER(ledger->pid));
    g_autoptr(GArray) threads = collector_list_threads(ledger->collector);
    for (guint i = 0; i < threads->len; i++)
        g_hash_table_add(pids, GINT_TO_POINTER(g_array_index(threads, LiveThread, i).pid));

    uint64_t used = 0;
    g_autoptr(GList) list = g_hash_table_get_keys(pids);
    for (GList *link = list; link; link = link->next) {
        ProcessStat stat;
        if (process_stat(GPOINTER_TO_INT(link->data), 0, &stat))
            used += stat.reaped_cpu_ns;
    }
    for (GList *link = list; link; link = link->next)
        used += used_by_process(GPOINTER_TO_INT(link->data));
    return used;
}

Ledger *ledger_new(Collector *collector, pid_t pid, bool children, uint64_t tolerance_ns)
{
    Ledger *ledger = g_new(Ledger, 1);
    *ledger = (Ledger){
        .collector = collector,
        .pid = pid,
        .children = children,
        .tolerance_ns = tolerance_ns,
        .opening_covered_ns = collector_covered_ns(collector),
        .opening_thread_ns = g_hash_table_new(NULL, NULL),
        .settled_ns = monotonic_ns(),
    };
    ledger->due_ns = ledger->settled_ns + SHORTEST_INTERVAL_NS;
    g_autoptr(GArray) threads = collector_list_threads(collector);
    for (guint i = 0; i < threads->len; i++) {
        const LiveThread *thread = &g_array_index(threads, LiveThread, i);
        ThreadTimes times;
        if (thread_times(thread->pid, thread->tid, &times))
            g_hash_table_insert(ledger->opening_thread_ns, GINT_TO_POINTER(thread->tid),
                                GSIZE_TO_POINTER(times.running_ns));
    }
    ledger->opening_used_ns = used_by_target(ledger);
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    g_hash_table_unref(ledger->opening_thread_ns);
    g_free(ledger);
}

uint64_t ledger_due_ns(const Ledger *ledger)
{
    return ledger->due_ns;
}

static uint64_t excess(uint64_t used, uint64_t accounted)
{
    return used > accounted ? used - accounted : 0;
}

static uint64_t owed_by_thread(const Ledger *ledger, const LiveThread *thread)
{
    ThreadTimes times;
    if (!thread_times(thread->pid, thread->tid, &times))
        return 0;
    gpointer opening = g_hash_table_lookup(ledger->opening_thread_ns, GINT_TO_POINTER(thread->tid));
    return excess(times.running_ns, GPOINTER_TO_SIZE(opening) + thread->covered_ns);
}

// Returns what no live thread explains.
static uint64_t settle_threads(Ledger *ledger, uint64_t owed, uint64_t span_ns, bool book)
{
    g_autoptr(GArray) threads = collector_list_threads(ledger->collector);
    for (guint i = 0; i < threads->len && owed > 0; i++) {
        const LiveThread *thread = &g_array_index(threads, LiveThread, i);
        uint64_t part = owed_by_thread(ledger, thread);
        part = MIN(part, owed);
        owed -= part;
        if (book && part >= ledger->tolerance_ns)
            collector_add_unsampled(ledger->collector, thread->pid, thread->tid, part, span_ns);
    }
    return owed;
}

void ledger_settle(Ledger *ledger, bool live_threads)
{
    uint64_t now = monotonic_ns(), span_ns = now - ledger->settled_ns;
    uint64_t used = excess(used_by_target(ledger), ledger->opening_used_ns);
    uint64_t covered = collector_covered_ns(ledger->collector) - ledger->opening_covered_ns;
    uint64_t owed = excess(used, covered);
    if (owed >= ledger->tolerance_ns)
        owed = settle_threads(ledger, owed, span_ns, live_threads);
    if (owed >= ledger->tolerance_ns)
        collector_add_unsampled(ledger->collector, ledger->pid, 0, owed, span_ns);
    uint64_t pause_ns = (monotonic_ns() - now) * COST_FRACTION;
    ledger->settled_ns = now;
    ledger->due_ns = now + CLAMP(pause_ns, SHORTEST_INTERVAL_NS, 8 * SHORTEST_INTERVAL_NS);
}
