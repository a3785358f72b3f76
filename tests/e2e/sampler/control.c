// Notifications, signals, exit statuses and saving, through `ptop record`.
#include "tests/support/settings.h"

#include <signal.h>
#include <unistd.h>

static void assert_output(const char *expected, const char *command)
{
    g_autofree char *output = shell_output("%s", command);
    assert_string_equal(g_strchomp(output), expected);
}

static void await_events(const char *file, int count)
{
    wait_until("(( $(wc -l <%s) >= %d ))", file, count);
}

static void signals_toggle_and_save_and_listeners_agree(void **state)
{
    g_free(shell_output("rm -f events hook"));
    pid_t target = start_ready_program("target-shares");
    pid_t ptop = start_program("%s record -p %d -o signals.pprof --events events --notify "
                               "'echo $PTOP_EVENT $PTOP_PID $PTOP_FILE >>hook'",
                               setting_ptop(state), target);
    const int signals[] = {SIGUSR1, SIGUSR1, SIGUSR2, SIGINT};
    for (int i = 0; i < 4; i++) {
        await_events("events", i + 1);
        kill(ptop, signals[i]);
    }
    assert_int_equal(wait_program(ptop), 0);
    assert_output("profiling-started profiling-stopped profiling-started snapshot-saved "
                  "profiling-stopped snapshot-saved",
                  "jq -r .event events | xargs");
    assert_output("", "jq -r '\"\\(.event) \\(.pid) \\(.file // \"\")\"' events | diff -b - hook");
    assert_output("true", "jq -s 'all(now - .time | . >= 0 and . < 600)' events");
    g_free(shell_output("grep -q 'snapshot-saved %d .*signals.pprof' hook", target));
    assert_int_equal(kill_program(target), 128 + SIGKILL);
}

static void the_targets_exit_stops_profiling(void **state)
{
    g_free(shell_output("rm -f gone"));
    pid_t target = start_ready_program("target-shares");
    pid_t ptop =
        start_program("%s record -p %d -o gone.pprof --events gone", setting_ptop(state), target);
    await_events("gone", 1);
    g_usleep(G_USEC_PER_SEC / 2);
    kill_program(target);
    assert_int_equal(wait_program(ptop), 0);
    assert_output("profiling-started profiling-stopped target-exited snapshot-saved",
                  "jq -r .event gone | xargs");
    g_autoptr(json_t) report = shell_json("ptop report gone.pprof --format json");
    assert_true(report_share(report, "sixty", "total") > 40);
}

static void paused_waits_for_a_signal(G_GNUC_UNUSED void **state)
{
    pid_t ptop = start_ready_program(
        "ptop record --paused -d 0.3 -o paused.pprof --events paused -- target-shares");
    assert_output("", "cat paused");
    kill(ptop, SIGUSR1);
    assert_int_equal(wait_program(ptop), 0);
    assert_output("profiling-started profiling-stopped snapshot-saved",
                  "jq -r .event paused | xargs");
    g_autoptr(json_t) report = shell_json("ptop report paused.pprof --format json");
    assert_near(report_summary(report, "wall_ns"), 0.3e9, 0.1e9);
}

static void a_command_keeps_its_streams_and_status(void **state)
{
    g_auto(Outcome) outcome =
        shell("echo in | %s record -o status.pprof -- sh -c 'cat; echo err >&2; exit 7'",
              setting_ptop(state));
    assert_int_equal(outcome.status, 7);
    assert_string_equal(outcome.out, "in\n");
    assert_contains(outcome.err, "err\n");
    g_auto(Outcome) killed =
        shell("%s record -o status.pprof -- sh -c 'kill -SEGV $$'", setting_ptop(state));
    assert_int_equal(killed.status, 128 + SIGSEGV);
}

static void a_command_inherits_nothing_of_ptops(G_GNUC_UNUSED void **state)
{
    assert_output("", "ulimit -Sn 500; show='ulimit -Sn; ls /proc/self/fd; grep ^Sig[BI] "
                      "/proc/self/status'; bash -c \"$show\" >plain; ptop record -o /dev/null "
                      "--events /dev/null -- bash -c \"$show\" | diff - plain");
}

static void the_duration_ends_a_started_command(G_GNUC_UNUSED void **state)
{
    assert_output("terminated", "ptop record -d 0.5 -o /dev/null -- sh -c "
                                "'trap \"echo terminated; exit 1\" TERM; while :; do :; done'");
}

