// What the benchmarks share: measuring a process, and printing figures beside their targets.
#pragma once

#include "tests/support/programs.h"

void bench_heading(const char *title);
// A figure with no target, such as a peer's.
void bench_figure(const char *what, double value, const char *unit);
// A figure and its bound. A miss is printed as one, and fails nothing.
void bench_at_most(const char *what, double value, double bound, const char *unit);
void bench_at_least(const char *what, double value, double bound, const char *unit);
// ptop's figure beside a peer's, with a bound on their ratio; a bound of 0 means none.
void bench_ratio(const char *what, double ours, const char *peer, double theirs, const char *unit,
                 double bound);
// Whether a program is installed. If not, it says that its comparison is left out.
bool bench_have(const char *program);

typedef struct {
    double seconds, cpu_seconds; // CPU time includes the children that it waited for
    double peak_mb;
} Cost;

// Runs a shell command, which must succeed, with its output discarded.
Cost bench_run(const char *format, ...) G_GNUC_PRINTF(1, 2);
// The median of each figure over several runs.
Cost bench_run_median(int runs, const char *format, ...) G_GNUC_PRINTF(2, 3);
// It sorts the values.
double bench_median(double *values, size_t count);

double bench_seconds(void);
// Of a running process and all that are or were below it.
double bench_cpu_seconds(pid_t pid);
// Of the process alone.
double bench_peak_mb(pid_t pid);
