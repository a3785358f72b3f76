// Shares, totals and coverage of threads, against targets whose answers are known.
#include "tests/support/bench.h"
#include "tests/support/settings.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static void assert_known_shares(json_t *report)
{
    assert_near(report_share(report, "sixty", "total"), 60, 3);
    assert_near(report_share(report, "thirty", "total"), 30, 3);
    assert_near(report_share(report, "ten", "total"), 10, 3);
    assert_near(report_share(report, "ninety", "total"), 90, 3);
    assert_near(report_share(report, "recurse", "total"), 30, 3);
    assert_true(report_summary(report, "complete") >= 0.99 * report_summary(report, "samples"));
}

static void attached_shares_are_right(void **state)
{
    pid_t target = start_ready_program("%s target-shares", setting_user(state));
    g_autoptr(json_t) report = record_and_report(state, target, "-d 2", "");
    assert_known_shares(report);
    assert_near(report_share(report, "sixty", "self"), 60, 3);
    assert_near(report_share(report, "ninety", "self"), 0, 0.5);
    assert_near(report_summary(report, "wall_ns"), 2e9, 0.2e9);
    assert_int_equal(kill_program(target), 128 + SIGKILL);
}

static void a_started_command_is_covered_whole(void **state)
{
    g_autoptr(json_t) report = shell_json(
        "%s record -o - -- target-shares 1.5 | ptop report - --format json", setting_ptop(state));
    assert_known_shares(report);
    assert_near(report_summary(report, "total"), 1.52e9, 0.12e9);
}

static void periodic_work_does_not_alias(void **state)
{
    for (int round_us = 1000; round_us <= 10000; round_us *= 10) {
        pid_t target = start_ready_program("target-shares 600 %d", round_us);
        g_autoptr(json_t) report = record_and_report(state, target, "-d 4", "");
        kill_program(target);
        assert_known_shares(report);
    }
}

static void old_and_new_threads_are_sampled_once(void **state)
{
    pid_t target = start_ready_program("%s target-threads alternate", setting_user(state));
    g_autoptr(json_t) report = record_and_report(state, target, "-d 2", "");
    kill_program(target);
    double old = report_share(report, "alternate", "total");
    double unsampled = report_share(report, "[unsampled]", "total");
    assert_near(old, 50, 4);
    // Under ptrace, a new thread is found a little after its birth.
    assert_near(report_share(report, "newborn", "total") + unsampled, 50, 4);
    assert_true(unsampled < 10);
    assert_true(report_summary(report, "total") < 1.02 * report_summary(report, "wall_ns"));
}

static void a_process_without_its_main_thread_is_sampled(void **state)
{
    pid_t target = start_ready_program("%s target-threads headless", setting_user(state));
    wait_until("grep -q 'State:.Z' /proc/%d/status", target);
    g_autoptr(json_t) report = record_and_report(state, target, "-d 0.5", "");
    kill_program(target);
    assert_near(report_share(report, "busy", "total"), 100, 3);
}

static void a_spawner_of_short_threads_gets_its_share(void **state)
{
    pid_t target = start_ready_program("taskset -c 0 target-threads spawner");
    g_autoptr(json_t) report = record_and_report(state, target, "-d 1.5", "");
    kill_program(target);
    assert_true(report_share(report, "spawner", "total") > 80);
}

static void kernel_time_is_named_or_unsampled(void **state)
{
    pid_t target = start_ready_program("%s target-threads kernel", setting_user(state));
    g_autoptr(json_t) report = record_and_report(state, target, "-d 2", "");
    kill_program(target);
    g_autofree char *checkup = shell_output("%s doctor", setting_ptop(state));
    bool has_kernel_frames = strstr(checkup, "sampled and named") != NULL;
    assert_near(report_share(report, "in_kernel", "self"), 50, 4);
    assert_near(report_share(report, has_kernel_frames ? "vfs_read" : "[unsampled]", "total"), 50,
                4);
}

static void a_deep_stack_is_joined_to_its_caller(void **state)
{
    pid_t target = start_ready_program("%s target-deep", setting_user(state));
    g_autoptr(json_t) report = record_and_report(state, target, "-d 2", "");
    kill_program(target);
    assert_true(report_share(report, "main", "total") > 95);
    assert_near(report_share(report, "caller_a", "total"), report_share(report, "leaf_a", "total"),
                3);
    assert_true(report_summary(report, "joined") > 0.9 * report_summary(report, "samples"));
}

static void depth_keeps_the_innermost_frames(void **state)
{
    pid_t target = start_ready_program("target-shares");
    g_autoptr(json_t) report = record_and_report(state, target, "-d 0.5 --depth 2", "");
    kill_program(target);
    assert_true(report_share(report, "ninety", "total") > 50);
    assert_near(report_share(report, "_start", "total"), 0, 0);
    assert_near(report_share(report, "[truncated]", "total"), 100, 3);
}

