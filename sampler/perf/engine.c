#include "sampler/perf/engine.h"

#include "sampler/perf/event_group.h"
#include "sampler/perf/pace.h"
#include "sampler/perf/registers_x86_64.h"
#include "sampler/process.h"

#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    // A record's size is 16 bits; the kernel trims the window to leave room for the other fields.
    LARGEST_WINDOW = 65528,
    SMALLEST_WINDOW = 8192,
    MOST_SPAWNER_GUARDS = 128,
    SAMPLES_PER_SWITCH_CHECK = 1024,
};

// A ring should hold this much of one busy CPU's samples, and twice that if no screen waits for
// them, since fewer wake-ups cost less. If it cannot hold the least, the window shrinks.
#define WANTED_RING_NS (65 * NS_PER_MS)
#define LEAST_RING_NS (12 * NS_PER_MS)
#define COSTLY_SLICE_NS (20 * NS_PER_US)
#define IDLE_CHECK_NS (100 * NS_PER_MS)

typedef struct {
    Engine base;
    EngineSetup setup;
    RingSet *rings;
    EventGroup *events;
    uint64_t period_ns;
    uint64_t batch_ns;           // how long the rings may be left alone
    struct perf_event_attr attr; // of `events`
    Pace pace;
    uint64_t samples;
    bool saw_deep_stack, tried_waking, found_nothing, awaits_exec;
    GHashTable *spawner_guards; // tid to descriptor
} PerfEngine;

// The kernel stops and starts an event's timer whenever its thread leaves or gets a CPU.
static void check_switching(PerfEngine *engine, const Record *record)
{
    ThreadTimes times;
    if (thread_times(record->pid, record->tid, &times) &&
        times.running_ns < times.turns * COSTLY_SLICE_NS)
        collector_notice(engine->setup.collector,
                         "threads switch very often here, and perf events add to each switch, on "
                         "some virtual machines several microseconds; --engine ptrace does not");
}

static void take_sample(PerfEngine *engine, const Record *record)
{
    RunningSample sample;
    if (!record_read_sample(record, &sample))
        return;
    sample.weight_ns = engine->period_ns;
    WalkEnd end = collector_add_sample(engine->setup.collector, &sample);
    engine->saw_deep_stack |= pace_note_walk(&engine->pace, end, record->time_ns);
    if (++engine->samples % SAMPLES_PER_SWITCH_CHECK == 0)
        check_switching(engine, record);
    if (end == WALK_UNREADABLE && kernel_setting("kernel/yama/ptrace_scope", 0) > 0)
        collector_notice(engine->setup.collector,
                         "very deep stacks are truncated: kernel.yama.ptrace_scope forbids reading "
                         "the rest; run ptop with sudo, or let it start the command");
}

static void take_mapping(PerfEngine *engine, const Record *record)
{
    pid_t pid;
    Mapping mapping;
    if (record_read_mapping(record, &pid, &mapping))
        collector_note_mapping(engine->setup.collector, pid, &mapping);
}

// When a thread's events are all inherited by its child, the kernel swaps the two sets on a switch
// between them, and a short-lived child takes the parent's running timer to its grave. One event
// that is not inherited prevents the swap.
static void guard_spawner(PerfEngine *engine, pid_t tid)
{
    GHashTable *guards = engine->spawner_guards;
    if (g_hash_table_size(guards) >= MOST_SPAWNER_GUARDS ||
        g_hash_table_contains(guards, GINT_TO_POINTER(tid)))
        return;
    int fd = perf_open_dummy(tid, -1);
    if (fd >= 0)
        g_hash_table_insert(guards, GINT_TO_POINTER(tid), GINT_TO_POINTER(fd));
}

static bool is_followed(const PerfEngine *engine, pid_t pid)
{
    return engine->setup.options->children || pid == engine->setup.pid;
}

static void take_birth(PerfEngine *engine, const Record *record)
{
    Birth birth;
    if (!record_read_birth(record, &birth) || !is_followed(engine, birth.pid))
        return;
    guard_spawner(engine, birth.parent_tid);
    collector_note_birth(engine->setup.collector, &birth);
}

