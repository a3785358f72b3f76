// How exact probes are and what they cost, beside bpftrace.
#include "tests/support/bench.h"
#include "tests/support/raw_terminal.h"
#include "tests/support/workloads.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { RUNS = 5 };

// In nanoseconds a call: the function's own account of its length, the time from the call to its
// return, and what the tool says.
typedef struct {
    double inside, around, measured;
} Timing;

static double number_in(const char *text, const char *regex)
{
    g_autoptr(GRegex) pattern = g_regex_new(regex, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        fail_msg("no /%s/ in: %s", regex, text);
    g_autofree char *number = g_match_info_fetch(match, 1);
    return g_ascii_strtod(number, NULL);
}

static Timing own_account(const char *output)
{
    return (Timing){number_in(output, "^([0-9.]+) [0-9.]+ "),
                    number_in(output, "^[0-9.]+ ([0-9.]+) "), 0};
}

static double leg_figure(const char *field)
{
    g_autoptr(json_t) report = shell_json("ptop report timed.pprof --format json");
    return json_number_value(
        json_object_get(json_array_get(json_object_get(report, "legs"), 0), field));
}

static char *record(const char *user, const char *arguments)
{
    return shell_output(
        "rm -f timed.pprof; %s ptop record --time timed -o timed.pprof -- target-timed %s", user,
        arguments);
}

static Timing under_ptop(const char *user, const char *arguments)
{
    g_autofree char *output = record(user, arguments);
    Timing timing = own_account(output);
    timing.measured = leg_figure("mean_ns");
    return timing;
}

static Timing under_bpftrace(G_GNUC_UNUSED const char *user, const char *arguments)
{
    g_autofree char *output =
        shell_output("bpftrace -e 'uprobe:bin/target-timed:timed { @start[tid] = nsecs } "
                     "uretprobe:bin/target-timed:timed { @mean = avg(nsecs - @start[tid]) }' "
                     "-c 'bin/target-timed %s'",
                     arguments);
    Timing timing = own_account(output);
    timing.measured = number_in(output, "^@mean: ([0-9]+)");
    return timing;
}

typedef struct {
    double error_ns, cost_ns;
} Verdict;

// Unprobed, the call takes a little longer than the function can see, and that is part of it.
static Verdict judge(Timing (*run)(const char *, const char *), const char *user,
                     const char *arguments)
{
    g_autofree char *output = shell_output("target-timed %s", arguments);
    Timing alone = own_account(output);
    double unseen = alone.around - alone.inside, errors[RUNS], costs[RUNS];
    for (size_t i = 0; i < RUNS; i++) {
        Timing timing = run(user, arguments);
        errors[i] = fabs(timing.measured - timing.inside - unseen / 2);
        costs[i] = timing.around - timing.inside - unseen;
    }
    return (Verdict){bench_median(errors, RUNS), bench_median(costs, RUNS)};
}

static void compare(const char *length, const char *arguments, bool bpftrace)
{
    g_autofree char *title = g_strdup_printf("Timing a function of %s", length);
    bench_heading(title);
    if (geteuid() == 0) {
        Verdict ours = judge(under_ptop, "", arguments);
        Verdict theirs = bpftrace ? judge(under_bpftrace, "", arguments) : (Verdict){NAN, NAN};
        bench_ratio("error in the mean", ours.error_ns, "bpftrace", theirs.error_ns, "ns", 0.5);
        bench_ratio("cost a call", ours.cost_ns, "bpftrace", theirs.cost_ns, "ns", 0);
    }
    Verdict ordinary = judge(under_ptop, as_ordinary_user(), arguments);
    bench_figure("error in the mean, without root", ordinary.error_ns, "ns");
    bench_figure("cost a call, without root", ordinary.cost_ns, "ns");
}

static void count_at_speed(const char *user)
{
    enum { THREADS = 4, CALLS = 60000, HITS_A_CALL = 2, GAP_NS = 70000 };
    g_autofree char *arguments = g_strdup_printf("0 %d %d %d", CALLS, THREADS, GAP_NS);
    g_autofree char *output = record(user, arguments);
    bench_at_least(*user || geteuid() != 0 ? "hits a second, without root" : "hits a second",
                   HITS_A_CALL * THREADS * CALLS / number_in(output, " ([0-9.]+)$"), 100000, "");
    bench_at_most("  calls miscounted", fabs(leg_figure("count") - THREADS * CALLS), 0, "");
}

// The slowest answer to a key while a function's probes are armed and removed.
static void arm_on_the_screen(void)
{
    enum { ROUNDS = 5, KEYS = 30 };
    pid_t target = start_program("target-timed 1000000 600000 1 0");
    RawTerminal terminal = raw_terminal_start(120, 40, "ptop -p %d", target);
    raw_terminal_expect(&terminal, "timed");
    raw_terminal_watch(&terminal, 1000);
    double slowest = 0;
    for (int key = 0; key < 2 * ROUNDS * KEYS; key++) {
        raw_terminal_watch(&terminal, 10);
        double start = bench_seconds();
        raw_terminal_send(&terminal, key % KEYS ? "\f" : key / KEYS % 2 ? "7d\f" : "Atimed\r\f");
        raw_terminal_read(&terminal, NULL, 5000);
        slowest = MAX(slowest, bench_seconds() - start);
    }
    bench_at_most("the slowest key while arming and disarming", slowest * 1e3, 16, "ms");
    assert_int_equal(raw_terminal_quit(&terminal), 0);
    kill_program(target);
}

int main(void)
{
    scratch_dir();
    bench_heading("Probes");
    if (geteuid() != 0)
        puts("  uprobes and bpftrace need root, so they are left out");
    else
        count_at_speed("");
    count_at_speed(as_ordinary_user());
    arm_on_the_screen();
    bool bpftrace = geteuid() == 0 && bench_have("bpftrace");
    compare("1 us", "1000 50000 1 0", bpftrace);
    compare("20 us", "20000 20000 1 0", bpftrace);
    compare("1 ms", "1000000 500 1 0", bpftrace);
    return EXIT_SUCCESS;
}
