#include "sampler/capture.h"
#include "tui/commands.h"
#include "tui/files/files.h"
#include "tui/reports/report.h"
#include "tui/session.h"
#include "tui/signals.h"
#include "tui/text.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define LINES_TIMEOUT_NS (60 * NS_PER_SECOND)

typedef struct {
    const Options *options;
    Session *session;
    int signal_fd;
    unsigned stops_asked; // by a signal, and not yet seen as events
    bool ended, interrupted, shows_progress, lost_a_snapshot;
    uint64_t roll_due_ns;
    GPtrArray *rolled; // the paths of the rolling snapshots that are kept
} Recording;

G_GNUC_PRINTF(1, 2) static void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_notice(message);
}

static bool prints_report(const Options *options)
{
    return options->command == COMMAND_WATCH;
}

static bool writes_to_stdout(const Options *options)
{
    return options->output ? g_str_equal(options->output, "-") : prints_report(options);
}

static bool begin(Recording *recording, GError **error)
{
    const Options *options = recording->options;
    if (options->pid)
        return session_attach(recording->session, options->pid, error);
    // The command's output would spoil anything on standard output that a program is to read.
    bool for_people = prints_report(options) && options->format == FORMAT_TEXT;
    int output = writes_to_stdout(options) && !for_people ? STDERR_FILENO : -1;
    Launch launch = {.argv = options->arguments, .streams = {-1, output, -1}, .terminal = -1};
    return session_launch(recording->session, &launch, error);
}

static void take_events(Recording *recording)
{
    for (Event event; session_next_event(recording->session, &event);) {
        if (event.kind == EVENT_NOTICE)
            print_notice(event.text);
        else if (event.kind == EVENT_PROFILING_STOPPED && recording->stops_asked > 0)
            recording->stops_asked--;
        else if (event.kind == EVENT_PROFILING_STOPPED || event.kind == EVENT_TARGET_EXITED)
            recording->ended = true;
    }
}

static void toggle(Recording *recording)
{
    g_autoptr(GError) error = NULL;
    Sampler *sampler = session_sampler(recording->session);
    if (sampler_stop(sampler, NULL))
        recording->stops_asked++;
    else if (!sampler_start(sampler, &error))
        print_notice(error->message);
}

