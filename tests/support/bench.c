#include "tests/support/bench.h"

#include "sampler/capture.h"
#include "sampler/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

void bench_heading(const char *title)
{
    printf("\n%s\n", title);
    fflush(stdout);
}

static void print_row(const char *what, double value, const char *unit, const char *rest)
{
    printf("  %-52s %9.*f %-4s %s\n", what, value < 100 ? 2 : 0, value, unit, rest);
    fflush(stdout);
}

static void print_bounded(const char *what, double value, const char *unit, const char *sense,
                          double bound, bool met)
{
    g_autofree char *rest =
        g_strdup_printf("target: at %s %g  %s", sense, bound, met ? "met" : "MISSED");
    print_row(what, value, unit, rest);
}

void bench_figure(const char *what, double value, const char *unit)
{
    print_row(what, value, unit, "");
}

void bench_at_most(const char *what, double value, double bound, const char *unit)
{
    print_bounded(what, value, unit, "most", bound, value <= bound);
}

void bench_at_least(const char *what, double value, double bound, const char *unit)
{
    print_bounded(what, value, unit, "least", bound, value >= bound);
}

void bench_ratio(const char *what, double ours, const char *peer, double theirs, const char *unit,
                 double bound)
{
    g_autoptr(GString) rest = g_string_new(NULL);
    g_string_printf(rest, "%.3f x %s (%.*f)", ours / theirs, peer, theirs < 100 ? 2 : 0, theirs);
    if (bound > 0)
        g_string_append_printf(rest, "  target: at most %g x  %s", bound,
                               ours <= bound * theirs ? "met" : "MISSED");
    print_row(what, ours, unit, rest->str);
}

bool bench_have(const char *program)
{
    if (!have_program(program))
        printf("  %s is not installed, so that comparison is left out\n", program);
    return have_program(program);
}

double bench_seconds(void)
{
    return (double)monotonic_ns() / 1e9;
}

static double timeval_seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

Cost bench_run(const char *format, ...)
{
    FORMAT_COMMAND(command, format);
    char *argv[] = {"/bin/bash", "-o", "pipefail", "-c", command, NULL};
    const char *folder = scratch_dir();
    double start = bench_seconds();
    GPid pid = 0;
    int status = 1;
    struct rusage usage = {0};
    if (g_spawn_async(folder, argv, NULL,
                      G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                          G_SPAWN_STDERR_TO_DEV_NULL,
                      NULL, NULL, &pid, NULL))
        wait4(pid, &status, 0, &usage);
    if (status != 0)
        g_error("failed: %s", command);
    return (Cost){.seconds = bench_seconds() - start,
                  .cpu_seconds = timeval_seconds(usage.ru_utime) + timeval_seconds(usage.ru_stime),
                  .peak_mb = (double)usage.ru_maxrss / 1024};
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double bench_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

Cost bench_run_median(int runs, const char *format, ...)
{
    FORMAT_COMMAND(command, format);
    size_t count = (size_t)runs;
    g_autofree double *figures = g_new(double, 3 * count);
    double *seconds = figures, *cpu_seconds = figures + count, *peak_mb = figures + 2 * count;
    for (size_t i = 0; i < count; i++) {
        Cost cost = bench_run("%s", command);
        seconds[i] = cost.seconds;
        cpu_seconds[i] = cost.cpu_seconds;
        peak_mb[i] = cost.peak_mb;
    }
    return (Cost){bench_median(seconds, count), bench_median(cpu_seconds, count),
                  bench_median(peak_mb, count)};
}

double bench_cpu_seconds(pid_t pid)
{
    g_autoptr(GArray) family = process_list_family(pid, true);
    uint64_t total_ns = 0;
    for (guint i = 0; i < family->len; i++) {
        clockid_t clock;
        if (clock_getcpuclockid(g_array_index(family, pid_t, i), &clock) == 0)
            total_ns += clock_ns(clock);
        ProcessStat stat;
        if (process_stat(g_array_index(family, pid_t, i), 0, &stat))
            total_ns += stat.reaped_cpu_ns;
    }
    return (double)total_ns / 1e9;
}

double bench_peak_mb(pid_t pid)
{
    char status[4096] = "";
    thread_read(pid, 0, "status", status, sizeof status);
    const char *field = strstr(status, "VmHWM:");
    return field ? strtod(field + strlen("VmHWM:"), NULL) / 1024 : 0;
}
