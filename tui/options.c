#include "tui/options.h"

#include "sampler/probes/request.h"
#include "tui/option_table.h"

#include <getopt.h>
#include <math.h>
#include <string.h>

#define usage_error(error, ...)                                                                    \
    (g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, __VA_ARGS__), false)

// getopt_long() returns this plus the option's index for one without a letter.
enum { LONG_OPTION_BASE = 256, NOT_AN_OPTION = 1 };

static char **append_string(char **list, const char *text)
{
    guint length = g_strv_length(list);
    list = g_renew(char *, list, length + 2);
    list[length] = g_strdup(text);
    list[length + 1] = NULL;
    return list;
}

static bool parse_number(const OptionSpec *option, const char *text, double *number, GError **error)
{
    const char *unit = option->kind == VALUE_SECONDS   ? "s"
                       : option->kind == VALUE_PERCENT ? "%"
                                                       : "";
    char *rest = NULL;
    *number = g_ascii_strtod(text, &rest);
    bool in_range = *number >= option->least && *number <= option->most;
    bool whole = option->kind == VALUE_NUMBER;
    if (rest != text && (!*rest || g_str_equal(rest, unit)) && in_range &&
        (!whole || *number == (double)(uint64_t)*number))
        return true;
    return usage_error(error, "--%s takes a %snumber from %g to %.0f, not '%s'", option->name,
                       whole ? "whole " : "", option->least, option->most, text);
}

static bool parse_choice(const OptionSpec *option, const char *text, unsigned *choice,
                         GError **error)
{
    g_auto(GStrv) choices = g_strsplit(option->value, "|", -1);
    for (*choice = 0; choices[*choice]; ++*choice) {
        if (g_str_equal(choices[*choice], text))
            return true;
    }
    return usage_error(error, "--%s takes %s, not '%s'", option->name, option->value, text);
}

static bool set_number(const OptionSpec *option, void *field, const char *text, GError **error)
{
    double number = 0;
    if (!parse_number(option, text, &number, error))
        return false;
    if (option->kind == VALUE_NUMBER)
        *(uint32_t *)field = (uint32_t)number;
    else if (option->kind == VALUE_SECONDS)
        *(uint64_t *)field = (uint64_t)llround(number * 1e9);
    else if (option->kind == VALUE_MEGABYTES)
        *(size_t *)field = (size_t)(number * (1 << 20));
    else
        *(double *)field = number;
    return true;
}

static bool set_option(Options *options, const OptionSpec *option, char *text, GError **error)
{
    if (!(option->commands & 1U << options->command)) {
        const char *name = command_specs[options->command].name;
        return usage_error(error, "--%s does not apply here; see `ptop %s%s--help`", option->name,
                           name, *name ? " " : "");
    }
    void *field = (char *)options + option->offset;
    options->format_given |= field == &options->format;
    switch (option->kind) {
    case VALUE_FLAG:
        *(bool *)field = true;
        return true;
    case VALUE_TEXT:
        *(char **)field = text;
        return *text || usage_error(error, "--%s needs a value: %s", option->name, option->value);
    case VALUE_LIST:
        *(char ***)field = append_string(*(char ***)field, text);
        return true;
    case VALUE_CHOICE:
        return parse_choice(option, text, field, error);
    case VALUE_PROBE:
        return probe_plan_add_option(options->sampler.probes, option->name, text, error);
    default:
        return set_number(option, field, text, error);
    }
}

static int option_code(size_t index)
{
    return option_specs[index].letter ? option_specs[index].letter : LONG_OPTION_BASE + (int)index;
}

static const OptionSpec *find_option(int code)
{
    for (size_t i = 0; i < option_count; i++) {
        if (option_code(i) == code)
            return &option_specs[i];
    }
    return NULL;
}

bool options_read_files(const Options *options)
{
    Command command = options->command;
    return command == COMMAND_VIEW || command == COMMAND_REPORT || command == COMMAND_DIFF;
}

static bool take_operand(Options *options, const char *text, GError **error)
{
    if (options_read_files(options)) {
        options->arguments = append_string(options->arguments, text);
        return true;
    }
    if (strspn(text, "0123456789") == strlen(text))
        return usage_error(error, "to attach to process %s, write `-p %s`", text, text);
    if (g_str_has_suffix(text, ".pprof"))
        return usage_error(error, "to open a snapshot, write `ptop view %s`", text);
    return usage_error(error, "unexpected '%s'; a command to start goes after `--`", text);
}

