// What sampling waiting threads costs, and how `ptop stacks` compares with eu-stack.
#include "tests/support/bench.h"
#include "tests/support/workloads.h"

#include <stdlib.h>
#include <string.h>

enum { RUNS = 7 };

static pid_t start_ptop(pid_t target)
{
    return start_program(ON_PROFILER_CPU "ptop record --wall -p %d -o wall.pprof 2>/dev/null",
                         target);
}

static pid_t start_ptop_with_ptrace(pid_t target)
{
    return start_program(ON_PROFILER_CPU "ptop record --wall --engine ptrace -p %d -o wall.pprof",
                         target);
}

static pid_t start_perf(pid_t target)
{
    return start_program(ON_PROFILER_CPU "perf record -q -N -e cpu-clock -F 997 -o perf.data -p %d",
                         target);
}

static void print_rooted(const char *what)
{
    g_autoptr(json_t) report = shell_json("ptop report wall.pprof --wall --idle --format json");
    bench_at_least(what, 100 - report_share(report, "[truncated]", "total"), 99, "%");
}

static void on_a_crowd(void)
{
    pid_t target = start_ready_program("target-waits crowd 1000"), ptop = start_ptop(target);
    sleep_seconds(2);
    double cpu = bench_cpu_seconds(ptop), start = bench_seconds();
    sleep_seconds(5);
    bench_at_most("of a core, with 1,000 mostly idle threads",
                  100 * (bench_cpu_seconds(ptop) - cpu) / (bench_seconds() - start), 2, "%");
    interrupt_program(ptop);
    kill_program(target);
    print_rooted("  their stacks that reach the root");
}

static void on_a_real_program(const char *program, const char *arguments)
{
    if (!bench_have(program))
        return;
    g_free(shell_output("ptop record --wall -d 3 -o wall.pprof -- %s %s", program, arguments));
    g_autofree char *what = g_strdup_printf("waiting stacks that reach the root, %s", program);
    print_rooted(what);
}

static double switches(pid_t pid)
{
    g_autofree char *sum =
        shell_output("cat /proc/%d/task/*/schedstat | awk '{ n += $3 } END { print n }'", pid);
    return g_ascii_strtod(sum, NULL);
}

static double ping_pong_rate(pid_t (*start)(pid_t))
{
    pid_t target = start_program(ON_TARGET_CPU "perf bench sched pipe -T -l 100000000 >/dev/null");
    sleep_seconds(0.3);
    pid_t profiler = start ? start(target) : 0;
    sleep_seconds(0.5);
    double before = switches(target), began = bench_seconds();
    sleep_seconds(1.5);
    double rate = (switches(target) - before) / (bench_seconds() - began);
    kill_program(target);
    if (profiler)
        kill_program(profiler);
    return rate;
}

static double slowdown_percent(pid_t (*start)(pid_t))
{
    double slowdowns[RUNS / 2];
    for (size_t run = 0; run < G_N_ELEMENTS(slowdowns); run++)
        slowdowns[run] = 100 * (ping_pong_rate(NULL) / ping_pong_rate(start) - 1);
    return bench_median(slowdowns, G_N_ELEMENTS(slowdowns));
}

static void on_ping_pong(void)
{
    if (!bench_have("perf"))
        return;
    bench_at_most("slowdown of two threads ping-ponging on a pipe", slowdown_percent(start_ptop),
                  12, "%");
    bench_at_most("  with the ptrace engine", slowdown_percent(start_ptop_with_ptrace), 12, "%");
    bench_figure("  under perf record, without stacks", slowdown_percent(start_perf), "%");
    if (have_samply())
        bench_figure("  under samply", slowdown_percent(start_samply), "%");
}

static void compare_stacks(pid_t target, const char *what, const char *ours, const char *theirs)
{
    bench_ratio(what, bench_run_median(RUNS, "%s -p %d", ours, target).seconds * 1e3, theirs,
                bench_run_median(RUNS, "%s -p %d", theirs, target).seconds * 1e3, "ms", 0.5);
}

static void beside_eu_stack(void)
{
    if (!bench_have("eu-stack"))
        return;
    pid_t target = start_ready_program("target-waits crowd 200");
    compare_stacks(target, "stacks of 200 threads, with lines and inlines", "ptop stacks",
                   "eu-stack -s -i");
    compare_stacks(target, "stacks of 200 threads, names only", "ptop stacks --no-inline",
                   "eu-stack");
    kill_program(target);
}

// An argument picks one part.
int main(int argc, char **argv)
{
    const char *part = argc > 1 ? argv[1] : "crowd programs pipe stacks";
    g_unsetenv("DEBUGINFOD_URLS");
    bench_heading("Waiting");
    if (strstr(part, "crowd"))
        on_a_crowd();
    if (strstr(part, "programs")) {
        on_a_real_program("redis-server", "--port 0 --unixsocket redis.socket --save ''");
        on_a_real_program("node",
                          "-e 'setInterval(() => require(\"fs\").stat(\".\", () => 0), 20)'");
        on_a_real_program(
            "/usr/bin/python3",
            "-c 'import threading, time\n"
            "threading.Thread(target=threading.Event().wait).start(); time.sleep(60)'");
    }
    if (strstr(part, "pipe"))
        on_ping_pong();
    if (strstr(part, "stacks"))
        beside_eu_stack();
    return EXIT_SUCCESS;
}