static void take_name(PerfEngine *engine, const Record *record)
{
    pid_t pid, tid;
    const char *name;
    if (!record_read_name(record, &pid, &tid, &name))
        return;
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        collector_note_exec(engine->setup.collector, pid, name);
    else
        collector_note_name(engine->setup.collector, pid, tid, name);
}

static void take_record(void *data, const Record *record)
{
    PerfEngine *engine = data;
    Collector *collector = engine->setup.collector;
    if (record->type == PERF_RECORD_LOST)
        collector_note_lost(collector, record_read_lost(record));
    if (!is_followed(engine, record->pid) || event_group_is_duplicate(engine->events, record))
        return;
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        // A task that has been reaped, but still runs, has no id any more.
        if (record->tid > 0)
            take_sample(engine, record);
        break;
    case PERF_RECORD_MMAP2:
        take_mapping(engine, record);
        break;
    case PERF_RECORD_COMM:
        take_name(engine, record);
        break;
    case PERF_RECORD_FORK:
        take_birth(engine, record);
        break;
    case PERF_RECORD_EXIT:
        g_hash_table_remove(engine->spawner_guards, GINT_TO_POINTER(record->tid));
        collector_note_exit(collector, record->tid);
        break;
    case PERF_RECORD_THROTTLE:
        collector_notice(collector, "the kernel throttled sampling, and the time that it skipped "
                                    "shows as [unsampled]; lower the rate with -F");
        break;
    default:
        break;
    }
}

static EventGroup *open_group(const PerfEngine *engine, const struct perf_event_attr *attr,
                              GError **error)
{
    return event_group_open(engine->rings, attr, engine->setup.pid, engine->setup.options->children,
                            error);
}

static void drain(PerfEngine *engine)
{
    engine->found_nothing = ring_set_drain(engine->rings, take_record, engine) == 0;
}

// An event that can wake its reader costs the target one more interrupt a sample, even if nobody
// waits. So it is opened only for deep stacks, in place of the first, whose mode cannot be changed.
static void reopen_for_waking(PerfEngine *engine)
{
    engine->tried_waking = true;
    struct perf_event_attr attr = engine->attr;
    attr.wakeup_events = 1;
    g_autoptr(EventGroup) other = open_group(engine, &attr, NULL);
    if (!other || event_group_missed_threads(other) > 0)
        return;
    event_group_enable(engine->events, false);
    drain(engine);
    event_group_enable(other, true);
    collector_note_stale_mappings(engine->setup.collector, engine->setup.pid);
    event_group_free(engine->events);
    engine->events = g_steal_pointer(&other);
    engine->attr = attr;
}

static void collect(Engine *base)
{
    PerfEngine *engine = (PerfEngine *)base;
    drain(engine);
    if (engine->saw_deep_stack && !engine->attr.wakeup_events && !engine->tried_waking)
        reopen_for_waking(engine);
}

static uint64_t prepare_wait(Engine *base, GArray *poll_fds)
{
    PerfEngine *engine = (PerfEngine *)base;
    Urgency urgency = pace_urgency(&engine->pace, monotonic_ns());
    if (urgency == PACE_EACH_SAMPLE && !engine->attr.wakeup_events)
        return MIN(engine->batch_ns, NS_PER_MS);
    if (urgency != PACE_EACH_SAMPLE && !engine->found_nothing)
        return urgency == PACE_BATCHES ? engine->batch_ns : MIN(engine->batch_ns, SMALL_BATCH_NS);
    // A ring wakes a poll when it is half full, or else for each sample. Nothing else does, but a
    // mapped file is best opened while its process still runs.
    ring_set_add_poll_fds(engine->rings, poll_fds);
    return IDLE_CHECK_NS;
}

static bool enable(Engine *base, G_GNUC_UNUSED GError **error)
{
    PerfEngine *engine = (PerfEngine *)base;
    if (!engine->awaits_exec)
        event_group_enable(engine->events, true);
    engine->awaits_exec = false;
    pace_start(&engine->pace, monotonic_ns());
    return true;
}

static void disable(Engine *base)
{
    PerfEngine *engine = (PerfEngine *)base;
    event_group_enable(engine->events, false);
    drain(engine);
}

