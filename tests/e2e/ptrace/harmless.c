// The target behaves under ptop as it does without it.
#include "tests/e2e/ptrace/sensitive.h"

#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define RECORD "ptop record --engine ptrace -o harmless.pprof"
#define REPORT "ptop report harmless.pprof --no-inline --format"

static pid_t start_profiler(const char *engine, pid_t target)
{
    g_free(shell_output("rm -f events"));
    pid_t pid = start_program("ptop record --engine %s -F 5000 -o harmless.pprof --events events "
                              "-p %d 2>/dev/null",
                              engine, target);
    // Hundreds of rounds leave no time for a shell.
    for (int tries = 0; tries < 60000; tries++, g_usleep(1000)) {
        g_autofree char *events = NULL;
        if (g_file_get_contents("events", &events, NULL, NULL) && strstr(events, "started"))
            return pid;
    }
    fail_msg("profiling never started");
    return pid;
}

static void wait_for_state(pid_t pid, const char *states)
{
    wait_until("grep -Eq '^State:\\s[%s]' /proc/%d/status", states, pid);
}

static double samples_saved(void)
{
    g_autoptr(json_t) report = shell_json(REPORT " json");
    return report_summary(report, "samples");
}

static void end_profiler(pid_t profiler)
{
    kill(profiler, SIGINT);
    assert_int_equal(wait_program(profiler), 0);
}

static void it_is_chosen_when_perf_is_denied(G_GNUC_UNUSED void **state)
{
    g_free(shell_output("rm -f finish noticed denied.pprof"));
    g_autoptr(json_t) report =
        shell_json("%s %s ptop record -d 0.5 -o denied.pprof -- target-sensitive gaps >&2; "
                   "ptop report denied.pprof --format json",
                   as_ordinary_user(), without_perf());
    json_t *engine = json_object_get(json_object_get(report, "summary"), "engine");
    assert_string_equal(json_string_value(engine), "ptrace");
    assert_true(report_share(report, "descend", "total") > 80);
}

static void no_call_is_interrupted(G_GNUC_UNUSED void **state)
{
    pid_t target = start_sensitive("waits");
    g_free(shell_output(RECORD " -F 10000 -d 3 -p %d", target));
    g_autoptr(json_t) noticed = finish_sensitive(target);
    assert_true(samples_saved() > 100);
    assert_true(noticed_count(noticed, "calls") > 100);
    assert_int_equal(noticed_count(noticed, "interrupted"), 0);
}

static void assert_no_signal_lost(pid_t target)
{
    g_autoptr(json_t) noticed = finish_sensitive(target);
    assert_true(noticed_count(noticed, "sent") > 100);
    assert_int_equal(noticed_count(noticed, "received"), noticed_count(noticed, "sent"));
}

static void a_killed_ptop_costs_no_signal(void **state)
{
    const char *engine = *state;
    g_auto(Outcome) trial = shell("ptop record --engine %s -o harmless.pprof -- true", engine);
    if (trial.status != 0 && strstr(trial.err, "perf_event"))
        skip_because("perf is denied here");
    pid_t target = start_sensitive("signals");
    for (unsigned round = 0; round < 200; round++) {
        pid_t profiler = start_profiler(engine, target);
        g_usleep(round * 20);
        kill_program(profiler);
    }
    assert_no_signal_lost(target);
}

static void job_control_works(G_GNUC_UNUSED void **state)
{
    pid_t target = start_sensitive("signals"), profiler = start_profiler("ptrace", target);
    for (int round = 0, status = 0; round < 100; round++) {
        kill(target, SIGSTOP);
        assert_int_equal(waitpid(target, &status, WUNTRACED), target);
        assert_true(WIFSTOPPED(status));
        if (round % 10 == 0)
            wait_for_state(target, "T");
        kill(target, SIGCONT);
        assert_int_equal(waitpid(target, &status, WCONTINUED), target);
        g_usleep(2000);
    }
    end_profiler(profiler);
    assert_true(samples_saved() > 10);
    assert_no_signal_lost(target);
}

static void a_suspended_ptop_holds_no_thread(G_GNUC_UNUSED void **state)
{
    pid_t target = start_sensitive("signals"), profiler = start_profiler("ptrace", target);
    for (int round = 0; round < 30; round++) {
        kill(profiler, SIGTSTP);
        assert_int_equal(waitpid(profiler, NULL, WUNTRACED), profiler);
        wait_until("grep -Eq '^TracerPid:\\s0' /proc/%d/status", target);
        kill(profiler, SIGCONT);
        g_usleep(20000);
    }
    end_profiler(profiler);
    assert_no_signal_lost(target);
}

static void exec_from_a_thread_goes_through(G_GNUC_UNUSED void **state)
{
    pid_t target = start_sensitive("execs"), profiler = start_profiler("ptrace", target);
    wait_until("(($(tr '\\0' ' ' </proc/%d/cmdline | cut -d ' ' -f 3) + 0 > 60))", target);
    end_profiler(profiler);
    g_autoptr(json_t) noticed = finish_sensitive(target);
    assert_true(noticed_count(noticed, "execs") > 60);
    g_autoptr(json_t) report = shell_json(REPORT " json");
    assert_true(report_share(report, "work", "total") > 10);
}

static void a_library_in_anothers_place_has_its_own_names(G_GNUC_UNUSED void **state)
{
    g_free(shell_output("for side in left right; do echo \"__attribute__((noinline)) static void "
                        "in_$side(void) { for (volatile int i = 0; i < 50000; i++); } "
                        "void entry(void) { in_$side(); }\" | gcc -O2 -shared -xc - -o $side.so; "
                        "done"));
    pid_t target = start_sensitive("libraries");
    g_free(shell_output(RECORD " -d 1.5 -p %d", target));
    kill_program(target);
    g_autoptr(json_t) left = shell_json(REPORT " json --focus calls_left");
    g_autoptr(json_t) right = shell_json(REPORT " json --focus calls_right");
    assert_true(report_share(left, "in_left", "self") > 90);
    assert_true(report_share(right, "in_right", "self") > 90);
}

static void two_thousand_threads_need_few_descriptors(G_GNUC_UNUSED void **state)
{
    pid_t target = start_ready_program("target-threads crowd 2000");
    g_autoptr(json_t) report =
        shell_json("ulimit -n 1024; " RECORD " -d 1 -p %d && " REPORT " json", target);
    kill_program(target);
    assert_true(report_share(report, "busy", "total") > 95);
}

static void a_debugged_process_is_refused_by_name(G_GNUC_UNUSED void **state)
{
    pid_t target = start_sensitive("gaps");
    assert_int_equal(ptrace(PTRACE_SEIZE, target, NULL, NULL), 0);
    g_auto(Outcome) outcome = shell(RECORD " -d 1 -p %d", target);
    kill_program(target);
    g_autofree char *tracer = g_strdup_printf("(%d) is tracing it", getpid());
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, tracer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_chosen_when_perf_is_denied),
        cmocka_unit_test(no_call_is_interrupted),
        cmocka_unit_test_prestate(a_killed_ptop_costs_no_signal, "ptrace"),
        cmocka_unit_test_prestate(a_killed_ptop_costs_no_signal, "perf"),
        cmocka_unit_test(job_control_works),
        cmocka_unit_test(a_suspended_ptop_holds_no_thread),
        cmocka_unit_test(exec_from_a_thread_goes_through),
        cmocka_unit_test(a_library_in_anothers_place_has_its_own_names),
        cmocka_unit_test(two_thousand_threads_need_few_descriptors),
        cmocka_unit_test(a_debugged_process_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
