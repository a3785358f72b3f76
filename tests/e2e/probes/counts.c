// Counts, times and values are right, whatever the shape of the code.
#include "tests/e2e/probes/probing.h"

#define TARGET_SOURCE SOURCE_ROOT "/tests/targets/probes/probed.c"

static void calls_are_counted_for_each_caller(void **state)
{
    g_autoptr(json_t) report =
        probe_command(state, "--time leaf --time libc:strtol", "target-probed calls 500");
    assert_timed(report, "leaf", 1500, 0);
    assert_int_equal(figure(node_in(report, "libc:strtol"), "hits"), 501);
    assert_int_equal(calls_in(report, "first_caller", "leaf"), 500);
    assert_int_equal(calls_in(report, "second_caller", "leaf"), 1000);
    g_autofree char *calls = shell_output("ptop report last.pprof --format calls");
    assert_contains(calls, "# count callee caller time\n");
    assert_contains(calls, "\n1000 leaf second_caller ");
    assert_null(strstr(calls, " main _"));
    g_autofree char *text = shell_output("ptop report last.pprof --view probes");
    assert_contains(text, "second_caller -> leaf");
}

static void recursion_pairs_by_stack_pointer(void **state)
{
    g_autoptr(json_t) report =
        probe_command(state, "--time recurse", "target-probed recursion 1000");
    assert_timed(report, "recurse", 1000, 0);
    assert_int_equal(calls_in(report, "recurse", "recurse"), 999);
}

static void a_tail_call_is_part_of_its_caller(void **state)
{
    g_autoptr(json_t) report =
        probe_command(state, "--value tail_caller=return --time tail_caller --time take_a_while",
                      "target-probed shapes 100");
    assert_timed(report, "tail_caller", 100, 0);
    assert_timed(report, "take_a_while", 100, 0);
    assert_in_range(figure(leg_in(report, "tail_caller", NULL), "p50_ns"), 95000, 115000);
    assert_in_range(figure(leg_in(report, "take_a_while", NULL), "p50_ns"), 95000, 110000);
    assert_int_equal(figure(node_in(report, "tail_caller:return=return"), "histogram.sum"), 700);
}

static void odd_entries_and_exits_count_once(void **state)
{
    static const char *const functions[] = {"has_cold_exit", "jumps_to_entry",
                                            "leaves_conditionally", "switches_or_leaves"};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        g_autofree char *option = g_strconcat("--time ", functions[i], NULL);
        g_autoptr(json_t) report = probe_command(state, option, "target-probed shapes 100");
        assert_timed(report, functions[i], 100, 0);
    }
}

static void uprobes_have_no_limit_of_exits(void **state)
{
    g_autoptr(json_t) report =
        probe_command(state, "--time has_many_returns", "target-probed shapes 100");
    assert_timed(report, "has_many_returns", 100, 0);
}

static void an_ifunc_is_probed_in_the_implementation_in_use(void **state)
{
    const char *option = uses_uprobes(state) ? "--time memmove" : "--node memmove";
    g_autoptr(json_t) few = probe_command(state, option, "target-probed copies 100");
    g_autoptr(json_t) many = probe_command(state, option, "target-probed copies 900");
    assert_int_equal(
        figure(node_in(many, "memmove"), "hits") - figure(node_in(few, "memmove"), "hits"), 800);
    // The two share their code, which goes by the shorter name.
    if (uses_uprobes(state))
        assert_int_equal(calls_in(many, "copies", "memcpy"), 900);
}

static void a_call_under_way_at_the_attach_is_left_out(void **state)
{
    pid_t target = start_gated(state, "target-probed mid_call 200");
    g_autoptr(json_t) report =
        finish_probing(start_probing(state, "--time waits_inside", target), target);
    assert_timed(report, "waits_inside", 200, 0);
}

static void legs_restart_cancel_and_add_themselves(void **state)
{
    const char *command = "target-probed steps 100";
    g_autoptr(json_t) any =
        probe_command(state, "--leg step_a..step_b --leg step_a..step_c", command);
    assert_int_equal(json_array_size(json_object_get(any, "legs")), 2);
    assert_int_equal(figure(leg_in(any, "step_a", "step_b"), "count"), 50);
    assert_int_equal(figure(leg_in(any, "step_a", "step_b"), "ignored"), 50);
    assert_int_equal(figure(leg_in(any, "step_a", "step_c"), "count"), 100);

    g_autoptr(json_t) next = probe_command(
        state, "--leg step_a..step_c --node step_b --legs auto --track successor", command);
    assert_int_equal(json_array_size(json_object_get(next, "legs")), 4);
    assert_int_equal(figure(leg_in(next, "step_a", "step_c"), "count"), 50);
    assert_int_equal(figure(leg_in(next, "step_a", "step_c"), "ignored"), 50);
    assert_int_equal(figure(leg_in(next, "step_c", "step_a"), "count"), 99);
}

static char *line_location(const char *comment)
{
    return shell_output("printf probed.c:%%d $(grep -n '// %s' '%s' | cut -d: -f1)", comment,
                        TARGET_SOURCE);
}

