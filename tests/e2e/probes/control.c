// Refusals, the budget, lost hits, and starting and stopping.
#include "tests/e2e/probes/probing.h"

#include <signal.h>

static void assert_refused(const char *ptop, const char *probes, const char *cause,
                           const char *remedy)
{
    g_auto(Outcome) outcome =
        shell("%s record -o last.pprof %s -- target-probed calls 1", ptop, probes);
    assert_contains(outcome.err, cause);
    assert_contains(outcome.err, remedy);
    assert_string_equal(strchr(outcome.err, '\n'), "\n");
    assert_int_equal(outcome.status, 1);
    assert_string_equal(outcome.out, ""); // the command never ran
}

static void refusals_name_the_cause_and_the_candidates(void **state)
{
    const char *ptop = probing_ptop(state);
    assert_refused(ptop, "--time first_caler", "no function first_caler", "first_caller");
    assert_refused(ptop, "--time namesake", "ambiguous", "target-probed+0x");
    assert_refused(ptop, "--node libnone:leaf", "no module libnone", "libc.so");
    assert_refused(ptop, "--time holds_data", "does not decode cleanly", "0x");
    assert_refused(ptop, "--node jumps_to_entry+1", "no instruction starts at", "0x");
    assert_refused(ptop, "--node probed.c:1", "has no code", "next line");
    assert_refused(ptop, "--time always_inlined", "inlined", "--node");
    assert_refused(ptop, "--value leaf=numbre", "numbre", "number");
    assert_refused(ptop, "--value second_caller=once", "optimised out", "once");
}

static void an_ordinary_user_is_told_what_needs_privilege(void **state)
{
    const char *ptop = probing_ptop(state);
    assert_refused(ptop, "--time has_many_returns", "needs 6 hardware breakpoints", "sudo");
    assert_refused(ptop, "--time leaf --time step_a --node step_b", "0 of the CPU's 4", "sudo");
    assert_refused(ptop, "--value leaf=turn", "in memory", "sudo");
}

static void without_perf_there_are_no_probes(G_GNUC_UNUSED void **state)
{
    g_autofree char *ptop = g_strconcat(without_perf(), " ptop", NULL);
    assert_refused(ptop, "--time leaf", "cannot probe", "perf");
}

static void wrong_usage_is_told_before_anything_runs(G_GNUC_UNUSED void **state)
{
    g_auto(Outcome) outcome =
        shell("ptop record -o last.pprof --leg leaf -- target-probed calls 1");
    assert_int_equal(outcome.status, 2);
    assert_contains(outcome.err, "FROM..TO");
}

static void costly_probes_are_disarmed_and_cheap_ones_stay(void **state)
{
    pid_t target = start_gated(state, "target-probed calls 2000000000");
    pid_t ptop = start_probing(state, "--time leaf --time step_a", target);
    g_free(shell_output("touch go"));
    wait_until("grep -q 'disarmed leaf' notices");
    kill(ptop, SIGINT);
    assert_int_equal(wait_program(ptop), 0);
    kill_program(target);
    g_autoptr(json_t) report = shell_json("ptop report last.pprof --format json");
    assert_true(figure(leg_in(report, "leaf", NULL), "count") > 100);
    assert_true(figure(report, "probes.probe_ns") < 500000000);
    assert_true(json_is_true(json_object_get(leg_in(report, "leaf", NULL), "disarmed")));
    assert_true(json_is_true(json_object_get(leg_in(report, "step_a", NULL), "exact")));
    g_autofree char *text = shell_output("ptop report last.pprof");
    assert_contains(text, "disarmed: over the probe budget");
}

// The hits overflow the rings while ptop is stopped, and no later hit lets the kernel say so.
static void lost_hits_make_every_count_inexact(void **state)
{
    pid_t target = start_gated(state, "target-probed calls 30000");
    pid_t ptop = start_probing(state, "--probe-budget 0 --time leaf", target);
    kill(ptop, SIGSTOP);
    g_free(shell_output("touch go"));
    assert_int_equal(wait_program(target), 0);
    kill(ptop, SIGCONT);
    assert_int_equal(wait_program(ptop), 0);
    g_autoptr(json_t) report = shell_json("ptop report last.pprof --format json");
    assert_true(figure(report, "probes.lost") > 0);
    assert_true(json_is_false(json_object_get(leg_in(report, "leaf", NULL), "exact")));
    g_autofree char *text = shell_output("ptop report last.pprof --view probes");
    assert_contains(text, "NOT EXACT");
    assert_contains(text, ">=");
}

static void stopped_time_counts_in_no_leg(void **state)
{
    pid_t target = start_gated(state, "target-probed sleeps 30");
    pid_t ptop = start_probing(
        state, "--time runs_and_sleeps --leg runs_and_sleeps..runs_and_sleeps", target);
    g_free(shell_output("touch go; sleep 0.2"));
    kill(target, SIGSTOP);
    kill(ptop, SIGUSR1);
    wait_for_events("profiling-stopped", 1);
    g_usleep(G_USEC_PER_SEC);
    kill(ptop, SIGUSR1);
    wait_for_events("profiling-started", 2);
    kill(target, SIGCONT);
    g_autoptr(json_t) report = finish_probing(ptop, target);
    json_t *calls = leg_in(report, "runs_and_sleeps", NULL);
    assert_in_range(figure(calls, "count"), 20, 30);
    assert_true(figure(calls, "max_ns") < 1000000000);
    assert_true(figure(leg_in(report, "runs_and_sleeps", "runs_and_sleeps"), "max_ns") <
                1000000000);
}

static void snapshots_merge(void **state)
{
    g_autoptr(json_t) one = probe_command(state, "--time leaf", "target-probed calls 100");
    g_autoptr(json_t) both = shell_json("ptop report last.pprof last.pprof --format json");
    assert_timed(both, "leaf", 600, 0);
    assert_int_equal(figure(leg_in(both, "leaf", NULL), "total_ns"),
                     2 * figure(leg_in(one, "leaf", NULL), "total_ns"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_UPROBES(refusals_name_the_cause_and_the_candidates),
        WITH_BREAKPOINTS(an_ordinary_user_is_told_what_needs_privilege),
        cmocka_unit_test(without_perf_there_are_no_probes),
        cmocka_unit_test(wrong_usage_is_told_before_anything_runs),
        WITH_EACH_MECHANISM(costly_probes_are_disarmed_and_cheap_ones_stay),
        WITH_EACH_MECHANISM(lost_hits_make_every_count_inexact),
        WITH_EACH_MECHANISM(stopped_time_counts_in_no_leg),
        WITH_BREAKPOINTS(snapshots_merge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
