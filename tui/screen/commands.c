// The two commands that open the screen.
#include "tui/commands.h"

#include "tui/files/files.h"
#include "tui/reports/comparison.h"
#include "tui/screen/loop.h"
#include "tui/signals.h"
#include "tui/text.h"

#include <stdlib.h>

static bool load_baseline(const Options *options, Profile **baseline, GError **error)
{
    if (!options->baseline)
        return true;
    *baseline = files_load((char *[]){options->baseline, NULL}, options->sample_type, error);
    return *baseline != NULL;
}

// Takes the profile over, if there is one.
static bool compare_with(Screen *screen, Profile **baseline, GError **error)
{
    if (!*baseline)
        return true;
    if (!comparison_check(profile_info(*baseline), &lens_summary(screen->lens)->info, error))
        return false;
    g_autofree char *name = g_path_get_basename(screen->options->baseline);
    lens_set_baseline(screen->lens, baseline_new(g_steal_pointer(baseline), name, 0, 0));
    return true;
}

static bool open_target(Screen *screen, GError **error)
{
    const Options *options = screen->options;
    if (options->arguments[0])
        return screen_launch(screen, error);
    if (options->pid)
        return screen_attach(screen, options->pid, error);
    if (options->baseline) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED,
                    "--baseline needs one target: add -p PID or a command");
        return false;
    }
    screen_toggle_overlay(screen, &picker_view);
    return true;
}

static void note_weight(void *has_weight, const Fact *fact)
{
    *(bool *)has_weight |= fact->tally.weight > 0;
}

// An empty profile would only push out one that may be wanted.
static bool keep_profile(Profile *profile, GError **error)
{
    bool has_weight = false;
    profile_foreach_fact(profile, note_weight, &has_weight);
    return !has_weight || files_save_last(profile, error);
}

// Those that came too late for the screen.
static void print_missed_notices(Screen *screen)
{
    screen->frozen = true;
    screen_refresh(screen);
    for (guint i = 0; i < screen->messages.log->len; i++) {
        const Message *message = screen->messages.log->pdata[i];
        if (message->kind == MESSAGE_NOTICE && !message->drawn)
            print_notice(message->text);
    }
}

static bool watch(Screen *screen, Console *console, int signal_fd, GError **error)
{
    g_autoptr(Profile) baseline = NULL;
    if (!load_baseline(screen->options, &baseline, error) || !open_target(screen, error) ||
        !compare_with(screen, &baseline, error))
        return false;
    screen_run(screen, console, signal_fd);
    console_leave(console);
    if (screen->lens)
        sampler_stop(session_sampler(screen->session), NULL);
    g_autoptr(Profile) last = screen_last_profile(screen);
    bool kept = !last || keep_profile(last, error);
    session_finish_saves(screen->session);
    print_missed_notices(screen);
    return kept;
}

int command_watch(const Options *options, GError **error)
{
    g_autoptr(Console) console = console_open(options->ascii, error);
    if (!console)
        return EXIT_FAILURE;
    int signal_fd = signals_open();
    Session *session = session_new(options, true, error);
    if (!session)
        return EXIT_FAILURE;
    g_autoptr(Screen) screen = screen_new(options, session, console_theme(console));
    bool succeeded = watch(screen, console, signal_fd, error);
    // A started command gets its SIGTERM before its terminal goes with the screen.
    session_free(session);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_view(const Options *options, GError **error)
{
    g_autoptr(Console) console = console_open(options->ascii, error);
    g_autoptr(Profile) baseline = NULL;
    if (!console || !load_baseline(options, &baseline, error))
        return EXIT_FAILURE;
    g_autoptr(Profile) profile = options->arguments[0]
                                     ? files_load(options->arguments, options->sample_type, error)
                                     : files_load_last(error);
    g_autoptr(Screen) screen = screen_new(options, NULL, console_theme(console));
    if (!profile || !screen_show_profile(screen, profile, error) ||
        !compare_with(screen, &baseline, error))
        return EXIT_FAILURE;
    screen_run(screen, console, signals_open());
    console_leave(console);
    // A profile that came down a pipe exists nowhere else.
    bool piped = g_strv_contains((const char *const *)options->arguments, "-");
    return !piped || keep_profile(profile, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}
