// Every command and option, listed once, for the parser, --help, the man page and completion.
#pragma once

#include "tui/options.h"

typedef struct {
    const char *name; // "" for the command that has none
    const char *usage, *help;
} CommandSpec;

typedef enum {
    VALUE_FLAG,      // bool
    VALUE_TEXT,      // char *
    VALUE_LIST,      // char **, appended to
    VALUE_NUMBER,    // uint32_t
    VALUE_SECONDS,   // uint64_t, in nanoseconds
    VALUE_MEGABYTES, // size_t, in bytes
    VALUE_PERCENT,   // double
    VALUE_CHOICE,    // an enum, in the order of `value`'s alternatives
    VALUE_PROBE,     // appended to Options.probes
} ValueKind;

typedef struct {
    const char *name;
    char letter;       // or 0
    const char *value; // such as "PID" or "auto|perf|ptrace"; NULL for a flag
    const char *group, *help;
    unsigned commands; // a bit for each Command that takes it
    ValueKind kind;
    size_t offset;      // in Options
    double least, most; // of a number, as it is typed
} OptionSpec;

// Indexed by Command.
extern const CommandSpec command_specs[];
extern const size_t command_count;
// The options of one group stand together.
extern const OptionSpec option_specs[];
extern const size_t option_count;

// "ptop stacks -p PID" and "-p, --pid PID". The caller frees them.
char *command_synopsis(const CommandSpec *command);
char *option_synopsis(const OptionSpec *option);
// Prints the usage and the options of one command; those of COMMAND_WATCH include all others'.
void print_help(Command command);
