#include "tui/notifier.h"

#include "sampler/descriptors.h"
#include "sampler/invoking_user.h"
#include "tui/signals.h"
#include "tui/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HOOK_SECONDS = 60, HOOK_SECONDS_AT_EXIT = 10, HOOK_CHECK_US = 5000 };

struct Notifier {
    const Options *options;
    void (*notice)(void *data, const char *message);
    void *notice_data;
    int events_fd;
    Worker *logger, *hook_runner; // NULL when not asked for
    bool log_failed;
    _Atomic gint64 exit_deadline;
};

typedef struct {
    EventKind kind;
    pid_t pid;
    gint64 unix_us;
    char file[]; // "" if there is none
} Notification;

const char *event_name(EventKind kind)
{
    static const char *const names[] = {
        [EVENT_PROFILING_STARTED] = "profiling-started",
        [EVENT_PROFILING_STOPPED] = "profiling-stopped",
        [EVENT_PROFILE_RESET] = "profile-reset",
        [EVENT_SNAPSHOT_SAVED] = "snapshot-saved",
        [EVENT_TARGET_EXITED] = "target-exited",
        [EVENT_NOTICE] = "notice",
    };
    return names[kind];
}

G_GNUC_PRINTF(2, 3) static void tell(Notifier *notifier, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    notifier->notice(notifier->notice_data, message);
}

static char *json_line(const Notification *notification)
{
    g_autofree char *file = g_utf8_make_valid(notification->file, -1);
    json_t *object = json_pack(
        "{s:s, s:i, s:f, s:s*}", "event", event_name(notification->kind), "pid", notification->pid,
        "time", (double)notification->unix_us / G_USEC_PER_SEC, "file", *file ? file : NULL);
    g_autofree char *text = json_dumps(object, JSON_COMPACT | JSON_REAL_PRECISION(16));
    json_decref(object);
    return g_strconcat(text, "\n", NULL);
}

static void log_notification(void *data, void *job)
{
    Notifier *notifier = data;
    g_autofree Notification *notification = job;
    g_autofree char *line = json_line(notification);
    errno = ENOSPC; // stands for a short write
    bool failed = write(notifier->events_fd, line, strlen(line)) != (ssize_t)strlen(line);
    if (failed && !notifier->log_failed)
        tell(notifier, "events are being dropped from %s: %s", notifier->options->events,
             errno == EAGAIN ? "nobody reads it" : g_strerror(errno));
    notifier->log_failed = failed;
}

static void prepare_hook(gpointer user)
{
    // In a group of its own, the hook outlives a Ctrl-C, and can be killed with all that it starts.
    setsid();
    signals_unblock_all();
    descriptors_restore_limit();
    if (!invoking_user_become(user))
        _exit(EXIT_FAILURE);
}

// The hook's output must stay off the screen, and out of a profile or report on standard output.
static GPid start_hook(const Options *options, const Notification *notification, GError **error)
{
    g_autofree char *pid_text = g_strdup_printf("%d", notification->pid);
    g_auto(GStrv) environment = invoking_user_environ(g_get_environ());
    environment = g_environ_setenv(environment, "PTOP_EVENT", event_name(notification->kind), TRUE);
    environment = g_environ_setenv(environment, "PTOP_PID", pid_text, TRUE);
    environment = g_environ_setenv(environment, "PTOP_FILE", notification->file, TRUE);

    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD;
    int output = -1;
    if (options->command == COMMAND_WATCH && isatty(STDOUT_FILENO))
        flags |= G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    else if (options->command == COMMAND_WATCH || g_strcmp0(options->output, "-") == 0)
        output = STDERR_FILENO;
    char *argv[] = {"/bin/sh", "-c", options->notify, NULL};
    GPid pid = 0;
    g_spawn_async_with_fds(NULL, argv, environment, flags, prepare_hook, (gpointer)invoking_user(),
                           &pid, -1, output, -1, error);
    return pid;
}

