// The command line, parsed.
#pragma once

#include "model/query.h"
#include "sampler/sampler.h"

enum { EXIT_USAGE = 2, EXIT_REGRESSION = 3 };

typedef enum {
    COMMAND_WATCH,
    COMMAND_RECORD,
    COMMAND_VIEW,
    COMMAND_REPORT,
    COMMAND_DIFF,
    COMMAND_STACKS,
    COMMAND_DOCTOR,
} Command;

typedef enum {
    REPORT_TOP,
    REPORT_STACK,
    REPORT_TREE,
    REPORT_EDGES,
    REPORT_THREADS,
    REPORT_LINES,
    REPORT_PROBES,
} ReportView;

typedef enum {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_FOLDED,
    FORMAT_SVG,
    FORMAT_CALLS,
    FORMAT_PPROF,
} ReportFormat;

typedef struct {
    Command command;
    char **arguments; // the command to start, or the files to read; never NULL

    pid_t pid;  // 0 when not given
    char *name; // --name
    SamplerOptions sampler;
    enum { UNWINDER_FAST, UNWINDER_LIBUNWIND } unwinder;

    char *events, *notify;
    char *output; // -o
    uint64_t every_ns;
    uint32_t keep;

    ReportView view;
    ReportFormat format;
    bool format_given;
    Filter filter;
    bool inverted;     // --inverted: the tree grows from the tops of stacks
    double cutoff;     // percent; negative when not given
    double fail_above; // percent; negative when not given
    char *sample_type; // which of a foreign profile's values to read
    char *baseline;
    char **source_maps; // each "FROM=TO"; never NULL
    bool ascii;
    bool help, version;
} Options;

// NULL with an error on wrong usage. The options point into `argv`.
Options *options_parse(int argc, char **argv, GError **error);
// Whether the command is about saved profiles, and not about a process.
bool options_read_files(const Options *options);
void options_free(Options *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Options, options_free)
