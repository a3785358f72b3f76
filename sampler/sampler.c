#include "sampler/sampler.h"

#include "sampler/descriptors.h"
#include "sampler/monitor.h"
#include "sampler/pipeline.h"
#include "sampler/probes/prober.h"
#include "sampler/run.h"
#include "sampler/scheduling.h"
#include "sampler/target.h"
#include "sampler/waiting/blocked_call.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

// How often to ask whether the target has exited, where the kernel cannot tell.
#define EXIT_CHECK_NS (100 * NS_PER_MS)

typedef bool (*Action)(Sampler *sampler, void *argument, GError **error);

typedef struct {
    Action action;
    void *argument;
    GError **error;
    bool succeeded, done;
} Request;

struct Sampler {
    SamplerOptions options;
    Profile *profile;
    Pipeline *pipeline;
    Prober *prober;
    GThread *thread;
    int wake_fd;

    // The sampler thread's own.
    Target *target;
    EngineSetup setup;
    Engine *engine; // while attached
    Run *run;       // while profiling
    uint64_t stop_at_ns, exit_check_ns;
    bool quit;

    Monitor monitor; // guards the rest; only the sampler thread writes the status
    SamplerStatus status;
    Request *request;
};

static void emit(Sampler *sampler, EventKind kind, const char *text)
{
    Event event = {.kind = kind, .pid = text ? 0 : sampler->status.pid, .text = text};
    if (sampler->options.listener)
        sampler->options.listener(sampler->options.listener_data, &event);
}

static void emit_notice(void *sampler, const char *message)
{
    emit(sampler, EVENT_NOTICE, message);
}

static void set_state(Sampler *sampler, RunState state)
{
    MONITOR_HOLD(&sampler->monitor);
    sampler->status.state = state;
}

static bool require_state(const Sampler *sampler, RunState wanted, GError **error)
{
    static const char *const objections[] = {
        [RUN_DETACHED] = "not attached to a process",
        [RUN_ATTACHED] = "profiling is already stopped",
        [RUN_PROFILING] = "profiling is already started",
        [RUN_TARGET_GONE] = "the process has exited",
    };
    return sampler->status.state == wanted ||
           sampler_fail(error, SAMPLER_ERROR_STATE, "%s", objections[sampler->status.state]);
}

static bool require_target(const Sampler *sampler, GError **error)
{
    return sampler->engine || require_state(sampler, RUN_ATTACHED, error);
}

static void mark_start(Sampler *sampler)
{
    profile_lock(sampler->profile);
    ProfileInfo *info = profile_info(sampler->profile);
    if (info->wall_ns == 0)
        info->start_unix_ns = clock_ns(CLOCK_REALTIME);
    info->whole_run = target_is_held(sampler->target);
    profile_unlock(sampler->profile);
}

// Adds the probes of the options, and releases a held command.
static bool follow_plan(Sampler *sampler, GError **error)
{
    return prober_follow_plan(sampler->prober, sampler->target, error);
}

static void pause_run(Sampler *sampler)
{
    run_end(g_steal_pointer(&sampler->run));
    recorder_stop(sampler->pipeline->recorder);
}

static bool resume_run(Sampler *sampler, GError **error)
{
    mark_start(sampler);
    sampler->run = run_begin(sampler->engine, &sampler->setup, error);
    if (!sampler->run)
        return false;
    if (sampler->status.waiting)
        run_watch_waiting(sampler->run);
    recorder_start(sampler->pipeline->recorder);
    if (target_is_held(sampler->target) && !follow_plan(sampler, error)) {
        pause_run(sampler);
        return false;
    }
    return true;
}

static bool start(Sampler *sampler, G_GNUC_UNUSED void *unused, GError **error)
{
    if (!require_state(sampler, RUN_ATTACHED, error) || !resume_run(sampler, error))
        return false;
    prober_start(sampler->prober);
    uint64_t duration_ns = sampler->options.duration_ns;
    sampler->stop_at_ns = duration_ns ? monotonic_ns() + duration_ns : UINT64_MAX;
    set_state(sampler, RUN_PROFILING);
    emit(sampler, EVENT_PROFILING_STARTED, NULL);
    return true;
}

static void stop_if_profiling(Sampler *sampler, RunState next)
{
    bool profiling = sampler->status.state == RUN_PROFILING;
    if (profiling)
        prober_stop(sampler->prober);
    if (sampler->run)
        pause_run(sampler);
    set_state(sampler, next);
    if (profiling)
        emit(sampler, EVENT_PROFILING_STOPPED, NULL);
}

