// The cost and the stacks of sampling at 997 Hz, beside samply and perf.
#include "tests/support/bench.h"
#include "tests/support/raw_terminal.h"
#include "tests/support/workloads.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RATE = 997, RUNS = 3, WARM_UP_SECONDS = 2, STEADY_SECONDS = 5, COLUMNS = 120, ROWS = 40 };

static pid_t start_ptop(pid_t target)
{
    return start_program(ON_PROFILER_CPU "ptop record -p %d -o ptop.pprof 2>/dev/null", target);
}

static double number_from(const char *command)
{
    g_autofree char *text = shell_output("%s", command);
    return g_ascii_strtod(text, NULL);
}

static void pass_time(const RawTerminal *terminal, int seconds)
{
    if (terminal)
        raw_terminal_watch(terminal, seconds * 1000);
    else
        sleep_seconds(seconds);
}

static double steady_us_a_sample(pid_t profiler, pid_t target, const RawTerminal *terminal)
{
    double own = bench_cpu_seconds(profiler), sampled = bench_cpu_seconds(target);
    pass_time(terminal, STEADY_SECONDS);
    return (bench_cpu_seconds(profiler) - own) * 1e6 /
           ((bench_cpu_seconds(target) - sampled) * RATE);
}

static double recording_cost(const Workload *workload, pid_t (*start)(pid_t))
{
    pid_t target = workload_start(workload), profiler = start(target);
    pass_time(NULL, WARM_UP_SECONDS);
    double cost = steady_us_a_sample(profiler, target, NULL);
    interrupt_program(profiler);
    kill_program(target);
    return cost;
}

static double ptop_complete_percent(void)
{
    g_autoptr(json_t) report = shell_json("ptop report ptop.pprof --format json");
    return 100 * report_summary(report, "complete") / report_summary(report, "samples");
}

// samply saves no names, so a stack counts as complete if it ends just past the entry point.
static double samply_complete_percent(const char *program)
{
    g_autofree char *command = g_strdup_printf(
        "entry=$(readelf -h \"$(command -v %s)\" | awk '/Entry point/ { print $4 }'); "
        "jq --argjson entry $((entry)) '[.threads[] | . as $t | .samples.stack[] | "
        "select(. != null) | until($t.stackTable.prefix[.] == null; $t.stackTable.prefix[.]) | "
        "($t.frameTable.address[$t.stackTable.frame[.]] - $entry) %% 4096 | (. + 4096) %% 4096] | "
        "100 * (map(select(. < 48)) | length) / length' samply.json",
        program);
    return number_from(command);
}

static double perf_complete_percent(pid_t target, const char *window)
{
    g_autofree char *command = g_strdup_printf(
        "perf record -q -N -e cpu-clock -F 199 --call-graph dwarf%s -o perf.data -p %d sleep 3 && "
        "perf script -i perf.data -F ip,sym --no-inline --max-stack 1024 2>/dev/null | "
        "awk -v RS= '{ all++ } / _start$/ { rooted++ } END { print 100 * rooted / all }'",
        window, target);
    return number_from(command);
}

static void compare_recording(const Workload *workload)
{
    double ours[RUNS], theirs[RUNS];
    bool samply = have_samply();
    for (int run = 0; run < RUNS; run++) {
        ours[run] = recording_cost(workload, start_ptop);
        theirs[run] = samply ? recording_cost(workload, start_samply) : 0;
    }
    bench_at_least("stacks that reach the root", ptop_complete_percent(), 99, "%");
    if (!samply) {
        bench_figure("CPU of ptop record, a sample", bench_median(ours, RUNS), "us");
        return;
    }
    bench_figure("  under samply", samply_complete_percent(workload->program), "%");
    bench_ratio("CPU of ptop record, a sample", bench_median(ours, RUNS), "samply",
                bench_median(theirs, RUNS), "us", 0.5);
}

typedef struct {
    double first_rows_ms, us_a_sample, peak_mb;
} ScreenCost;

static ScreenCost screen_cost(const Workload *workload, const char *command, const char *name)
{
    pid_t target = workload_start(workload);
    double start = bench_seconds();
    RawTerminal terminal =
        raw_terminal_start(COLUMNS, ROWS, ON_PROFILER_CPU "%s -p %d", command, target);
    raw_terminal_expect(&terminal, name);
    ScreenCost cost = {.first_rows_ms = (bench_seconds() - start) * 1e3};
    raw_terminal_watch(&terminal, (int)MAX(5000 - cost.first_rows_ms, 0));
    cost.us_a_sample = steady_us_a_sample(terminal.pid, target, &terminal);
    cost.peak_mb = bench_peak_mb(terminal.pid);
    kill_program(target);
    kill_program(terminal.pid);
    close(terminal.master);
    close(terminal.slave);
    return cost;
}

