// ptop diff, as an answer to "did it help?" and as a gate.
#include "tests/unit/formats/profiles.h"

// Saves a run in which parse, render and log take these numbers of samples. With `wall_ms`, it is a
// stretch of a running process.
static void save_run(const char *name, uint64_t wall_ms, const uint64_t *samples)
{
    g_autoptr(Profile) profile =
        flat_profile(name, (const char *[]){"parse", "render", "log", NULL}, samples);
    if (wall_ms) {
        profile_info(profile)->whole_run = false;
        profile_info(profile)->wall_ns = wall_ms * NS_PER_MS;
    }
    save_snapshot(profile, name);
}

static int status_of(const char *arguments)
{
    g_auto(Outcome) outcome = shell("ptop diff %s", arguments);
    return outcome.status;
}

static void changes_are_in_time_and_noise_is_marked(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = shell_output("ptop diff base faster | tr -s ' '");
    assert_true(g_str_has_prefix(text, "CPU time: 2.00s -> 1.42s (-580.0ms, -29.0%)\n"
                                       "Wall-clock time: 2.00s -> 1.42s"));
    // The share of render rose from 40% to 58%, but its time did not change.
    assert_contains(text, "FUNCTION\n"
                          " -600.0ms -60.0% 1.00s 400.0ms faster parse\n"
                          " +20.0ms +2.5% 800.0ms 820.0ms ~ faster render\n");
    g_autofree char *totals = shell_output("ptop diff base faster --view stack | tr -s ' '");
    assert_contains(totals, " -580.0ms -29.0% 2.00s 1.42s faster main\n");
    g_free(shell_output("cmp <(ptop diff base faster) <(ptop report faster --baseline base)"));
}

static void the_gate_fails_only_a_slowdown(G_GNUC_UNUSED void **state)
{
    assert_int_equal(status_of("base again --fail-above 5"), 0);
    assert_int_equal(status_of("base faster --fail-above 5"), 0);
    assert_int_equal(status_of("base moved --fail-above 5"), 0);
    assert_int_equal(status_of("base slower"), 0);
    assert_int_equal(status_of("base slower --fail-above 25"), 0);
    assert_int_equal(status_of("base moved --fail-above 5 --focus render"), 3);
    assert_int_equal(status_of("base slower --fail-above 5 --focus misspelt"), 1);
    g_auto(Outcome) outcome = shell("ptop diff base slower --fail-above 5");
    assert_int_equal(outcome.status, 3);
    assert_contains(outcome.out, "parse");
    assert_contains(outcome.err, "grew by 20.0%");
}

static void running_processes_are_compared_per_second(G_GNUC_UNUSED void **state)
{
    save_run("short", 4000, (uint64_t[]){1000, 800, 200});
    save_run("long", 12000, (uint64_t[]){3000, 2400, 600});
    save_run("busier", 2000, (uint64_t[]){600, 480, 120});
    assert_int_equal(status_of("short long --fail-above 1"), 0);
    assert_int_equal(status_of("long busier --fail-above 10"), 3);
    g_autofree char *figures =
        shell_output("ptop diff long busier --format json | jq -c '[.summary.per_second, "
                     "(.summary.total.percent | round), .functions[0].name, "
                     "(.functions[0].self | (.before, .after | . / 1e6 | round), .noise)]'");
    assert_string_equal(figures, "[true,20,\"parse\",250,300,false]\n");
}

static void other_files_compare_only_with_their_like(G_GNUC_UNUSED void **state)
{
    g_autofree char *text =
        shell_output("ptop diff <(echo 'a;old 10') <(echo 'a;fresh 12.5') | tr -s ' '");
    assert_contains(text, " +12.5 new 0 12.5 fresh\n -10 -100.0% 10 0 old\n");
    assert_contains(text, "noise is unknown");
    assert_int_equal(status_of("base <(echo 'a 1')"), 1);
    assert_int_equal(status_of("base <(ptop report base --format folded) --sample-type us"), 0);
    assert_int_equal(status_of("base"), 2);
    assert_int_equal(status_of("base base --format calls"), 2);
}

int main(void)
{
    scratch_dir();
    save_run("base", 0, (uint64_t[]){1000, 800, 200});
    save_run("again", 0, (uint64_t[]){960, 850, 215});
    save_run("faster", 0, (uint64_t[]){400, 820, 200});
    save_run("moved", 0, (uint64_t[]){100, 1400, 200});
    save_run("slower", 0, (uint64_t[]){1200, 960, 240});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_are_in_time_and_noise_is_marked),
        cmocka_unit_test(the_gate_fails_only_a_slowdown),
        cmocka_unit_test(running_processes_are_compared_per_second),
        cmocka_unit_test(other_files_compare_only_with_their_like),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