static bool stop(Sampler *sampler, G_GNUC_UNUSED void *unused, GError **error)
{
    if (!require_state(sampler, RUN_PROFILING, error))
        return false;
    stop_if_profiling(sampler, RUN_ATTACHED);
    return true;
}

static void close_engine(Sampler *sampler)
{
    if (sampler->engine)
        sampler->engine->ops->free(sampler->engine);
    sampler->engine = NULL;
}

static bool detach(Sampler *sampler, G_GNUC_UNUSED void *unused, GError **error)
{
    if (!require_target(sampler, error))
        return false;
    stop_if_profiling(sampler, RUN_DETACHED);
    close_engine(sampler);
    return true;
}

static void note_target_exit(Sampler *sampler)
{
    // The books close before the zombie, which holds the last of its CPU time, is reaped.
    if (sampler->run)
        pause_run(sampler);
    close_engine(sampler);
    int wait_status = target_reap(sampler->target);
    {
        MONITOR_HOLD(&sampler->monitor);
        sampler->status.wait_status = wait_status;
    }
    stop_if_profiling(sampler, RUN_TARGET_GONE);
    emit(sampler, EVENT_TARGET_EXITED, NULL);
}

static void describe_target(Sampler *sampler)
{
    Profile *profile = sampler->profile;
    profile_lock(profile);
    ProfileInfo *info = profile_info(profile);
    info->name = profile_intern(profile, target_name(sampler->target));
    info->command = profile_intern(profile, target_command_line(sampler->target));
    info->engine = profile_intern(profile, sampler->engine->ops->name);
    info->pid = target_pid(sampler->target);
    info->rate_hz = sampler->engine->rate_hz;
    info->has_waiting = sampler->status.waiting;
    profile_unlock(profile);

    MONITOR_HOLD(&sampler->monitor);
    sampler->status.pid = target_pid(sampler->target);
    sampler->status.launched = target_is_held(sampler->target);
    sampler->status.state = RUN_ATTACHED;
}

static bool begin(Sampler *sampler, GError **error)
{
    sampler->prober = prober_new(&(ProberSetup){.pid = sampler->setup.pid,
                                                .children = sampler->options.children,
                                                .launched = target_is_held(sampler->target),
                                                .plan = sampler->options.probes,
                                                .modules = sampler->pipeline->modules,
                                                .probes = profile_probes(sampler->profile),
                                                .collector = sampler->pipeline->collector,
                                                .notice = emit_notice,
                                                .notice_data = sampler});
    if (!sampler->options.paused)
        prober_start(sampler->prober);
    if (!sampler->setup.held_before_exec && !follow_plan(sampler, error))
        return false;
    if (!sampler->options.paused)
        return start(sampler, NULL, error);
    collector_scan(sampler->pipeline->collector, sampler->setup.pid, sampler->options.children);
    return true;
}

// Arming a command's probes takes ptrace, which has room for one tracer at a time.
static bool samples_from_exec(const SamplerOptions *options)
{
    bool traced = options->engine == ENGINE_PTRACE || options->libunwind_only;
    return !options->paused && !(traced && options->probes && options->probes->requests->len);
}

static bool attach(Sampler *sampler, void *target, GError **error)
{
    if (sampler->target) {
        target_free(target);
        return sampler_fail(error, SAMPLER_ERROR_STATE, "already attached to a process");
    }
    sampler->target = target;
    sampler->options.children |= target_is_held(target);
    sampler->setup = (EngineSetup){
        .pid = target_pid(target),
        .held_before_exec = target_is_held(target) && samples_from_exec(&sampler->options),
        .options = &sampler->options,
        .collector = sampler->pipeline->collector,
    };
    sampler->engine = engine_new(&sampler->setup, error);
    if (sampler->engine) {
        describe_target(sampler);
        if (begin(sampler, error))
            return true;
    }
    close_engine(sampler);
    g_clear_pointer(&sampler->prober, prober_free);
    set_state(sampler, RUN_DETACHED);
    g_clear_pointer(&sampler->target, target_free);
    return false;
}