static bool reject_option(int code, const char *word, GError **error)
{
    const OptionSpec *option = find_option(optopt);
    if (option && code == ':')
        return usage_error(error, "--%s needs a value: %s", option->name, option->value);
    if (option)
        return usage_error(error, "--%s takes no value", option->name);
    if (optopt)
        return usage_error(error, "unknown option '-%c'; see `ptop --help`", optopt);
    return usage_error(error, "unknown option '%s'; see `ptop --help`", word);
}

static bool parse_words(Options *options, int argc, char **argv, GError **error)
{
    g_autofree struct option *long_options = g_new0(struct option, option_count + 1);
    g_autoptr(GString) letters = g_string_new("-:");
    for (size_t i = 0; i < option_count; i++) {
        const OptionSpec *option = &option_specs[i];
        long_options[i] = (struct option){
            option->name, option->value ? required_argument : no_argument, NULL, option_code(i)};
        if (option->letter)
            g_string_append_printf(letters, "%c%s", option->letter, option->value ? ":" : "");
    }
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters->str, long_options, NULL)) != -1;) {
        const OptionSpec *option = find_option(code);
        bool taken = code == NOT_AN_OPTION ? take_operand(options, optarg, error)
                     : option              ? set_option(options, option, optarg, error)
                                           : reject_option(code, argv[optind - 1], error);
        if (!taken)
            return false;
    }
    for (int i = optind; i < argc; i++)
        options->arguments = append_string(options->arguments, argv[i]);
    return true;
}

static bool check_target(const Options *options, GError **error)
{
    Command command = options->command;
    bool starts = options->arguments[0] && !options_read_files(options);
    int targets = (options->pid != 0) + (options->name != NULL) + starts;
    if (targets > 1)
        return usage_error(error, "give only one of -p PID, --name NAME and -- COMMAND");
    if (starts && command != COMMAND_WATCH && command != COMMAND_RECORD)
        return usage_error(error, "`ptop %s` starts no command", command_specs[command].name);
    if (targets == 0 && command == COMMAND_RECORD)
        return usage_error(error, "record what? Give -p PID, --name NAME or -- COMMAND");
    if (targets == 0 && command == COMMAND_STACKS)
        return usage_error(error, "whose stacks? Give -p PID or --name NAME");
    return true;
}

static bool check_combination(const Options *options, GError **error)
{
    if (options->keep && !options->every_ns)
        return usage_error(error, "--keep needs --every");
    if (options->every_ns && options->output && !strstr(options->output, "%t"))
        return usage_error(error, "with --every, the -o name needs %%t, or each snapshot would "
                                  "replace the last");
    if (options->sampler.libunwind_only && options->sampler.engine == ENGINE_PERF)
        return usage_error(error, "--unwinder libunwind needs the ptrace engine");
    if (options->filter.to_ns && options->filter.to_ns <= options->filter.from_ns)
        return usage_error(error, "--to must be later than --from");
    for (char **map = options->source_maps; *map; map++) {
        if (!strchr(*map, '='))
            return usage_error(error, "--source-map takes FROM=TO, not '%s'", *map);
    }
    return check_target(options, error);
}

static Command find_command(const char *word)
{
    for (Command command = 0; word && command < command_count; command++) {
        if (*word && g_str_equal(command_specs[command].name, word))
            return command;
    }
    return COMMAND_WATCH;
}

Options *options_parse(int argc, char **argv, GError **error)
{
    g_autoptr(Options) options = g_new(Options, 1);
    *options = (Options){
        .command = find_command(argc > 1 ? argv[1] : NULL),
        .arguments = g_new0(char *, 1),
        .sampler = {.rate_hz = 997,
                    .max_depth = 32768,
                    .memory_cap = 256 << 20,
                    .debug_dirs = g_new0(char *, 1),
                    .probes = probe_plan_new()},
        .cutoff = -1,
        .fail_above = -1,
        .source_maps = g_new0(char *, 1),
    };
    int skipped = options->command != COMMAND_WATCH;
    if (!parse_words(options, argc - skipped, argv + skipped, error))
        return NULL;
    options->sampler.wall = options->filter.wall;
    options->sampler.libunwind_only = options->unwinder == UNWINDER_LIBUNWIND;
    if (!options->help && !options->version && !check_combination(options, error))
        return NULL;
    return g_steal_pointer(&options);
}

void options_free(Options *options)
{
    g_strfreev(options->arguments);
    g_strfreev(options->sampler.debug_dirs);
    g_strfreev(options->source_maps);
    probe_plan_free(options->sampler.probes);
    g_free(options);
}
