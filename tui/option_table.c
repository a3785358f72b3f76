#include "tui/option_table.h"

#include <stdio.h>

const CommandSpec command_specs[] = {
    [COMMAND_WATCH] = {"", "[OPTIONS] [-p PID | --name NAME | -- COMMAND [ARG...]]",
                       "watch a process live; with no target, pick one from a list"},
    [COMMAND_RECORD] = {"record", "[OPTIONS] [-o FILE] (-p PID | -- COMMAND [ARG...])",
                        "save a snapshot, with no screen; ends at -d, Ctrl-C or the target's exit"},
    [COMMAND_VIEW] = {"view", "[FILE...]", "browse saved profiles; with no file, the last one"},
    [COMMAND_REPORT] = {"report", "FILE... [--view V] [--format F] [-o FILE]",
                        "print, convert or merge saved profiles"},
    [COMMAND_DIFF] = {"diff", "BEFORE AFTER [--fail-above PERCENT]", "compare two profiles"},
    [COMMAND_STACKS] = {"stacks", "-p PID", "print every thread's stack once, equal stacks merged"},
    [COMMAND_DOCTOR] = {"doctor", "", "say what works on this machine, and how to mend the rest"},
};
const size_t command_count = G_N_ELEMENTS(command_specs);

enum {
    WATCH = 1 << COMMAND_WATCH,
    RECORD = 1 << COMMAND_RECORD,
    VIEW = 1 << COMMAND_VIEW,
    REPORT = 1 << COMMAND_REPORT,
    DIFF = 1 << COMMAND_DIFF,
    STACKS = 1 << COMMAND_STACKS,
    SAMPLES = WATCH | RECORD,
    ATTACHES = SAMPLES | STACKS,
    FILTERS = WATCH | VIEW | REPORT | DIFF,
};

#define FIELD(value_kind, field) .kind = VALUE_##value_kind, .offset = offsetof(Options, field)
#define RANGE(from, to) .least = (from), .most = (to)
#define PROBE .kind = VALUE_PROBE
#define YEAR (365 * 24 * 3600.0)