static void perf_engine_free(Engine *base)
{
    PerfEngine *engine = (PerfEngine *)base;
    g_hash_table_unref(engine->spawner_guards);
    g_clear_pointer(&engine->events, event_group_free);
    g_clear_pointer(&engine->rings, ring_set_free);
    g_free(engine);
}

static uint32_t choose_rate(const EngineSetup *setup)
{
    uint32_t wanted = setup->options->rate_hz;
    int64_t limit = kernel_setting("kernel/perf_event_max_sample_rate", wanted);
    if (wanted <= limit || limit < 1)
        return wanted;
    collector_notice(setup->collector,
                     "sampling at %d Hz, not %u: that is kernel.perf_event_max_sample_rate",
                     (int)limit, wanted);
    return (uint32_t)limit;
}

static size_t wanted_ring_size(uint64_t period_ns, bool is_watched)
{
    size_t for_rate = WANTED_RING_NS / period_ns * (LARGEST_WINDOW + 8);
    // Locked memory should not grow with the number of CPUs as fast as with the rate.
    size_t most = is_watched ? for_rate : 2 * for_rate;
    size_t share = MAX(most * 2 / (size_t)get_nprocs(), for_rate / 4);
    return CLAMP(MIN(most, share), 1 << 20, 32 << 20);
}

static uint32_t choose_window(PerfEngine *engine)
{
    size_t ring_size = ring_set_ring_size(engine->rings);
    size_t least_samples = MAX(LEAST_RING_NS / engine->period_ns, 4);
    size_t window = CLAMP(ring_size / least_samples, SMALLEST_WINDOW, LARGEST_WINDOW) & ~(size_t)7;
    // Half of a ring is the reserve for a late wake-up; less is risked where samples are dense.
    uint64_t ring_ns = ring_size / window * engine->period_ns;
    engine->batch_ns = MIN(ring_ns / (ring_ns >= 50 * NS_PER_MS ? 2 : 6), WANTED_RING_NS);
    return (uint32_t)window;
}

static bool open_events(PerfEngine *engine, GError **error)
{
    const EngineSetup *setup = &engine->setup;
    engine->attr = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = engine->period_ns,
        .sample_type = STACK_FIELDS,
        .sample_regs_user = perf_register_mask(),
        .sample_stack_user = choose_window(engine),
        // Events that follow children are never reopened, which would lose the orphans.
        .wakeup_events = setup->options->children,
        .disabled = 1,
        .enable_on_exec = engine->awaits_exec,
        .exclude_hv = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
    };
    engine->events = open_group(engine, &engine->attr, NULL);
    if (engine->events)
        return true;
    engine->attr.exclude_kernel = engine->attr.exclude_callchain_kernel = 1;
    engine->events = open_group(engine, &engine->attr, error);
    return engine->events != NULL;
}

static void close_guard(gpointer fd)
{
    close(GPOINTER_TO_INT(fd));
}

Engine *perf_engine_new(const EngineSetup *setup, GError **error)
{
    static const EngineOps ops = {
        .name = "perf",
        .enable = enable,
        .disable = disable,
        .prepare_wait = prepare_wait,
        .collect = collect,
        .free = perf_engine_free,
    };
    PerfEngine *engine = g_new0(PerfEngine, 1);
    engine->base = (Engine){.ops = &ops, .rate_hz = choose_rate(setup)};
    engine->setup = *setup;
    engine->period_ns = NS_PER_SECOND / engine->base.rate_hz;
    engine->awaits_exec = setup->held_before_exec;
    engine->spawner_guards = g_hash_table_new_full(NULL, NULL, NULL, close_guard);
    engine->rings =
        ring_set_new(wanted_ring_size(engine->period_ns, setup->options->live_names), error);
    if (!engine->rings || !open_events(engine, error)) {
        perf_engine_free(&engine->base);
        return NULL;
    }
    uint32_t covered = event_group_covered_threads(engine->events);
    uint32_t missed = event_group_missed_threads(engine->events);
    if (missed > 0)
        collector_notice(setup->collector,
                         "only the busiest %u of %u threads are sampled, and the others' time "
                         "shows as [unsampled]; raise the descriptor limit with `ulimit -Hn`",
                         covered, covered + missed);
    return &engine->base;
}
