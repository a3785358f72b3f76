#include "sampler/waiting/roll_call.h"

#include "sampler/descriptors.h"
#include "sampler/engine.h"
#include "sampler/pipeline.h"
#include "sampler/process.h"
#include "sampler/target.h"
#include "sampler/waiting/blocked_call.h"

// How long running threads are given to be sampled, or to block.
#define PATIENCE_NS NS_PER_SECOND
#define LINES_TIMEOUT_NS (20 * NS_PER_SECOND)
enum { RETRY_US = 1000 };

typedef struct {
    EngineSetup setup;
    GHashTable *taken; // tids
} RollCall;

static void pass_notice(void *data, const char *message)
{
    const SamplerOptions *options = data;
    options->listener(options->listener_data, &(Event){.kind = EVENT_NOTICE, .text = message});
}

static bool take_if_blocked(Collector *collector, const LiveThread *thread)
{
    ThreadTimes times;
    BlockedCall blocked;
    if (!thread_times(thread->pid, thread->tid, &times) ||
        !blocked_thread_locate(collector, thread->pid, thread->tid, &times, -1, &blocked))
        return false;
    return collector_add_wait(collector, thread->tid, monotonic_ns(), 1, blocked.reason, false);
}

static bool is_alive(const LiveThread *thread)
{
    ProcessStat stat;
    return process_stat(thread->pid, thread->tid, &stat) && stat.state != 'Z';
}

// Returns how many threads still have no stack. The last round books those as they are.
static size_t take_round(RollCall *call, bool last)
{
    Collector *collector = call->setup.collector;
    g_autoptr(GArray) threads = collector_list_threads(collector);
    size_t missing = 0;
    for (guint i = 0; i < threads->len; i++) {
        const LiveThread *thread = &g_array_index(threads, LiveThread, i);
        if (g_hash_table_contains(call->taken, GINT_TO_POINTER(thread->tid)))
            continue;
        if (thread->covered_ns > 0 || take_if_blocked(collector, thread) || !is_alive(thread))
            g_hash_table_add(call->taken, GINT_TO_POINTER(thread->tid));
        else if (last)
            collector_add_wait(collector, thread->tid, monotonic_ns(), 1, "[running]", false);
        else
            missing++;
    }
    return missing;
}

static bool sample_running_threads(RollCall *call, GError **error)
{
    Engine *engine = engine_new(&call->setup, error);
    if (!engine)
        return false;
    bool enabled = engine->ops->enable(engine, error);
    for (uint64_t end = monotonic_ns() + PATIENCE_NS; enabled && monotonic_ns() < end;) {
        g_usleep(RETRY_US);
        if (engine->ops->collect)
            engine->ops->collect(engine);
        if (take_round(call, false) == 0)
            break;
    }
    if (enabled)
        engine->ops->disable(engine);
    engine->ops->free(engine);
    return enabled;
}

Profile *roll_call_take(pid_t pid, const SamplerOptions *options, bool with_lines, GError **error)
{
    g_autoptr(Target) target = target_attach(pid, error);
    if (!target)
        return NULL;
    descriptors_raise_limit();
    g_autoptr(Profile) profile = profile_new();
    profile_info(profile)->pid = target_pid(target);
    profile_info(profile)->name = profile_intern(profile, target_name(target));
    g_autoptr(Pipeline) pipeline = pipeline_new(options, profile, pass_notice, (void *)options);

    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    RollCall call = {
        .setup = {.pid = target_pid(target), .options = options, .collector = pipeline->collector},
        .taken = taken,
    };
    collector_scan(pipeline->collector, target_pid(target), options->children);
    g_autoptr(GError) refusal = NULL;
    if (take_round(&call, false) > 0 && !sample_running_threads(&call, &refusal))
        collector_notice(pipeline->collector, "running threads have no stack: %s",
                         refusal->message);
    take_round(&call, true);
    return recorder_snapshot(pipeline->recorder, true, with_lines ? LINES_TIMEOUT_NS : 0, NULL,
                             NULL);
}
