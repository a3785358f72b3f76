// Probes on the screen.
#include "tests/e2e/probes/probing.h"
#include "tests/support/terminal.h"

static Terminal *watch(void **state, const char *options, pid_t *target, const char *job)
{
    const char *ptop = probing_ptop(state);
    *target = start_program("%s target-probed %s 2000000000", setting_user(state), job);
    wait_until("grep -q target-probed /proc/%d/comm", *target);
    Terminal *terminal = terminal_start(110, 30, "%s %s -p %d", ptop, options, *target);
    terminal_expect(terminal, "[1-9][0-9]* samples");
    return terminal;
}

static void select_on_stack(Terminal *terminal, const char *function)
{
    terminal_keys(terminal, "2");
    terminal_search(terminal, function);
    terminal_expect(terminal, "^ %s  target-probed", function);
}

static void add_typed(Terminal *terminal, const char *text)
{
    terminal_keys(terminal, "A");
    terminal_type(terminal, text);
    terminal_keys(terminal, "Enter");
}

static void a_function_is_timed_reset_and_removed(void **state)
{
    pid_t target;
    g_autoptr(Terminal) terminal = watch(state, "", &target, "requests");
    select_on_stack(terminal, "serve");
    terminal_keys(terminal, "T");
    terminal_expect(terminal, "[0-9]{3} .* 30[0-9.]+us .* leg  serve$");
    terminal_expect(terminal, "us to .* █");
    terminal_keys(terminal, "3");
    terminal_expect(terminal, "CALLS +MEAN +CALLERS");
    terminal_expect(terminal, "[0-9]{3} +[0-9.]+[um]s +requests");
    terminal_keys(terminal, "7 s r");
    terminal_expect(terminal, "^ +0 +leg  serve$");
    terminal_keys(terminal, "u");
    terminal_expect(terminal, "[0-9]{3} .* leg  serve$");
    terminal_keys(terminal, "d");
    terminal_expect(terminal, "No probes");
    kill_program(target);
}

static void one_key_times_all_callees(void **state)
{
    pid_t target;
    g_autoptr(Terminal) terminal = watch(state, "--probe-budget 0", &target, "calls");
    select_on_stack(terminal, "both_callers");
    terminal_keys(terminal, "Enter C");
    terminal_expect(terminal, "[0-9],[0-9]{3} +[0-9.]+[nu]s +first_caller");
    terminal_expect(terminal, "[0-9],[0-9]{3} +[0-9.]+[nu]s +second_caller");
    terminal_expect(terminal, uses_uprobes(state) ? "[nu]s +library_work" : "1 of the 3 callees");
    kill_program(target);
}

static void lines_and_typed_probes_are_added(void **state)
{
    pid_t target;
    g_autoptr(Terminal) terminal = watch(state, "", &target, "requests");
    select_on_stack(terminal, "usual_work");
    terminal_keys(terminal, "a");
    terminal_expect(terminal, "spin\\(300000\\)");
    terminal_keys(terminal, "T");
    terminal_expect(terminal, "[1-9][0-9] +node probed.c:[0-9]+$");
    add_typed(terminal, "serve=arg1 linear:0:1:2");
    terminal_expect(terminal, "2 and up +[1-9]");
    add_typed(terminal, "usual_wrok");
    terminal_expect(terminal, "did you mean usual_work");
    kill_program(target);
}

static void the_budget_shows_on_the_screen(void **state)
{
    pid_t target;
    g_autoptr(Terminal) terminal = watch(state, "--time leaf", &target, "calls");
    terminal_keys(terminal, "7");
    terminal_expect(terminal, "leg  leaf +disarmed");
    kill_program(target);
}

static void slow_buckets_of_a_snapshot_lead_to_their_cause(void **state)
{
    g_autoptr(json_t) report = probe_command(state, "--time serve --histogram linear:0:39ms:1",
                                             "target-probed requests 1000");
    assert_true(report_share(report, "usual_work", "total") > 20);
    g_autoptr(Terminal) terminal = terminal_start(110, 30, "ptop view last.pprof");
    terminal_expect(terminal, "samples");
    terminal_keys(terminal, "7");
    terminal_expect(terminal, "1,000 .* leg  serve");
    terminal_keys(terminal, "Enter G Enter");
    terminal_expect(terminal, "during serve, 39.0ms and up");
    terminal_expect_number(terminal, "^ +([0-9.]+) .* rare_trouble", 95, 100);
    terminal_keys(terminal, "X");
    terminal_expect_number(terminal, "^ +([0-9.]+) .* usual_work", 20, 90);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_EACH_MECHANISM(a_function_is_timed_reset_and_removed),
        WITH_EACH_MECHANISM(one_key_times_all_callees),
        WITH_EACH_MECHANISM(lines_and_typed_probes_are_added),
        WITH_BREAKPOINTS(the_budget_shows_on_the_screen),
        WITH_BREAKPOINTS(slow_buckets_of_a_snapshot_lead_to_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