static bool asks_to_end(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

static void take_signal(Recording *recording, int signal)
{
    // Standard output can take only one profile, so an extra one gets the default name.
    const Options *options = recording->options;
    bool has_own_name = options->output && !writes_to_stdout(options) && !prints_report(options);
    if (signal == SIGUSR1)
        toggle(recording);
    else if (signal == SIGUSR2)
        session_save_in_background(recording->session, has_own_name ? NULL : DEFAULT_SNAPSHOT_NAME);
    else if (signal == SIGTSTP)
        recording->stops_asked += session_suspend(recording->session, getpid());
    else if (asks_to_end(signal))
        recording->ended = recording->interrupted = true;
}

static void keep_rolled(Recording *recording, char *path)
{
    if (!recording->options->keep) {
        g_free(path);
        return;
    }
    g_ptr_array_add(recording->rolled, path);
    if (recording->rolled->len > recording->options->keep) {
        unlink(recording->rolled->pdata[0]);
        g_ptr_array_remove_index(recording->rolled, 0);
    }
}

// A snapshot that cannot go where it should is kept for `ptop view`.
static char *write_or_rescue(Recording *recording, Profile *snapshot, GError **error)
{
    g_autoptr(GError) cause = NULL;
    char *path = session_write_snapshot(recording->session, snapshot, NULL, &cause);
    if (!path)
        g_set_error(error, cause->domain, cause->code, "%s%s", cause->message,
                    files_save_last(snapshot, NULL) ? "; `ptop view` opens the profile" : "");
    return path;
}

static void roll(Recording *recording)
{
    uint64_t every_ns = recording->options->every_ns;
    recording->roll_due_ns = MAX(recording->roll_due_ns + every_ns, monotonic_ns() + every_ns / 2);
    g_autoptr(Profile) snapshot =
        sampler_snapshot(session_sampler(recording->session), true, every_ns / 2, NULL, NULL);
    if (profile_info(snapshot)->wall_ns == 0)
        return;
    g_autoptr(GError) error = NULL;
    char *path = write_or_rescue(recording, snapshot, &error);
    if (path)
        keep_rolled(recording, path);
    else
        print_notice(error->message);
    recording->lost_a_snapshot |= !path;
}

static void wait_for_end(Recording *recording)
{
    uint64_t every_ns = recording->options->every_ns;
    recording->roll_due_ns = monotonic_ns() + every_ns;
    struct pollfd sources[] = {{.fd = recording->signal_fd, .events = POLLIN},
                               {.fd = session_event_fd(recording->session), .events = POLLIN}};
    while (!recording->ended) {
        uint64_t now = monotonic_ns();
        uint64_t wait_ms = (MAX(recording->roll_due_ns, now) - now) / NS_PER_MS + 1;
        poll(sources, G_N_ELEMENTS(sources), every_ns ? (int)MIN(wait_ms, INT32_MAX) : -1);
        for (int signal; !recording->ended && (signal = signals_next(recording->signal_fd));)
            take_signal(recording, signal);
        take_events(recording);
        if (every_ns && !recording->ended && monotonic_ns() >= recording->roll_due_ns)
            roll(recording);
    }
}

// Another Ctrl-C gives up on the remaining lines, and keeps the profile.
static bool show_progress(void *data, size_t done, size_t all)
{
    Recording *recording = data;
    recording->shows_progress = isatty(STDERR_FILENO);
    if (recording->shows_progress)
        fprintf(stderr, "\rptop: reading source lines: %3.0f%%", percent_of(done, all));
    return signals_next(recording->signal_fd) != SIGINT;
}

static Profile *last_snapshot(Recording *recording)
{
    session_finish_saves(recording->session);
    Profile *snapshot = sampler_snapshot(session_sampler(recording->session), false,
                                         LINES_TIMEOUT_NS, show_progress, recording);
    if (recording->shows_progress)
        fprintf(stderr, "\r%40s\r", "");
    take_events(recording);
    return snapshot;
}

static void count_samples(void *samples, const Fact *fact)
{
    *(uint64_t *)samples += fact->counts_in & TIME_CPU ? fact->tally.samples : 0;
}

static bool save(Recording *recording, Profile *snapshot, GError **error)
{
    char *path = write_or_rescue(recording, snapshot, error);
    if (!path)
        return false;
    uint64_t samples = 0;
    profile_foreach_fact(snapshot, count_samples, &samples);
    const ProfileInfo *info = profile_info(snapshot);
    if (isatty(STDERR_FILENO))
        say("saved %s: %s samples in %s, %.1f%% complete, %s lost", path,
            format_count(samples).text, format_duration(info->wall_ns).text,
            samples ? percent_of(info->complete, samples) : 100, format_count(info->lost).text);
    keep_rolled(recording, path);
    return true;
}

static int command_status(int wait_status)
{
    if (wait_status < 0)
        return EXIT_SUCCESS;
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

static int record(Recording *recording, GError **error)
{
    const Options *options = recording->options;
    if (!begin(recording, error))
        return EXIT_FAILURE;
    if (options->pid && !options->sampler.duration_ns && isatty(STDERR_FILENO))
        say("%s process %d; Ctrl-C ends it",
            options->sampler.paused ? "SIGUSR1 starts recording" : "recording", options->pid);
    wait_for_end(recording);

    Sampler *sampler = session_sampler(recording->session);
    int status =
        recording->interrupted ? EXIT_SUCCESS : command_status(sampler_status(sampler).wait_status);
    sampler_let_go(sampler);
    g_autoptr(Profile) snapshot = last_snapshot(recording);
    bool done = prints_report(options) ? report_profile(snapshot, options, error)
                                       : save(recording, snapshot, error);
    return done && !recording->lost_a_snapshot ? status : EXIT_FAILURE;
}

int command_record(const Options *options, GError **error)
{
    if (!options->pid && !options->arguments[0]) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED,
                    "the process list needs a terminal; give -p PID, --name NAME or -- COMMAND");
        return EXIT_USAGE;
    }
    if ((options->output || !prints_report(options)) &&
        !files_check_writable(options->output, error))
        return EXIT_FAILURE;
    int signal_fd = signals_open();
    g_autoptr(GPtrArray) rolled = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Session) session = session_new(options, false, error);
    Recording recording = {
        .options = options, .session = session, .signal_fd = signal_fd, .rolled = rolled};
    int status = session ? record(&recording, error) : EXIT_FAILURE;
    close(signal_fd);
    return status;
}