static void compare_screens(const Workload *workload, const char *name, double cpu_bound)
{
    ScreenCost ours = screen_cost(workload, "ptop", name);
    if (!bench_have("perf"))
        return;
    ScreenCost theirs =
        screen_cost(workload, "perf top -e cpu-clock -F 997 --call-graph dwarf", name);
    bench_ratio("CPU with the screen up, a sample", ours.us_a_sample, "perf top",
                theirs.us_a_sample, "us", cpu_bound);
    bench_ratio("time to the first named rows", ours.first_rows_ms, "perf top",
                theirs.first_rows_ms, "ms", 0.1);
    bench_ratio("peak memory after 10 s", ours.peak_mb, "perf top", theirs.peak_mb, "MB", 0.5);
}

static void count_losses(const Workload *workload)
{
    pid_t target = workload_start(workload);
    g_autoptr(json_t) report = shell_json(
        ON_PROFILER_CPU "ptop record -F 10000 -d 5 -p %d -o - | ptop report - --format json",
        target);
    kill_program(target);
    bench_at_most("lost samples at 10 kHz", report_summary(report, "lost"), 0, "");
}

static void on_workload(const Workload *workload, const char *name_part, double screen_cpu_bound)
{
    bench_heading(workload->name);
    if (!bench_have(workload->program))
        return;
    compare_recording(workload);
    if (bench_have("perf")) {
        pid_t target = workload_start(workload);
        sleep_seconds(WARM_UP_SECONDS);
        bench_figure("stacks that reach the root under perf", perf_complete_percent(target, ""),
                     "%");
        bench_figure("  with its largest window", perf_complete_percent(target, ",65528"), "%");
        kill_program(target);
    }
    compare_screens(workload, name_part, screen_cpu_bound);
    count_losses(workload);
}

static void on_deep_stacks(void)
{
    bench_heading("A 400 KB stack whose caller changes every 50 ms");
    pid_t target = start_ready_program(ON_TARGET_CPU "target-deep");
    g_free(shell_output(ON_PROFILER_CPU "ptop record -d 10 -p %d -o ptop.pprof", target));
    bench_at_least("stacks that reach the root", ptop_complete_percent(), 99, "%");
    if (bench_have("perf"))
        bench_figure("  under perf, with its largest window",
                     perf_complete_percent(target, ",65528"), "%");
    kill_program(target);
    bench_at_most("joined to the wrong caller",
                  number_from("ptop report ptop.pprof --format folded | awk '{ all += $NF } "
                              "/caller_a.*leaf_b|caller_b.*leaf_a/ { wrong += $NF } "
                              "END { print 100 * wrong / all }'"),
                  0.3, "%");
}

// The median of the target's own reports, in microseconds a second.
static double interruptions(pid_t (*start)(pid_t))
{
    pid_t target = start_program(ON_TARGET_CPU "target-gaps >gaps");
    sleep_seconds(0.2);
    pid_t profiler = start ? start(target) : 0;
    wait_until("sleep 1; (( $(wc -l <gaps) >= 8 ))");
    double taken = number_from("sed -n 2,8p gaps | sort -n | sed -n 4p");
    if (profiler)
        interrupt_program(profiler);
    kill_program(target);
    return taken;
}

static void time_taken_from_the_target(void)
{
    bench_heading("Time taken from the target");
    double alone = interruptions(NULL), ours = (interruptions(start_ptop) - alone) / RATE;
    if (have_samply())
        bench_ratio("a sample", ours, "samply", (interruptions(start_samply) - alone) / RATE, "us",
                    1.25);
    else
        bench_figure("a sample", ours, "us");
}

// An argument picks one part.
int main(int argc, char **argv)
{
    const char *part = argc > 1 ? argv[1] : "python clang perl deep taken";
    scratch_dir();
    if (strstr(part, "python"))
        on_workload(&python_workload, "Py", 0.5);
    if (strstr(part, "clang"))
        on_workload(&clang_workload, "clang::", 0);
    if (strstr(part, "perl"))
        on_workload(&perl_workload, "Perl_", 0.5);
    if (strstr(part, "deep"))
        on_deep_stacks();
    if (strstr(part, "taken"))
        time_taken_from_the_target();
    return EXIT_SUCCESS;
}
