#include "sampler/process.h"
#include "symbols/lines.h"
#include "tui/commands.h"
#include "tui/option_table.h"
#include "tui/signals.h"
#include "tui/text.h"

#include <locale.h>
#include <stdio.h>
#include <unistd.h>

// With a screen, several matches are left for the process picker.
static bool find_named_process(Options *options, bool has_screen, GError **error)
{
    g_autoptr(GArray) matches = process_list_named(options->name);
    if (matches->len == 0)
        return sampler_fail(error, SAMPLER_ERROR_FAILED, "no process is named '%s'", options->name);
    if (matches->len == 1)
        options->pid = g_array_index(matches, pid_t, 0);
    if (matches->len == 1 || has_screen)
        return true;
    g_autoptr(GString) pids = g_string_new(NULL);
    for (guint i = 0; i < MIN(matches->len, 10); i++)
        g_string_append_printf(pids, " %d", g_array_index(matches, pid_t, i));
    return sampler_fail(error, SAMPLER_ERROR_FAILED,
                        "%u processes are named '%s'; choose one with -p:%s", matches->len,
                        options->name, pids->str);
}

static int run_command(Options *options, GError **error)
{
    static int (*const commands[])(const Options *, GError **) = {
        [COMMAND_WATCH] = command_watch,   [COMMAND_RECORD] = command_record,
        [COMMAND_VIEW] = command_view,     [COMMAND_REPORT] = command_report,
        [COMMAND_DIFF] = command_diff,     [COMMAND_STACKS] = command_stacks,
        [COMMAND_DOCTOR] = command_doctor,
    };
    if (options->help) {
        print_help(options->command);
        return EXIT_SUCCESS;
    }
    if (options->version) {
        puts("ptop " PTOP_VERSION);
        return EXIT_SUCCESS;
    }
    if (!options_read_files(options) && access("/proc/self/maps", F_OK) != 0) {
        g_set_error(error, SAMPLER_ERROR, SAMPLER_ERROR_FAILED,
                    "/proc is not mounted; run `mount -t proc proc /proc`");
        return EXIT_FAILURE;
    }
    bool watches = options->command == COMMAND_WATCH;
    bool has_screen = watches && isatty(STDOUT_FILENO);
    if (options->name && !find_named_process(options, has_screen, error))
        return EXIT_FAILURE;
    return commands[watches && !has_screen ? COMMAND_RECORD : options->command](options, error);
}

int main(int argc, char **argv)
{
    line_resolver_serve_if_child(argc, argv);
    // Only characters follow the locale: numbers are the same everywhere, for scripts' sake.
    setlocale(LC_CTYPE, "");
    signals_make_write_errors_harmless();

    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(argc, argv, &error);
    int status = options ? run_command(options, &error) : EXIT_USAGE;
    if (!error)
        return status;
    print_notice(error->message);
    return error->domain == G_OPTION_ERROR ? EXIT_USAGE : status;
}