const OptionSpec option_specs[] = {
    {"pid", 'p', "PID", "Target", "the process to attach to", ATTACHES, FIELD(NUMBER, pid),
     RANGE(1, INT32_MAX)},
    {"name", 0, "NAME", "Target", "the same by name; several matches open the list", ATTACHES,
     FIELD(TEXT, name)},
    {"children", 0, NULL, "Target", "follow child processes; on for a started command", ATTACHES,
     FIELD(FLAG, sampler.children)},

    {"frequency", 'F', "HZ", "Sampling", "samples per second of CPU time (997)", SAMPLES,
     FIELD(NUMBER, sampler.rate_hz), RANGE(1, 1e9)},
    {"duration", 'd', "SECONDS", "Sampling", "stop profiling after this long", SAMPLES,
     FIELD(SECONDS, sampler.duration_ns), RANGE(0.001, YEAR)},
    {"depth", 0, "N", "Sampling", "most frames kept per stack, innermost first (32768)", ATTACHES,
     FIELD(NUMBER, sampler.max_depth), RANGE(1, 99999)},
    {"wall", 0, NULL, "Sampling", "sample waiting threads too, and show wall-clock time",
     SAMPLES | FILTERS, FIELD(FLAG, filter.wall)},
    {"paused", 0, NULL, "Sampling", "attach without starting; `s` or SIGUSR1 starts", SAMPLES,
     FIELD(FLAG, sampler.paused)},
    {"engine", 0, "auto|perf|ptrace", "Sampling", "auto takes ptrace where perf is denied",
     ATTACHES, FIELD(CHOICE, sampler.engine)},
    {"unwinder", 0, "fast|libunwind", "Sampling", "libunwind is a second opinion, through ptrace",
     SAMPLES, FIELD(CHOICE, unwinder)},
    {"memory", 0, "MB", "Sampling", "cap on the profile's memory (256)", SAMPLES,
     FIELD(MEGABYTES, sampler.memory_cap), RANGE(4, 1 << 20)},
    {"debug-dir", 0, "DIR", "Sampling", "where else debug files are; repeatable", ATTACHES,
     FIELD(LIST, sampler.debug_dirs)},
    {"debuginfod", 0, NULL, "Sampling", "fetch debug files from the servers in DEBUGINFOD_URLS",
     ATTACHES, FIELD(FLAG, sampler.debuginfod)},

    {"time", 0, "FUNCTION", "Exact measurement", "count and time every call; repeatable", SAMPLES,
     PROBE},
    {"node", 0, "LOCATION", "Exact measurement",
     "count hits of function, function+0x1f, module:function or file.c:42", SAMPLES, PROBE},
    {"leg", 0, "FROM..TO", "Exact measurement", "time each thread from one location to another",
     SAMPLES, PROBE},
    {"value", 0, "LOCATION=EXPR", "Exact measurement",
     "histogram an argument, register, return value or variable", SAMPLES, PROBE},
    {"histogram", 0, "linear|log[:BASE:SCALE:BUCKETS]", "Exact measurement",
     "the buckets of the probe before it", SAMPLES, PROBE},
    {"legs", 0, "explicit|auto|none", "Exact measurement",
     "auto adds a leg for each pair of nodes hit in a row", SAMPLES, PROBE},
    {"track", 0, "any|successor", "Exact measurement",
     "successor cancels a leg when another node comes between", SAMPLES, PROBE},
    {"probe-budget", 0, "PERCENT", "Exact measurement",
     "disarm probes that cost an attached process more than this (5)", SAMPLES, PROBE},

    {"output", 'o', "FILE", "Saving",
     "where to write; - is standard output, %p the PID, %t the time",
     SAMPLES | VIEW | REPORT | DIFF, FIELD(TEXT, output)},
    {"every", 0, "SECONDS", "Saving", "save a snapshot this often, each covering the time since",
     RECORD, FIELD(SECONDS, every_ns), RANGE(1, YEAR)},
    {"keep", 0, "N", "Saving", "with --every, delete all but the last N", RECORD,
     FIELD(NUMBER, keep), RANGE(1, 1e9)},
    {"events", 0, "FILE", "Saving", "append one JSON line per notification", SAMPLES,
     FIELD(TEXT, events)},
    {"notify", 0, "COMMAND", "Saving", "run on each one, with PTOP_EVENT, PTOP_PID and PTOP_FILE",
     SAMPLES, FIELD(TEXT, notify)},

    {"view", 0, "top|stack|tree|edges|threads|lines|probes", "Reports", "what to list (top)",
     WATCH | REPORT | DIFF, FIELD(CHOICE, view)},
    {"format", 0, "text|json|folded|svg|calls|pprof", "Reports", "how to write it (text)",
     WATCH | REPORT | DIFF, FIELD(CHOICE, format)},
    {"cutoff", 0, "PERCENT", "Reports", "leave out rows below this share", FILTERS,
     FIELD(PERCENT, cutoff), RANGE(0, 100)},
    {"inverted", 0, NULL, "Reports", "grow the tree from the tops of stacks", FILTERS,
     FIELD(FLAG, inverted)},
    {"baseline", 0, "FILE", "Reports", "show the change from this profile", WATCH | VIEW | REPORT,
     FIELD(TEXT, baseline)},
    {"fail-above", 0, "PERCENT", "Reports", "exit with 3 if time grew by more than this", DIFF,
     FIELD(PERCENT, fail_above), RANGE(0, 1e6)},
    {"sample-type", 0, "TYPE", "Reports", "which value of another producer's profile to read",
     VIEW | REPORT | DIFF, FIELD(TEXT, sample_type)},

    {"by", 0, "function|line|file|module", "Filters", "what a row stands for (function)", FILTERS,
     FIELD(CHOICE, filter.by)},
    {"focus", 0, "REGEX", "Filters", "only stacks through a function that matches", FILTERS,
     FIELD(TEXT, filter.focus_regex)},
    {"ignore", 0, "REGEX", "Filters", "no stacks through a function that matches", FILTERS,
     FIELD(TEXT, filter.ignore_regex)},
    {"thread", 0, "TID|REGEX", "Filters", "only these threads", FILTERS,
     FIELD(TEXT, filter.thread)},
    {"process", 0, "PID|REGEX", "Filters", "only these processes", FILTERS,
     FIELD(TEXT, filter.process)},
    {"from", 0, "SECONDS", "Filters", "only from this time on", FILTERS,
     FIELD(SECONDS, filter.from_ns), RANGE(0, YEAR)},
    {"to", 0, "SECONDS", "Filters", "only up to this time", FILTERS, FIELD(SECONDS, filter.to_ns),
     RANGE(0.001, YEAR)},
    {"no-inline", 0, NULL, "Filters", "count inlined functions as their hosts", FILTERS | STACKS,
     FIELD(FLAG, filter.no_inline)},
    {"idle", 0, NULL, "Filters", "with --wall, keep threads that only waited", FILTERS,
     FIELD(FLAG, filter.keep_idle)},

    {"source-map", 0, "FROM=TO", "Screen", "look for source files under TO; repeatable",
     WATCH | VIEW, FIELD(LIST, source_maps)},
    {"ascii", 0, NULL, "Screen", "draw with ASCII only", WATCH | VIEW, FIELD(FLAG, ascii)},

    {"help", 'h', NULL, "Other", "print this and exit", ~0U, FIELD(FLAG, help)},
    {"version", 'V', NULL, "Other", "print the version and exit", ~0U, FIELD(FLAG, version)},
};
const size_t option_count = G_N_ELEMENTS(option_specs);

char *command_synopsis(const CommandSpec *command)
{
    return g_strchomp(
        g_strconcat("ptop ", command->name, *command->name ? " " : "", command->usage, NULL));
}

char *option_synopsis(const OptionSpec *option)
{
    char letter[] = {'-', option->letter, ',', ' ', '\0'};
    return g_strconcat(option->letter ? letter : "", "--", option->name, option->value ? " " : NULL,
                       option->value, NULL);
}

static void print_option(const OptionSpec *option)
{
    enum { COLUMN = 24 };
    g_autofree char *synopsis = option_synopsis(option);
    int width = printf("  %s", synopsis);
    if (width >= COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", COLUMN - width, "", option->help);
}

void print_help(Command command)
{
    bool all = command == COMMAND_WATCH;
    puts(all ? "ptop: top for the functions of a running process\n\nUsage:" : "Usage:");
    for (size_t i = 0; i < command_count; i++) {
        g_autofree char *synopsis = command_synopsis(&command_specs[i]);
        if (all || i == command)
            printf("  %s\n      %s\n", synopsis, command_specs[i].help);
    }
    const char *group = "";
    for (const OptionSpec *option = option_specs; option < option_specs + option_count; option++) {
        if (!all && !(option->commands & 1U << command))
            continue;
        if (!g_str_equal(group, option->group))
            printf("\n%s:\n", group = option->group);
        print_option(option);
    }
}