// Profiling is held meanwhile, so that no time from before the change is booked after it.
static bool change_history(Sampler *sampler, void *undo, GError **error)
{
    bool profiling = sampler->run != NULL, changed = true;
    if (profiling) {
        pause_run(sampler);
        prober_catch_up(sampler->prober);
    }
    if (undo) {
        changed = recorder_undo_reset(sampler->pipeline->recorder);
    } else {
        recorder_reset(sampler->pipeline->recorder);
        emit(sampler, EVENT_PROFILE_RESET, NULL);
    }
    if (profiling && !resume_run(sampler, error)) {
        stop_if_profiling(sampler, RUN_ATTACHED);
        return false;
    }
    return changed || sampler_fail(error, SAMPLER_ERROR_STATE, "there is no reset to undo");
}

static bool sample_waiting(Sampler *sampler, G_GNUC_UNUSED void *unused, GError **error)
{
    if (!require_target(sampler, error))
        return false;
    if (sampler->run)
        run_watch_waiting(sampler->run);
    monitor_set(&sampler->monitor, &sampler->status.waiting);
    return true;
}

static bool list_blocked(Sampler *sampler, void *list, G_GNUC_UNUSED GError **error)
{
    if (sampler->run)
        run_list_blocked(sampler->run, list);
    return true;
}

static bool catch_up(Sampler *sampler, G_GNUC_UNUSED void *unused, G_GNUC_UNUSED GError **error)
{
    if (sampler->run) {
        run_catch_up(sampler->run);
        prober_catch_up(sampler->prober);
    }
    return true;
}

static bool let_go(Sampler *sampler, void *then_quit, G_GNUC_UNUSED GError **error)
{
    detach(sampler, NULL, NULL);
    g_clear_pointer(&sampler->target, target_free);
    sampler->quit = then_quit != NULL;
    return true;
}

static void serve_request(Sampler *sampler)
{
    eventfd_t count;
    eventfd_read(sampler->wake_fd, &count);
    HeldLock held = lock_enter(&sampler->monitor.mutex);
    Request *request = sampler->request;
    lock_leave(&held);

    request->succeeded = request->action(sampler, request->argument, request->error);
    monitor_set(&sampler->monitor, &request->done);
}

enum { WAKE_SLOT, EXIT_SLOT, FIXED_SLOTS };

static void wait_for_work(Sampler *sampler, GArray *poll_fds)
{
    int exit_fd = sampler->engine ? target_exit_fd(sampler->target) : -1;
    struct pollfd fixed[FIXED_SLOTS] = {
        [WAKE_SLOT] = {.fd = sampler->wake_fd, .events = POLLIN},
        [EXIT_SLOT] = {.fd = exit_fd, .events = POLLIN},
    };
    g_array_append_vals(g_array_set_size(poll_fds, 0), fixed, FIXED_SLOTS);

    uint64_t due = sampler->engine && exit_fd < 0 ? sampler->exit_check_ns : UINT64_MAX;
    if (sampler->run) {
        uint64_t run_due = run_prepare_wait(sampler->run, poll_fds);
        due = MIN(MIN(due, run_due), sampler->stop_at_ns);
    }
    uint64_t now = monotonic_ns(), wait_ns = due > now ? due - now : 0;
    struct timespec timeout = {(time_t)(wait_ns / NS_PER_SECOND), (long)(wait_ns % NS_PER_SECOND)};
    ppoll((struct pollfd *)poll_fds->data, poll_fds->len, due == UINT64_MAX ? NULL : &timeout,
          NULL);
}

static bool target_is_gone(Sampler *sampler, const struct pollfd *exit_slot)
{
    if (exit_slot->fd >= 0 || !sampler->engine || monotonic_ns() < sampler->exit_check_ns)
        return exit_slot->revents != 0;
    sampler->exit_check_ns = monotonic_ns() + EXIT_CHECK_NS;
    return target_has_exited(sampler->target);
}

static gpointer run_sampler(gpointer data)
{
    Sampler *sampler = data;
    scheduling_ask_for_quick_wakeups();
    g_autoptr(GArray) poll_fds = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    while (!sampler->quit) {
        wait_for_work(sampler, poll_fds);
        const struct pollfd *slots = (const struct pollfd *)poll_fds->data;
        if (target_is_gone(sampler, &slots[EXIT_SLOT]))
            note_target_exit(sampler);
        else if (sampler->run && monotonic_ns() >= sampler->stop_at_ns)
            stop_if_profiling(sampler, RUN_ATTACHED);
        else if (sampler->run)
            run_work(sampler->run);
        if (slots[WAKE_SLOT].revents)
            serve_request(sampler);
    }
    return NULL;
}

