// Whole commands, from start to exit, and targets of extreme size.
#include "tests/support/bench.h"
#include "tests/support/raw_terminal.h"
#include "tests/support/workloads.h"

#include <stdlib.h>

static void record_and_report_beside_perf(const Workload *workload)
{
    if (!bench_have(workload->program) || !bench_have("perf"))
        return;
    pid_t target = workload_start(workload);
    Cost ours = bench_run("ptop record -d 5 -p %d -o ptop.pprof && ptop report ptop.pprof", target);
    kill_program(target);
    target = workload_start(workload);
    Cost record = bench_run(
        "perf record -N -e cpu-clock -F 997 --call-graph dwarf -o perf.data -p %d sleep 5", target);
    kill_program(target);
    Cost report = bench_run("perf report -i perf.data --stdio --inline");
    g_autofree char *what =
        g_strdup_printf("CPU from a 5 s recording to a report, %s", workload->name);
    bench_ratio(what, ours.cpu_seconds, "perf", record.cpu_seconds + report.cpu_seconds, "s", 0.25);
}

static void attach_and_leave(const char *what, const char *target_command, double bound)
{
    pid_t target = start_ready_program("%s", target_command);
    Cost ours = bench_run_median(3, "ptop record -d 0.1 -p %d -o ptop.pprof", target);
    if (bound > 0)
        bench_at_most(what, ours.seconds - 0.1, bound, "s");
    if (bench_have("perf")) {
        Cost theirs = bench_run("ulimit -n hard; perf record -N -e cpu-clock --call-graph dwarf -o "
                                "perf.data -p %d sleep 0.1",
                                target);
        bench_ratio(what, ours.seconds - 0.1, "perf record", theirs.seconds - 0.1, "s", 0);
    }
    kill_program(target);
}

static void every_core_at_10_khz(void)
{
    pid_t target = start_program("sh -c \"for n in $(seq -s ' ' $(nproc)); do target-shares "
                                 ">/dev/null & done; wait\"");
    sleep_seconds(0.3);
    RawTerminal terminal = raw_terminal_start(120, 40, "ptop -F 10000 --children -p %d", target);
    raw_terminal_watch(&terminal, 10000);
    raw_terminal_send(&terminal, "D");
    double start = bench_seconds();
    assert_int_equal(raw_terminal_quit(&terminal), 0);
    bench_figure("detach, keep the profile and exit", (bench_seconds() - start) * 1e3, "ms");
    kill_program(target);
    g_autoptr(json_t) report = shell_json("ptop report state/ptop/* --format json");
    bench_figure("samples at 10 kHz on every core, with the screen up",
                 report_summary(report, "samples"), "");
    bench_at_most("  lost", report_summary(report, "lost"), 0, "");
}

static void churn(const char *mode)
{
    for (int count = 1000; count <= 100000; count *= 10) {
        Cost cost =
            bench_run("ptop record --memory 16 -o /dev/null -- target-threads %s %d", mode, count);
        g_autofree char *what = g_strdup_printf("peak memory, %d short %s", count, mode);
        bench_figure(what, cost.peak_mb, "MB");
    }
}

int main(void)
{
    bench_heading("Whole commands");
    record_and_report_beside_perf(&python_workload);
    record_and_report_beside_perf(&clang_workload);
    attach_and_leave("attach, save and exit: 1 thread", "target-shares", 0);
    attach_and_leave("attach, save and exit: 2,000 threads", "target-threads crowd 2000", 1.5);
    every_core_at_10_khz();
    churn("threads");
    churn("processes");
    return EXIT_SUCCESS;
}
