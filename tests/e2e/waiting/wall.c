// Wall-clock profiles and `ptop stacks`.
#include "tests/support/settings.h"

#include <sys/syscall.h>

#include <signal.h>
#include <string.h>

static double edge_share(json_t *report, const char *through, const char *marker)
{
    g_autoptr(json_t) focused =
        shell_json("ptop report last.pprof --format json --wall --focus '^%s$'", through);
    return report_share(focused, marker, "self") * report_summary(focused, "total") /
           report_summary(report, "total");
}

static void check_mix(void **state, const char *program)
{
    pid_t target = start_ready_program("%s %s mix", setting_user(state), program);
    g_autoptr(json_t) report = record_and_report(state, target, "--wall -d 3", "--wall");
    // Any other status means that a call was interrupted.
    assert_int_equal(kill_program(target), 128 + SIGKILL);
    assert_near(report_summary(report, "total"), report_summary(report, "wall_ns"), 0.15e9);
    assert_near(report_share(report, "compute", "total"), 20, 3);
    assert_near(edge_share(report, "nap", "[sleep]"), 30, 3);
    assert_near(edge_share(report, "await_events", "[epoll_wait]"), 50, 3);
    assert_near(report_share(report, "[truncated]", "total"), 0, 1);

    g_autoptr(json_t) cpu = shell_json("ptop report last.pprof --format json");
    assert_true(report_share(cpu, "compute", "total") > 85);
}

static void computing_sleeping_and_polling_get_their_shares(void **state)
{
    check_mix(state, "target-waits");
}

static void frame_pointer_builds_get_their_shares(void **state)
{
    check_mix(state, "target-waits-framed");
}

static void an_idle_pool_does_not_drown_a_lock(void **state)
{
    pid_t target = start_ready_program("%s target-waits lock", setting_user(state));
    g_autoptr(json_t) report = record_and_report(state, target, "--wall -d 1", "--wall");
    kill_program(target);
    assert_near(report_share(report, "want_lock", "total"), 500.0 / 6, 3);
    assert_near(report_share(report, "hold_lock", "total"), 100.0 / 6, 3);
    g_autoptr(json_t) all = shell_json("ptop report last.pprof --format json --wall --idle");
    assert_near(report_share(all, "await_work", "total"), 3200.0 / 39, 3);
}

static void waiting_for_a_cpu_is_runnable(void **state)
{
    pid_t target = start_ready_program("taskset -c 0 target-waits rivals");
    g_autoptr(json_t) report = record_and_report(state, target, "--wall -d 1", "--wall");
    kill_program(target);
    assert_near(report_summary(report, "total"), 2e9, 0.2e9);
    assert_true(edge_share(report, "spin", "[runnable]") > 45);
}

static void a_started_command_waits_from_its_start(void **state)
{
    g_autoptr(json_t) report =
        shell_json("%s record --wall -o - -- sleep 1 | ptop report - --wall --format json",
                   setting_ptop(state));
    assert_near(report_summary(report, "total"), 1e9, 0.15e9);
    assert_true(report_share(report, "[sleep]", "self") > 90);
    assert_near(report_share(report, "[truncated]", "total"), 0, 3);
}

static void a_wait_keeps_its_name_after_a_stop(G_GNUC_UNUSED void **state)
{
    pid_t target = start_program("sleep 600");
    wait_until("grep -q '^%d ' /proc/%d/syscall", SYS_clock_nanosleep, target);
    wait_until("kill -STOP %d; kill -CONT %d; sleep 0.1; grep -q '^%d ' /proc/%d/syscall", target,
               target, SYS_restart_syscall, target);
    g_autofree char *stacks = shell_output("ptop stacks -p %d", target);
    kill_program(target);
    assert_contains(stacks, "[sleep]");
}

static void equal_stacks_are_merged(void **state)
{
    pid_t target = start_ready_program("%s target-waits lock", setting_user(state));
    const char *switches = "cat /proc/%d/task/*/schedstat";
    g_autofree char *before = shell_output(switches, target);
    g_autofree char *text = shell_output("%s stacks -p %d", setting_ptop(state), target);
    g_autofree char *after = shell_output(switches, target);
    kill_program(target);
    assert_string_equal(before, after);
    assert_contains(text, "39 threads in 4 stacks");
    assert_contains(text, "5 threads: waiter");
    assert_contains(text, "32 threads: pool");
    assert_true(g_regex_match_simple("\\[futex\\]\n(    .*\n)+    want_lock  \\S*waits.c:\\d+",
                                     text, 0, 0));
    assert_null(strstr(text, "[truncated]"));
}

static void a_running_thread_has_a_stack_too(void **state)
{
    pid_t target = start_ready_program("%s target-waits others", setting_user(state));
    g_autofree char *text = shell_output("%s stacks -p %d", setting_ptop(state), target);
    assert_int_equal(kill_program(target), 128 + SIGKILL);
    assert_contains(text, "4 threads in 4 stacks");
    assert_contains(text, "    spin  ");
    assert_contains(text, "[read]");
    assert_contains(text, "[accept]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_keeps_its_name_after_a_stop),
        IN_EACH_SETTING(computing_sleeping_and_polling_get_their_shares),
        IN_SETTING(frame_pointer_builds_get_their_shares, "ordinary user", .ordinary = true),
        IN_EACH_SETTING(an_idle_pool_does_not_drown_a_lock),
        WITH_EACH_ENGINE(waiting_for_a_cpu_is_runnable),
        WITH_EACH_ENGINE(a_started_command_waits_from_its_start),
        IN_SETTING(equal_stacks_are_merged, "ordinary user", .ordinary = true),
        IN_EACH_SETTING(a_running_thread_has_a_stack_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
