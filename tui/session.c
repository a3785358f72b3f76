#include "tui/session.h"

#include "sampler/monitor.h"
#include "sampler/process.h"
#include "tui/files/files.h"
#include "tui/notifier.h"
#include "tui/signals.h"
#include "tui/text.h"
#include "tui/worker.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define LINES_TIMEOUT_NS (20 * NS_PER_SECOND)

struct Session {
    const Options *options;
    SamplerOptions sampler_options;
    Notifier *notifier;
    Sampler *sampler;
    Profile *profile;
    Worker *saver; // NULL until it is needed

    Monitor monitor;
    GArray *events; // of Event, each with its own text
    int event_fd;
    char *last_text;
};

static void take_event(void *data, const Event *event)
{
    Session *session = data;
    if (event->kind != EVENT_NOTICE)
        notifier_send(session->notifier, event);
    Event copy = {event->kind, event->pid, g_strdup(event->text)};
    MONITOR_HOLD(&session->monitor);
    g_array_append_val(session->events, copy);
    eventfd_write(session->event_fd, 1);
}

static void take_notice(void *session, const char *message)
{
    take_event(session, &(Event){.kind = EVENT_NOTICE, .text = message});
}

int session_event_fd(Session *session)
{
    return session->event_fd;
}

bool session_next_event(Session *session, Event *event)
{
    MONITOR_HOLD(&session->monitor);
    eventfd_t one;
    if (eventfd_read(session->event_fd, &one) != 0)
        return false;
    *event = g_array_index(session->events, Event, 0);
    g_array_remove_index(session->events, 0);
    g_free(session->last_text);
    session->last_text = (char *)event->text;
    return true;
}

Session *session_new(const Options *options, bool live_names, GError **error)
{
    g_autoptr(Session) session = g_new0(Session, 1);
    session->options = options;
    session->sampler_options = options->sampler;
    session->sampler_options.live_names = live_names;
    session->sampler_options.listener = take_event;
    session->sampler_options.listener_data = session;
    monitor_init(&session->monitor);
    session->events = g_array_new(FALSE, FALSE, sizeof(Event));
    session->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
    session->notifier = notifier_new(options, take_notice, session, error);
    return session->notifier ? g_steal_pointer(&session) : NULL;
}

static void drop_target(Session *session)
{
    g_clear_pointer(&session->saver, worker_free);
    g_clear_pointer(&session->sampler, sampler_free);
    g_clear_pointer(&session->profile, profile_unref);
}

void session_free(Session *session)
{
    drop_target(session);
    g_clear_pointer(&session->notifier, notifier_free);
    for (Event event; session_next_event(session, &event);) {
        if (event.kind == EVENT_NOTICE)
            print_notice(event.text);
    }
    g_array_unref(session->events);
    g_free(session->last_text);
    close(session->event_fd);
    monitor_clear(&session->monitor);
    g_free(session);
}

static bool begin_target(Session *session, pid_t pid, const Launch *launch, GError **error)
{
    // The earlier target goes first: its stop must be told before the new one's start.
    if (session->sampler)
        sampler_let_go(session->sampler);
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Sampler) sampler = sampler_new(&session->sampler_options, profile);
    if (!(launch ? sampler_launch(sampler, launch, error) : sampler_attach(sampler, pid, error)))
        return false;
    drop_target(session);
    session->sampler = g_steal_pointer(&sampler);
    session->profile = g_steal_pointer(&profile);
    return true;
}

bool session_attach(Session *session, pid_t pid, GError **error)
{
    return process_check_access(pid, error) && begin_target(session, pid, NULL, error);
}

bool session_launch(Session *session, const Launch *launch, GError **error)
{
    return begin_target(session, 0, launch, error);
}

Sampler *session_sampler(Session *session)
{
    return session->sampler;
}

Profile *session_profile(Session *session)
{
    return session->profile;
}

static bool require_sampler(const Session *session, GError **error)
{
    return session->sampler ||
           sampler_fail(error, SAMPLER_ERROR_STATE, "not attached to a process");
}

bool session_toggle(Session *session, GError **error)
{
    if (!require_sampler(session, error))
        return false;
    if (sampler_status(session->sampler).state == RUN_PROFILING)
        return sampler_stop(session->sampler, error);
    return sampler_start(session->sampler, error);
}

bool session_suspend(Session *session, pid_t whom)
{
    bool profiling = session->sampler && sampler_stop(session->sampler, NULL);
    signals_stop_job(whom);
    if (profiling)
        sampler_start(session->sampler, NULL);
    return profiling;
}

char *session_write_snapshot(Session *session, Profile *snapshot, const char *path, GError **error)
{
    path = path ? path : session->options->output;
    char *written = files_save(snapshot, path && *path ? path : NULL, error);
    if (written)
        take_event(session, &(Event){EVENT_SNAPSHOT_SAVED, profile_info(snapshot)->pid, written});
    return written;
}

bool session_save(Session *session, const char *path, GError **error)
{
    if (!require_sampler(session, error))
        return false;
    g_autoptr(Profile) snapshot =
        sampler_snapshot(session->sampler, false, LINES_TIMEOUT_NS, NULL, NULL);
    g_autofree char *written = session_write_snapshot(session, snapshot, path, error);
    return written != NULL;
}

static void save_job(void *session, void *job)
{
    g_autofree char *path = job;
    g_autoptr(GError) error = NULL;
    if (!session_save(session, path, &error))
        take_notice(session, error->message);
}

void session_save_in_background(Session *session, const char *path)
{
    if (!session->saver)
        session->saver = worker_new("ptop-saver", save_job, session);
    path = path ? path : session->options->output;
    char *job = g_strdup(path ? path : DEFAULT_SNAPSHOT_NAME);
    if (!worker_push(session->saver, job))
        g_free(job);
}

void session_finish_saves(Session *session)
{
    g_clear_pointer(&session->saver, worker_free);
}