static void every_inlined_copy_counts(void **state)
{
    g_autofree char *line = line_location("the inlined line");
    g_autofree char *options = g_strdup_printf("--node %s --node always_inlined", line);
    g_autoptr(json_t) report = probe_command(state, options, "target-probed values 100");
    assert_int_equal(figure(node_in(report, line), "hits"), 150);
    assert_int_equal(figure(node_in(report, "always_inlined"), "hits"), 150);
}

static void assert_values(json_t *report, const char *name, int64_t count, int64_t sum)
{
    json_t *node = node_in(report, name);
    if (figure(node, "histogram.count") != count || figure(node, "histogram.sum") != sum)
        fail_msg("%s: %d values with the sum %" G_GINT64_FORMAT, name,
                 (int)figure(node, "histogram.count"), figure(node, "histogram.sum"));
}

static void values_in_registers_are_read(void **state)
{
    g_autoptr(json_t) report = probe_command(
        state,
        "--value takes_values=arg1 --histogram linear:0:2:3 --value takes_values=small "
        "--value takes_values=edi --value takes_values=return",
        "target-probed values 100");
    assert_values(report, "takes_values=arg1", 100, 250);
    assert_values(report, "takes_values=small", 100, 250);
    assert_values(report, "takes_values=edi", 100, 250);
    assert_values(report, "takes_values:return=return", 100, -250);
    assert_int_equal(figure(node_in(report, "takes_values=arg1"), "histogram.underflow"), 20);
    assert_int_equal(figure(node_in(report, "takes_values=arg1"), "histogram.overflow"), 20);
}

static void values_in_memory_are_read(void **state)
{
    g_autofree char *line = line_location("the line with a local");
    g_autofree char *local = g_strconcat(line, "=local", NULL);
    g_autofree char *options = g_strdup_printf(
        "--value %s --value takes_values=turn --value takes_values=settings.level --value "
        "takes_values=small --value 'takes_values=pointed->limit'",
        local);
    const char *const commands[] = {"target-probed values 100", "target-probed-O0 values 100"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(json_t) report = probe_command(state, options, commands[i]);
        assert_values(report, local, 100, 500);
        assert_values(report, "takes_values=small", 100, 250);
        assert_values(report, "takes_values=turn", 100, 4950);
        assert_values(report, "takes_values=settings.level", 100, -300);
        assert_values(report, "takes_values=pointed->limit", 50, 2000);
        assert_int_equal(figure(node_in(report, "takes_values=pointed->limit"), "unread"), 50);
    }
}

static void a_breakpoint_reads_the_stack(void **state)
{
    g_autoptr(json_t) report =
        probe_command(state, "--value second_caller=number", "target-probed-O0 calls 100");
    assert_values(report, "second_caller=number", 100, 4950);
}

static void the_cost_of_inner_probes_is_taken_out(void **state)
{
    g_autoptr(json_t) report =
        probe_command(state, "--time both_callers --time leaf", "target-probed calls 500");
    // It takes next to no time, and holds seven of every eight hits.
    int64_t cost_ns = figure(report, "probes.probe_ns") / 500;
    assert_in_range(figure(leg_in(report, "both_callers", NULL), "p50_ns"), 0, cost_ns / 2);
}

static void a_leg_shows_how_much_of_it_was_waiting(void **state)
{
    g_autoptr(json_t) report =
        probe_command(state, "--wall --time runs_and_sleeps", "target-probed sleeps 25");
    json_t *leg = leg_in(report, "runs_and_sleeps", NULL);
    // A busy machine makes it wait for a CPU, too.
    assert_in_range(100 * figure(leg, "waiting_ns") / figure(leg, "total_ns"), 65, 97);
}

static void a_command_can_be_sampled_with_ptrace_meanwhile(void **state)
{
    g_autoptr(json_t) report =
        probe_command(state, "--engine ptrace --time serve", "target-probed requests 300");
    assert_timed(report, "serve", 300, 0);
    assert_true(report_summary(report, "samples") > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_EACH_MECHANISM(calls_are_counted_for_each_caller),
        WITH_EACH_MECHANISM(recursion_pairs_by_stack_pointer),
        WITH_EACH_MECHANISM(a_tail_call_is_part_of_its_caller),
        WITH_EACH_MECHANISM(odd_entries_and_exits_count_once),
        WITH_UPROBES(uprobes_have_no_limit_of_exits),
        WITH_EACH_MECHANISM(an_ifunc_is_probed_in_the_implementation_in_use),
        WITH_EACH_MECHANISM(a_call_under_way_at_the_attach_is_left_out),
        WITH_EACH_MECHANISM(legs_restart_cancel_and_add_themselves),
        WITH_EACH_MECHANISM(every_inlined_copy_counts),
        WITH_EACH_MECHANISM(values_in_registers_are_read),
        WITH_UPROBES(values_in_memory_are_read),
        WITH_BREAKPOINTS(a_breakpoint_reads_the_stack),
        WITH_EACH_MECHANISM(the_cost_of_inner_probes_is_taken_out),
        WITH_EACH_MECHANISM(a_leg_shows_how_much_of_it_was_waiting),
        WITH_EACH_MECHANISM(a_command_can_be_sampled_with_ptrace_meanwhile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