static void without_a_terminal_it_prints_the_report(G_GNUC_UNUSED void **state)
{
    pid_t target =
        start_ready_program("bash -c 'exec -a shares-by-name-%d target-shares'", getpid());
    g_autofree char *text = shell_output("ptop --name shares-by-name-%d -d 0.5", getpid());
    kill_program(target);
    assert_contains(text, "sixty");
    assert_contains(text, "complete");
}

static void rolling_snapshots_leave_no_gap(G_GNUC_UNUSED void **state)
{
    g_free(shell_output("ptop record --every 1 -o 'all-%%t.pprof' -- target-shares 3.3"));
    g_autoptr(json_t) report = shell_json("ptop report all-*.pprof --format json");
    assert_near(report_summary(report, "total"), 3.32e9, 0.15e9);
    g_free(shell_output("(( $(ls all-*.pprof | wc -l) >= 4 ))"));
    assert_output("2", "ptop record --every 1 --keep 2 -d 3.5 -o 'kept-%t.pprof' -- target-shares "
                       ">/dev/null; ls kept-*.pprof | wc -l");
}

static void a_failed_save_keeps_the_profile(G_GNUC_UNUSED void **state)
{
    g_auto(Outcome) outcome = shell("ptop record -o /dev/full -- target-shares 0.3");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "No space left on device");
    assert_contains(outcome.err, "`ptop view` opens the profile");
    g_autoptr(json_t) report = shell_json("ptop report state/ptop/* --format json");
    assert_true(report_share(report, "sixty", "total") > 40);
}

static void a_hung_or_flooding_hook_holds_nothing_up(G_GNUC_UNUSED void **state)
{
    g_auto(Outcome) outcome =
        shell("ptop record -o hung.pprof --events hung --notify "
              "'head -c 50M /dev/zero; sleep 600' -- target-shares 0.5 >/dev/null");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "took too long");
    assert_output("4", "wc -l <hung");
    g_autoptr(json_t) report = shell_json("ptop report hung.pprof --format json");
    assert_near(report_summary(report, "total"), 0.52e9, 0.1e9);
}

static void a_fifo_that_nobody_reads_holds_nothing_up(G_GNUC_UNUSED void **state)
{
    g_auto(Outcome) outcome = shell(
        "mkfifo fifo && ptop record -o fifo.pprof --events fifo -- true && test -s fifo.pprof");
    assert_int_equal(outcome.status, 0);
    assert_contains(outcome.err, "nobody reads fifo");
}

static void under_sudo_all_belongs_to_the_invoking_user(G_GNUC_UNUSED void **state)
{
    if (geteuid() != 0)
        skip_because("it takes root");
    assert_output("65534 65534 65534:600 65534",
                  "{ SUDO_UID=65534 SUDO_GID=65534 ptop record -o sudo.pprof --events sudo-events "
                  "--notify 'id -u >sudo-hook' -- id -u; cat sudo-hook; stat -c %u:%a sudo.pprof; "
                  "stat -c %u sudo-events; } | xargs");
}

static void exit_or_exec_during_the_attach_is_harmless(void **state)
{
    for (int round = 0; round < 30; round++) {
        pid_t target = start_program("sh -c 'sleep 0.0%02d; exec sh -c \"exit 5\"'", round);
        g_auto(Outcome) outcome =
            shell("%s record -p %d -o /dev/null", setting_ptop(state), target);
        if (outcome.status != 0) {
            assert_int_equal(outcome.status, 1);
            assert_contains(outcome.err, "has exited");
        }
        assert_int_equal(wait_program(target), 5);
    }
}

static void assert_refused(int status, const char *cause, const char *command)
{
    g_auto(Outcome) outcome = shell("%s", command);
    assert_contains(outcome.err, cause);
    assert_int_equal(outcome.status, status);
    assert_true(g_regex_match_simple("^ptop: [^\n]*\n$", outcome.err, G_REGEX_DOLLAR_ENDONLY, 0));
}