// Has the sampler thread do `action`, and waits for it.
static bool ask(Sampler *sampler, Action action, void *argument, GError **error)
{
    Request request = {.action = action, .argument = argument, .error = error};
    MONITOR_HOLD(&sampler->monitor);
    while (sampler->request)
        monitor_wait_until(&sampler->monitor, MONITOR_FOREVER);
    sampler->request = &request;
    eventfd_write(sampler->wake_fd, 1);
    while (!request.done)
        monitor_wait_until(&sampler->monitor, MONITOR_FOREVER);
    sampler->request = NULL;
    monitor_wake(&sampler->monitor);
    return request.succeeded;
}

Sampler *sampler_new(const SamplerOptions *options, Profile *profile)
{
    descriptors_raise_limit();
    Sampler *sampler = g_new0(Sampler, 1);
    sampler->options = *options;
    sampler->profile = profile_ref(profile);
    sampler->pipeline = pipeline_new(&sampler->options, profile, emit_notice, sampler);
    sampler->status = (SamplerStatus){.wait_status = -1, .waiting = options->wall};
    monitor_init(&sampler->monitor);
    sampler->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    sampler->thread = g_thread_new("ptop-sampler", run_sampler, sampler);
    return sampler;
}

void sampler_free(Sampler *sampler)
{
    ask(sampler, let_go, GINT_TO_POINTER(true), NULL);
    g_thread_join(sampler->thread);
    g_clear_pointer(&sampler->prober, prober_free);
    pipeline_free(sampler->pipeline);
    profile_unref(sampler->profile);
    close(sampler->wake_fd);
    monitor_clear(&sampler->monitor);
    g_free(sampler);
}

bool sampler_attach(Sampler *sampler, pid_t pid, GError **error)
{
    Target *target = target_attach(pid, error);
    return target && ask(sampler, attach, target, error);
}

bool sampler_launch(Sampler *sampler, const Launch *launch, GError **error)
{
    // It forks here, so that the command does not inherit the sampler thread's scheduling.
    Target *target = target_launch(launch, error);
    return target && ask(sampler, attach, target, error);
}

bool sampler_start(Sampler *sampler, GError **error)
{
    return ask(sampler, start, NULL, error);
}

bool sampler_stop(Sampler *sampler, GError **error)
{
    return ask(sampler, stop, NULL, error);
}

bool sampler_reset(Sampler *sampler, GError **error)
{
    return ask(sampler, change_history, GINT_TO_POINTER(false), error);
}

bool sampler_undo_reset(Sampler *sampler, GError **error)
{
    return ask(sampler, change_history, GINT_TO_POINTER(true), error);
}

bool sampler_detach(Sampler *sampler, GError **error)
{
    return ask(sampler, detach, NULL, error);
}

void sampler_let_go(Sampler *sampler)
{
    ask(sampler, let_go, GINT_TO_POINTER(false), NULL);
}

bool sampler_sample_waiting(Sampler *sampler, GError **error)
{
    if (!ask(sampler, sample_waiting, NULL, error))
        return false;
    profile_lock(sampler->profile);
    profile_info(sampler->profile)->has_waiting = true;
    profile_unlock(sampler->profile);
    return true;
}

GArray *sampler_list_waits(Sampler *sampler)
{
    g_autoptr(GArray) blocked = g_array_new(FALSE, FALSE, sizeof(BlockedThread));
    ask(sampler, list_blocked, blocked, NULL);
    return blocked_threads_describe(blocked);
}

SamplerStatus sampler_status(Sampler *sampler)
{
    HeldLock held = lock_enter(&sampler->monitor.mutex);
    SamplerStatus status = sampler->status;
    lock_leave(&held);
    if (status.state != RUN_TARGET_GONE)
        status.threads = collector_thread_count(sampler->pipeline->collector);
    status.own_cpu_ns =
        clock_ns(CLOCK_PROCESS_CPUTIME_ID) + recorder_helper_cpu_ns(sampler->pipeline->recorder);
    return status;
}

Profile *sampler_snapshot(Sampler *sampler, bool then_restart, uint64_t timeout_ns,
                          ProgressFunc progress, void *data)
{
    ask(sampler, catch_up, NULL, NULL);
    return recorder_snapshot(sampler->pipeline->recorder, then_restart, timeout_ns, progress, data);
}

Prober *sampler_prober(Sampler *sampler)
{
    return sampler->prober;
}

ModuleSet *sampler_modules(Sampler *sampler)
{
    return sampler->pipeline->modules;
}
