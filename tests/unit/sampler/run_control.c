// The state machine, driven directly.
#include "sampler/probes/request.h"
#include "sampler/sampler.h"
#include "symbols/lines.h"
#include "tests/support/settings.h"

#include <signal.h>
#include <unistd.h>

// One letter for each event: Started, stoPped, Reset, eXited.
static void note_event(void *log, const Event *event)
{
    if (event->kind != EVENT_NOTICE)
        g_string_append_c(log, "SPRWX"[event->kind]);
}

static SamplerOptions options_for(GString *log)
{
    return (SamplerOptions){.rate_hz = 997,
                            .max_depth = 1000,
                            .memory_cap = 256 << 20,
                            .listener = note_event,
                            .listener_data = log};
}

static void assert_objects(bool (*command)(Sampler *, GError **), Sampler *sampler,
                           const char *objection)
{
    g_autoptr(GError) error = NULL;
    assert_false(command(sampler, &error));
    assert_true(g_error_matches(error, SAMPLER_ERROR, SAMPLER_ERROR_STATE));
    assert_string_equal(error->message, objection);
}

static void commands_must_fit_the_state(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) log = g_string_new(NULL);
    SamplerOptions options = options_for(log);
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Sampler) sampler = sampler_new(&options, profile);
    assert_objects(sampler_start, sampler, "not attached to a process");
    assert_objects(sampler_detach, sampler, "not attached to a process");

    pid_t target = start_ready_program("target-shares");
    assert_true(sampler_attach(sampler, target, NULL));
    assert_objects(sampler_start, sampler, "profiling is already started");
    assert_objects(sampler_undo_reset, sampler, "there is no reset to undo");
    assert_true(sampler_stop(sampler, NULL));
    assert_objects(sampler_stop, sampler, "profiling is already stopped");
    assert_true(sampler_start(sampler, NULL));
    assert_true(sampler_reset(sampler, NULL));
    kill_program(target);
    while (sampler_status(sampler).state != RUN_TARGET_GONE)
        g_usleep(1000);
    assert_objects(sampler_start, sampler, "the process has exited");
    assert_string_equal(log->str, "SPSRPX");
}

static uint64_t wall_ns(Sampler *sampler)
{
    g_autoptr(Profile) snapshot = sampler_snapshot(sampler, false, 0, NULL, NULL);
    return profile_info(snapshot)->wall_ns;
}

static void stopped_time_does_not_count_and_undo_restores_time(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) log = g_string_new(NULL);
    SamplerOptions options = options_for(log);
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Sampler) sampler = sampler_new(&options, profile);
    pid_t target = start_ready_program("target-shares");
    assert_true(sampler_attach(sampler, target, NULL));
    g_usleep(100000);
    assert_true(sampler_stop(sampler, NULL));
    uint64_t before = wall_ns(sampler);
    assert_true(before >= 100 * NS_PER_MS);
    g_usleep(50000);
    assert_int_equal(wall_ns(sampler), before);

    assert_true(sampler_reset(sampler, NULL));
    assert_int_equal(wall_ns(sampler), 0);
    assert_true(sampler_start(sampler, NULL));
    assert_true(sampler_stop(sampler, NULL));
    uint64_t since = wall_ns(sampler);
    assert_true(sampler_undo_reset(sampler, NULL));
    assert_true(wall_ns(sampler) >= before + since);
    kill_program(target);
}

static void waits_are_described(G_GNUC_UNUSED void **state)
{
    static const char *const expected[][2] = {
        {"lock", "^futex 0x[0-9a-f]+ held by \\d+$"},
        {"others", "^read pipe:\\[\\d+\\] \\(fd \\d+\\)$"},
        {"others", "^accept tcp 127.0.0.1:\\d+ \\(fd \\d+\\)$"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        g_autoptr(GString) log = g_string_new(NULL);
        SamplerOptions options = options_for(log);
        g_autoptr(Profile) profile = profile_new();
        g_autoptr(Sampler) sampler = sampler_new(&options, profile);
        pid_t target = start_ready_program("target-waits %s", expected[i][0]);
        assert_true(sampler_attach(sampler, target, NULL));
        assert_true(sampler_sample_waiting(sampler, NULL));
        wall_ns(sampler);
        g_autoptr(GArray) waits = sampler_list_waits(sampler);
        kill_program(target);
        int matches = 0;
        for (guint j = 0; j < waits->len; j++)
            matches += g_regex_match_simple(expected[i][1],
                                            g_array_index(waits, ThreadWait, j).description, 0, 0);
        assert_int_equal(matches, i == 0 ? 5 : 1);
    }
}

static size_t open_descriptors(void)
{
    size_t count = 0;
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    while (g_dir_read_name(folder))
        count++;
    return count;
}

static void one_round(pid_t target, EngineChoice engine, bool libunwind)
{
    g_autoptr(GString) log = g_string_new(NULL);
    SamplerOptions options = options_for(log);
    options.engine = engine;
    options.libunwind_only = libunwind;
    options.wall = true;
    g_autoptr(ProbePlan) plan = options.probes = probe_plan_new();
    if (engine == ENGINE_PERF)
        assert_true(probe_plan_add_option(plan, "node", "main", NULL));
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Sampler) sampler = sampler_new(&options, profile);
    assert_true(sampler_attach(sampler, target, NULL));
    g_usleep(3000);
    assert_true(sampler_stop(sampler, NULL) && sampler_start(sampler, NULL) &&
                sampler_reset(sampler, NULL) && sampler_detach(sampler, NULL));
    assert_string_equal(log->str, "SPSRP");
}

// PTOP_TEST_ROUNDS raises the count for a soak. LeakSanitizer watches the memory.
static void rounds_of_attaching_leak_no_descriptor_or_probe(G_GNUC_UNUSED void **state)
{
    const char *asked = g_getenv("PTOP_TEST_ROUNDS");
    gint64 rounds = asked ? g_ascii_strtoll(asked, NULL, 10) : 20;
    pid_t target = start_ready_program("target-waits others");
    // libunwind opens a pipe when it is first used, and keeps it.
    one_round(target, ENGINE_PTRACE, true);
    size_t descriptors = open_descriptors();
    for (gint64 round = 0; round < rounds; round++)
        one_round(target, round % 2 ? ENGINE_PTRACE : ENGINE_PERF, false);
    assert_int_equal(open_descriptors(), descriptors);
    assert_false(has_uprobe_definitions(getpid()));
    assert_int_equal(kill_program(target), 128 + SIGKILL);
}

int main(int argc, char **argv)
{
    line_resolver_serve_if_child(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_must_fit_the_state),
        cmocka_unit_test(stopped_time_does_not_count_and_undo_restores_time),
        cmocka_unit_test(waits_are_described),
        cmocka_unit_test(rounds_of_attaching_leak_no_descriptor_or_probe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