static void wrong_usage_gets_one_line(G_GNUC_UNUSED void **state)
{
    assert_refused(2, "unknown option '--bogus'", "ptop --bogus");
    assert_refused(2, "--frequency takes a whole number", "ptop -p 1 -F fast");
    assert_refused(2, "--duration takes a number", "ptop -p 1 -d nan");
    assert_refused(2, "auto|perf|ptrace", "ptop -p 1 --engine bpf");
    assert_refused(2, "--pid needs a value", "ptop -p");
    assert_refused(2, "write `-p 42`", "ptop 42");
    assert_refused(2, "goes after `--`", "ptop record python3");
    assert_refused(2, "only one of", "ptop -p 1 -- true");
    assert_refused(2, "record what?", "ptop record");
    assert_refused(2, "does not apply", "ptop report x -F 5");
    assert_refused(2, "needs %t", "ptop record --every 1 -o x -- true");
    assert_refused(2, "needs a terminal", "ptop");
    assert_refused(2, "\\x1b", "ptop $'--\\e[31m'");
}

static void a_bad_target_gets_one_line(G_GNUC_UNUSED void **state)
{
    assert_refused(1, "no such process", "ptop record -p 2147483647");
    assert_refused(1, "no process is named", "ptop record --name no-such-program");
    assert_refused(1, "no such command", "ptop record --events none -- no-such-program");
    assert_output("", "cat none; find . -name 'ptop-*.pprof'");
    assert_refused(1, "No such file or directory", "ptop record -o missing/x -- touch ran");
    assert_output("", "find . -name ran");
    assert_refused(1, "perf_event_open", "target-deny-perf ptop record --engine perf -- true");
}

static void a_kernel_thread_is_refused(G_GNUC_UNUSED void **state)
{
    g_auto(Outcome) visible = shell("grep -qx kthreadd /proc/2/comm");
    if (visible.status != 0)
        skip_because("no kernel thread shows in this PID namespace");
    assert_refused(1, "kernel thread", "ptop record -p 2");
}

static void another_users_process_is_refused(G_GNUC_UNUSED void **state)
{
    if (geteuid() != 0)
        skip_because("it takes root to start another user's process");
    pid_t target = start_ready_program("target-shares");
    g_autofree char *command = g_strdup_printf("%s ptop record -p %d", as_ordinary_user(), target);
    assert_refused(1, "CAP_SYS_PTRACE; run `sudo ptop -p", command);
    kill_program(target);
}

static void a_missing_proc_is_named(G_GNUC_UNUSED void **state)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip_because("the sanitizers need /proc themselves");
#endif
    g_auto(Outcome) allowed = shell("unshare -m true");
    if (allowed.status != 0)
        skip_because("it takes a mount namespace");
    assert_refused(1, "/proc is not mounted",
                   "unshare -m sh -c 'mount -t tmpfs none /proc && ptop record -- true'");
}

static void the_doctor_names_remedies(G_GNUC_UNUSED void **state)
{
    g_autofree char *ordinary = shell_output("%s ptop doctor", as_ordinary_user());
    assert_contains(ordinary, "mend: sudo ptop");
    g_autofree char *confined = shell_output("%s ptop doctor", without_perf());
    assert_contains(confined, "limited  perf events");
    assert_contains(confined, "--cap-add PERFMON");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_EACH_ENGINE(signals_toggle_and_save_and_listeners_agree),
        WITH_EACH_ENGINE(the_targets_exit_stops_profiling),
        cmocka_unit_test(paused_waits_for_a_signal),
        WITH_EACH_ENGINE(a_command_keeps_its_streams_and_status),
        cmocka_unit_test(a_command_inherits_nothing_of_ptops),
        cmocka_unit_test(the_duration_ends_a_started_command),
        cmocka_unit_test(without_a_terminal_it_prints_the_report),
        cmocka_unit_test(rolling_snapshots_leave_no_gap),
        cmocka_unit_test(a_failed_save_keeps_the_profile),
        cmocka_unit_test(a_hung_or_flooding_hook_holds_nothing_up),
        cmocka_unit_test(a_fifo_that_nobody_reads_holds_nothing_up),
        cmocka_unit_test(under_sudo_all_belongs_to_the_invoking_user),
        WITH_EACH_ENGINE(exit_or_exec_during_the_attach_is_harmless),
        cmocka_unit_test(wrong_usage_gets_one_line),
        cmocka_unit_test(a_bad_target_gets_one_line),
        cmocka_unit_test(a_kernel_thread_is_refused),
        cmocka_unit_test(another_users_process_is_refused),
        cmocka_unit_test(a_missing_proc_is_named),
        cmocka_unit_test(the_doctor_names_remedies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
