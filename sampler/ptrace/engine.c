#include "sampler/ptrace/engine.h"

#include "sampler/error.h"
#include "sampler/monitor.h"
#include "sampler/process.h"
#include "sampler/ptrace/census.h"
#include "sampler/ptrace/second_opinion.h"
#include "sampler/ptrace/tracer.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

// A thread on another CPU stops within this time; one that does not is waiting for a CPU.
#define SPIN_NS (30 * NS_PER_US)
#define SAME_CPU_WAIT_NS (200 * NS_PER_US)
#define LAST_STOPS_WAIT_NS (100 * NS_PER_MS)
#define BURIAL_INTERVAL_NS (50 * NS_PER_MS)
#define REFUSALS_TO_NOTICE 100

typedef struct {
    Engine engine;
    EngineSetup setup;
    SecondOpinion *libunwind;
    uint64_t libunwind_mappings_version;

    // While enabled.
    GThread *thread;
    Census *census;
    Stop *stop;
    unsigned refusals; // in a row
    Monitor monitor;
    Tracer *tracer; // set under the lock
    bool ending;    // under the lock
} PtraceEngine;

static pid_t tracer_of(pid_t pid, pid_t tid)
{
    char text[1024];
    const char *field =
        thread_read(pid, tid, "status", text, sizeof text) ? strstr(text, "\nTracerPid:") : NULL;
    return field ? process_of_thread((pid_t)strtol(strchr(field, ':') + 1, NULL, 10)) : 0;
}

static char *explain_refusal(pid_t pid, pid_t tid)
{
    ProcessStat other;
    pid_t tracer = tracer_of(pid, tid);
    if (tracer && process_stat(tracer, 0, &other))
        return g_strdup_printf("cannot trace process %d: %s (%d) is tracing it; end that first",
                               pid, other.name, tracer);
    int64_t scope = kernel_setting("kernel/yama/ptrace_scope", 0);
    if (scope >= 3)
        return g_strdup_printf("cannot trace process %d: kernel.yama.ptrace_scope is 3, which "
                               "forbids it until the machine restarts",
                               pid);
    if (scope > 0 && geteuid() != 0)
        return g_strdup_printf("cannot trace process %d: kernel.yama.ptrace_scope is %d; run ptop "
                               "with sudo, or `sudo sysctl kernel.yama.ptrace_scope=0`",
                               pid, (int)scope);
    return g_strdup_printf(
        "cannot trace process %d: ptrace is denied; run ptop with sudo, or start "
        "the container with `--cap-add SYS_PTRACE`",
        pid);
}

static Walk walk_once(PtraceEngine *self, Walker *walker, AddressSpace *space,
                      const Capture *capture)
{
    uint64_t version = census_mappings_version(self->census);
    if (self->libunwind_mappings_version != version)
        second_opinion_forget(self->libunwind);
    self->libunwind_mappings_version = version;
    bool is_64_bit = capture->registers.known == ALL_REGISTERS;
    if (self->setup.options->libunwind_only && is_64_bit)
        return second_opinion_walk(self->libunwind, walker, space, capture);
    Walk walk = walker_walk(walker, space, capture);
    // Where process_vm_readv is filtered out, ptrace can still read the stack.
    if (walk.end == WALK_UNREADABLE)
        return second_opinion_walk(self->libunwind, walker, space, capture);
    if (walk.end == WALK_STUCK && is_64_bit && !walk.left_mappings)
        return second_opinion_finish(self->libunwind, walker, space, capture, walk);
    return walk;
}

static Walk walk_and_release(void *data, Walker *walker, AddressSpace *space,
                             const Capture *capture)
{
    PtraceEngine *self = data;
    Walk walk = walk_once(self, walker, space, capture);
    if (walk.left_mappings && census_refresh_mappings(self->census, capture->pid, space))
        walk = walk_once(self, walker, space, capture);
    stop_release(self->stop);
    return walk;
}

static void take_sample(void *data, Stop *stop)
{
    PtraceEngine *self = data;
    RunningSample sample = {
        .capture = {.tid = stop->tid,
                    .time_ns = monotonic_ns(),
                    .registers = stop->registers,
                    .at_rest = true},
        .walk = walk_and_release,
        .walk_data = self,
    };
    self->stop = stop;
    if (census_weigh(self->census, stop->tid, &sample.capture.pid, &sample.weight_ns) &&
        sample.weight_ns > 0)
        collector_add_sample(self->setup.collector, &sample);
}

static void note_refusal(PtraceEngine *self, const RunningThread *thread)
{
    if (++self->refusals != REFUSALS_TO_NOTICE)
        return;
    g_autofree char *reason = explain_refusal(thread->pid, thread->tid);
    collector_notice(self->setup.collector, "%s", reason);
}

// One thread after another, so that none stands still while the others' stacks are read.
static void stop_thread(void *data, const RunningThread *thread)
{
    PtraceEngine *self = data;
    if (tracer_awaits(self->tracer, thread->tid))
        return;
    if (!tracer_request(self->tracer, thread->tid)) {
        if (errno == EPERM)
            note_refusal(self, thread);
        return;
    }
    self->refusals = 0;
    bool elsewhere = thread->cpu != sched_getcpu();
    tracer_serve(self->tracer, thread->tid,
                 monotonic_ns() + (elsewhere ? SPIN_NS : SAME_CPU_WAIT_NS), elsewhere);
}