static bool await_hook(Notifier *notifier, GPid pid, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + HOOK_SECONDS * G_USEC_PER_SEC;
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (g_get_monotonic_time() > MIN(deadline, notifier->exit_deadline)) {
            kill(-pid, SIGKILL);
            waitpid(pid, NULL, 0);
            return sampler_fail(error, SAMPLER_ERROR_FAILED, "it took too long, and was killed");
        }
        g_usleep(HOOK_CHECK_US);
    }
    if (WIFSIGNALED(status))
        return sampler_fail(error, SAMPLER_ERROR_FAILED, "%s", g_strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == 0 ||
           sampler_fail(error, SAMPLER_ERROR_FAILED, "exit status %d", WEXITSTATUS(status));
}

static void run_hook(void *data, void *job)
{
    Notifier *notifier = data;
    g_autofree Notification *notification = job;
    const char *name = event_name(notification->kind);
    if (g_get_monotonic_time() > notifier->exit_deadline) {
        tell(notifier, "the --notify command was not run for %s: there was no time left", name);
        return;
    }
    g_autoptr(GError) error = NULL;
    GPid pid = start_hook(notifier->options, notification, &error);
    if (!pid || !await_hook(notifier, pid, &error))
        tell(notifier, "the --notify command failed on %s: %s", name, error->message);
}

static int open_events(Notifier *notifier, const char *path)
{
    if (g_str_equal(path, "-"))
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    int flags = O_APPEND | O_NONBLOCK | O_CLOEXEC;
    int fd = open(path, flags | O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd >= 0)
        invoking_user_give(fd);
    else if (errno == EEXIST)
        fd = open(path, flags | O_WRONLY);
    if (fd >= 0 || errno != ENXIO)
        return fd;
    tell(notifier, "nobody reads %s yet; events wait in it while ptop runs", path);
    return open(path, flags | O_RDWR);
}

Notifier *notifier_new(const Options *options, void (*notice)(void *data, const char *message),
                       void *data, GError **error)
{
    g_autoptr(Notifier) notifier = g_new0(Notifier, 1);
    notifier->options = options;
    notifier->notice = notice;
    notifier->notice_data = data;
    notifier->exit_deadline = G_MAXINT64;
    if (options->events) {
        notifier->events_fd = open_events(notifier, options->events);
        if (notifier->events_fd < 0) {
            g_set_error(error, SAMPLER_ERROR, SAMPLER_ERROR_FAILED, "cannot write events to %s: %s",
                        options->events, g_strerror(errno));
            return NULL;
        }
        notifier->logger = worker_new("ptop-events", log_notification, notifier);
    }
    if (options->notify)
        notifier->hook_runner = worker_new("ptop-notify", run_hook, notifier);
    return g_steal_pointer(&notifier);
}

void notifier_free(Notifier *notifier)
{
    notifier->exit_deadline = g_get_monotonic_time() + HOOK_SECONDS_AT_EXIT * G_USEC_PER_SEC;
    if (notifier->logger) {
        worker_free(notifier->logger);
        close(notifier->events_fd);
    }
    g_clear_pointer(&notifier->hook_runner, worker_free);
    g_free(notifier);
}

static void queue(Notifier *notifier, Worker *worker, const Event *event)
{
    size_t file_size = event->text ? strlen(event->text) + 1 : 1;
    Notification *notification = g_malloc(sizeof *notification + file_size);
    *notification = (Notification){event->kind, event->pid, g_get_real_time()};
    g_strlcpy(notification->file, event->text ? event->text : "", file_size);
    if (worker_push(worker, notification))
        return;
    g_free(notification);
    tell(notifier, "%s was dropped: too many notifications are waiting", event_name(event->kind));
}

void notifier_send(Notifier *notifier, const Event *event)
{
    if (event->kind == EVENT_NOTICE)
        return;
    if (notifier->logger)
        queue(notifier, notifier->logger, event);
    if (notifier->hook_runner)
        queue(notifier, notifier->hook_runner, event);
}