static void the_rate_is_as_asked(void **state)
{
    pid_t target = start_ready_program("target-shares");
    g_autoptr(json_t) report = record_and_report(state, target, "-d 1 -F 199", "");
    assert_near(report_summary(report, "samples"), report_summary(report, "total") * 199e-9, 6);
    g_auto(Outcome) clamped = shell("ptop record -p %d -d 0.05 -F 900000000 -o /dev/null", target);
    assert_int_equal(clamped.status, 0);
    assert_contains(clamped.err, "perf_event_max_sample_rate");
    kill_program(target);
}

static void overflow_is_counted_as_lost(G_GNUC_UNUSED void **state)
{
    pid_t target = start_ready_program("target-shares");
    pid_t ptop = start_ready_program("ptop record -p %d --events - -o lost.pprof", target);
    kill(ptop, SIGSTOP);
    for (double until = bench_cpu_seconds(target) + 0.5; bench_cpu_seconds(target) < until;)
        g_usleep(10000);
    kill(ptop, SIGCONT);
    g_usleep(G_USEC_PER_SEC / 4);
    kill(ptop, SIGINT);
    assert_int_equal(wait_program(ptop), 0);
    kill_program(target);
    g_autoptr(json_t) report = shell_json("ptop report lost.pprof --format json");
    double lost = report_summary(report, "lost");
    assert_true(lost > 100);
    assert_near(report_share(report, "[unsampled]", "self"),
                100 * lost / (lost + report_summary(report, "samples")), 5);
}

static void the_busiest_threads_come_first_when_descriptors_are_short(void **state)
{
    pid_t target = start_ready_program("%s target-threads crowd 2000", setting_user(state));
    g_auto(Outcome) outcome = shell("ulimit -n 1024; %s record -p %d -d 1 -o - >crowd.pprof",
                                    setting_ptop(state), target);
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "of 2002 threads");
    g_autoptr(json_t) report = shell_json("ptop report crowd.pprof --format json");
    assert_true(report_share(report, "busy", "total") > 90);

    g_auto(Outcome) soft =
        shell("ulimit -Sn 1024; (( $(ulimit -Hn) > 2002 * $(nproc) * 3 / 2 )) || "
              "exit 0; ptop record -p %d -d 0.1 -o /dev/null",
              target);
    assert_string_equal(soft.err, "");
    kill_program(target);
}

static void two_ptops_share_little_locked_memory(void **state)
{
    pid_t target = start_ready_program("%s target-shares", setting_user(state));
    g_free(shell_output("ulimit -l 64; for n in 1 2; do %s record -p %d -d 2 -o small$n.pprof & "
                        "done; wait -n && wait -n",
                        setting_ptop(state), target));
    kill_program(target);
    for (int n = 1; n <= 2; n++) {
        g_autoptr(json_t) report = shell_json("ptop report small%d.pprof --format json", n);
        double sampled = 100 - report_share(report, "[unsampled]", "total");
        assert_true(sampled > 70);
        assert_near(100 * report_share(report, "sixty", "total") / sampled, 60, 4);
    }
}

static void children_are_one_profile(void **state)
{
    g_free(
        shell_output("printf 'all: a b\\na:\\n\\ttarget-shares 0.6\\nb:\\n\\ttarget-shares 0.6\\n' "
                     ">Makefile; %s record -o - -- make -j2 >make.pprof",
                     setting_ptop(state)));
    g_autoptr(json_t) report = shell_json("ptop report make.pprof --format json --process shares");
    assert_near(report_summary(report, "total"), 1.2e9, 0.15e9);
    assert_near(report_share(report, "sixty", "total"), 60, 4);
    assert_int_equal(json_array_size(json_object_get(report, "threads")), 2);
}

static void children_of_an_attached_process_are_followed_on_request(void **state)
{
    pid_t target = start_ready_program("sh -c 'target-shares; exit'");
    g_autoptr(json_t) alone = record_and_report(state, target, "-d 0.3", "");
    assert_near(report_summary(alone, "total"), 0, 0);
    g_autoptr(json_t) family = record_and_report(state, target, "-d 2 --children", "");
    kill_program(target);
    assert_known_shares(family);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_EACH_SETTING(attached_shares_are_right),
        IN_EACH_SETTING(a_started_command_is_covered_whole),
        WITH_EACH_ENGINE(periodic_work_does_not_alias),
        WITH_EACH_ENGINE(old_and_new_threads_are_sampled_once),
        WITH_EACH_ENGINE(a_process_without_its_main_thread_is_sampled),
        cmocka_unit_test(a_spawner_of_short_threads_gets_its_share),
        cmocka_unit_test(kernel_time_is_named_or_unsampled),
        IN_SETTING(kernel_time_is_named_or_unsampled, "ordinary user", .ordinary = true),
        IN_SETTING(a_deep_stack_is_joined_to_its_caller, "ordinary user", .ordinary = true),
        WITH_EACH_ENGINE(depth_keeps_the_innermost_frames),
        cmocka_unit_test(the_rate_is_as_asked),
        cmocka_unit_test(overflow_is_counted_as_lost),
        cmocka_unit_test(the_busiest_threads_come_first_when_descriptors_are_short),
        IN_SETTING(two_ptops_share_little_locked_memory, "ordinary user", .ordinary = true),
        WITH_EACH_ENGINE(children_are_one_profile),
        WITH_EACH_ENGINE(children_of_an_attached_process_are_followed_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