// False once the engine is being disabled.
static bool rest_until(PtraceEngine *self, uint64_t deadline_ns)
{
    for (;;) {
        uint64_t soon_ns = monotonic_ns() + BURIAL_INTERVAL_NS;
        tracer_serve(self->tracer, 0, MIN(deadline_ns, soon_ns), false);
        MONITOR_HOLD(&self->monitor);
        if (!self->ending && !tracer_awaits(self->tracer, 0))
            monitor_wait_until(&self->monitor, (gint64)(deadline_ns / NS_PER_US) + 1);
        if (self->ending || monotonic_ns() >= deadline_ns)
            return !self->ending;
    }
}

static void *trace(void *data)
{
    PtraceEngine *self = data;
    prctl(PR_SET_TIMERSLACK, 1);
    pthread_mutex_lock(&self->monitor.mutex);
    self->tracer =
        tracer_new(self->setup.held_before_exec ? self->setup.pid : 0, take_sample, self);
    monitor_wake(&self->monitor);
    pthread_mutex_unlock(&self->monitor.mutex);

    double period_ns = (double)NS_PER_SECOND / self->engine.rate_hz;
    for (uint64_t due_ns = monotonic_ns(); rest_until(self, due_ns);) {
        uint64_t begin_ns = monotonic_ns();
        census_take(self->census, stop_thread, self);
        // The jitter keeps out of step with periodic work. With many threads the rate gives way, so
        // that the tracer rests at least half the time.
        uint64_t end_ns = monotonic_ns();
        due_ns += (uint64_t)(period_ns * g_random_double_range(0.5, 1.5));
        due_ns = MAX(due_ns, end_ns + MIN(end_ns - begin_ns, LAST_STOPS_WAIT_NS));
    }
    tracer_serve(self->tracer, 0, monotonic_ns() + LAST_STOPS_WAIT_NS, false);

    pthread_mutex_lock(&self->monitor.mutex);
    g_clear_pointer(&self->tracer, tracer_free);
    monitor_wake(&self->monitor);
    pthread_mutex_unlock(&self->monitor.mutex);
    return NULL;
}

static bool enable(Engine *engine, G_GNUC_UNUSED GError **error)
{
    PtraceEngine *self = (PtraceEngine *)engine;
    const EngineSetup *setup = &self->setup;
    self->census =
        census_new(setup->collector, setup->pid, setup->options->children, setup->held_before_exec);
    second_opinion_forget(self->libunwind);
    MONITOR_HOLD(&self->monitor);
    self->ending = false;
    self->thread = g_thread_new("tracer", trace, self);
    while (!self->tracer)
        monitor_wait_until(&self->monitor, MONITOR_FOREVER);
    return true;
}

static void disable(Engine *engine)
{
    PtraceEngine *self = (PtraceEngine *)engine;
    pthread_mutex_lock(&self->monitor.mutex);
    self->ending = true;
    monitor_wake(&self->monitor);
    while (self->tracer) {
        gint64 deadline_us = (gint64)((monotonic_ns() + BURIAL_INTERVAL_NS) / NS_PER_US);
        if (!monitor_wait_until(&self->monitor, deadline_us) && self->tracer)
            tracer_bury_dead(self->tracer);
    }
    pthread_mutex_unlock(&self->monitor.mutex);
    g_thread_join(self->thread);
    g_clear_pointer(&self->census, census_free);
}

static uint64_t prepare_wait(G_GNUC_UNUSED Engine *engine, G_GNUC_UNUSED GArray *poll_fds)
{
    return BURIAL_INTERVAL_NS;
}

static void collect(Engine *engine)
{
    tracer_bury_dead(((PtraceEngine *)engine)->tracer);
}

static void free_engine(Engine *engine)
{
    PtraceEngine *self = (PtraceEngine *)engine;
    second_opinion_free(self->libunwind);
    monitor_clear(&self->monitor);
    g_free(self);
}

// One thread may have exited, or be in another profiler's hands for a moment.
static bool check_permission(pid_t pid, GError **error)
{
    g_autoptr(GArray) threads = process_list_threads(pid);
    pid_t tid = pid;
    for (guint attempt = 0; attempt < 20 && threads->len > 0; attempt++) {
        tid = g_array_index(threads, pid_t, attempt % threads->len);
        if (tracer_try(tid) == 0)
            return true;
        g_usleep(1000);
    }
    if (process_has_exited(pid))
        return sampler_fail(error, SAMPLER_ERROR_FAILED, "process %d has exited", pid);
    g_autofree char *reason = explain_refusal(pid, tid);
    return sampler_fail(error, SAMPLER_ERROR_DENIED, "%s", reason);
}

Engine *ptrace_engine_new(const EngineSetup *setup, GError **error)
{
    static const EngineOps ops = {.name = "ptrace",
                                  .weighs_elapsed_time = true,
                                  .enable = enable,
                                  .disable = disable,
                                  .prepare_wait = prepare_wait,
                                  .collect = collect,
                                  .free = free_engine};
    if (!check_permission(setup->pid, error))
        return NULL;
    if (!thread_times(getpid(), 0, &(ThreadTimes){0})) {
        g_set_error(error, SAMPLER_ERROR, SAMPLER_ERROR_FAILED,
                    "the ptrace engine needs /proc/PID/schedstat, which this kernel lacks");
        return NULL;
    }
    PtraceEngine *self = g_new0(PtraceEngine, 1);
    self->engine = (Engine){.ops = &ops, .rate_hz = setup->options->rate_hz};
    self->setup = *setup;
    self->libunwind = second_opinion_new(setup->options->max_depth);
    monitor_init(&self->monitor);
    return &self->engine;
}
