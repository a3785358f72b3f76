// soak [MINUTES]: a compiler at 10 kHz under --memory 64, with the screen up.
#include "tests/support/bench.h"
#include "tests/support/raw_terminal.h"
#include "tests/support/workloads.h"

#include <stdio.h>
#include <stdlib.h>

enum { KEYS_A_MINUTE = 60 };

static double answer_ms(const RawTerminal *terminal, const char *key)
{
    double start = bench_seconds();
    raw_terminal_send(terminal, key);
    raw_terminal_read(terminal, NULL, 5000);
    return (bench_seconds() - start) * 1e3;
}

static void one_minute(const RawTerminal *terminal, long minute)
{
    double times[KEYS_A_MINUTE];
    for (size_t i = 0; i < KEYS_A_MINUTE; i++) {
        times[i] = answer_ms(terminal, i % 2 ? "k" : "j");
        raw_terminal_watch(terminal, 60000 / KEYS_A_MINUTE);
    }
    double median = bench_median(times, KEYS_A_MINUTE);
    printf("  minute %2ld: peak memory %.0f MB; a key %.1f ms, at worst %.1f ms\n", minute,
           bench_peak_mb(terminal->pid), median, times[KEYS_A_MINUTE - 1]);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    long minutes = argc > 1 ? strtol(argv[1], NULL, 10) : 2;
    bench_heading("Soak: clang again and again, at 10 kHz, under --memory 64");
    if (!bench_have(clang_workload.program))
        return EXIT_SUCCESS;
    g_autofree char *command =
        g_strdup_printf("sh -c 'while %s; do :; done'", clang_workload.command);
    pid_t target = workload_start(&(Workload){.command = command});
    double cpu_before = bench_cpu_seconds(target);
    RawTerminal terminal =
        raw_terminal_start(120, 40, "ptop -F 10000 --memory 64 --children -p %d", target);
    raw_terminal_watch(&terminal, 1000);
    for (long minute = 1; minute <= minutes; minute++)
        one_minute(&terminal, minute);
    double cpu = bench_cpu_seconds(target) - cpu_before;
    assert_int_equal(raw_terminal_quit(&terminal), 0);
    kill_program(target);

    g_autoptr(json_t) report = shell_json("ptop report state/ptop/* --format json");
    bench_figure("samples", report_summary(report, "samples"), "");
    bench_figure("lost", report_summary(report, "lost"), "");
    bench_ratio("the profile's total", report_summary(report, "total") / 1e9,
                "the kernel's account", cpu, "s", 0);
    bench_figure("of it, [folded]", report_share(report, "[folded]", "self"), "%");
    return EXIT_SUCCESS;
}
