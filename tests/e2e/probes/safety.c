// The target behaves as it does without probes, and nothing else is touched.
#include "tests/e2e/probes/probing.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define TARGETS SOURCE_ROOT "/tests/targets/probes"

static void long_jumps_count_as_ignored(void **state)
{
    g_autoptr(json_t) report =
        probe_command(state, "--time may_jump", "target-probed long_jumps 400");
    assert_timed(report, "may_jump", 300, 100);
}

static void exceptions_count_as_ignored(void **state)
{
    if (!have_program("g++"))
        skip_because("g++ is not installed");
    g_free(shell_output("test -x throws || g++ -O2 -g -o throws '%s/throws.cpp'", TARGETS));
    g_autoptr(json_t) report = probe_command(state, "--time shop::may_throw", "./throws");
    assert_timed(report, "shop::may_throw", 750, 250);
}

static void coroutines_pair_on_their_own_stacks(void **state)
{
    g_autoptr(json_t) report =
        probe_command(state, "--time yield_inside", "target-probed coroutines 200");
    assert_timed(report, "yield_inside", 400, 0);
}

static void go_stacks_may_move(void **state)
{
    if (!have_program("go"))
        skip_because("go is not installed");
    g_free(shell_output("test -x grows || go build -o grows '%s/grows.go'", TARGETS));
    g_autoptr(json_t) report = probe_command(state, "--time main.descend", "./grows");
    int64_t repeated =
        uses_uprobes(state) ? 0 : figure(leg_in(report, "main.descend", NULL), "ignored");
    assert_timed(report, "main.descend", 4000, repeated);
    assert_int_equal(calls_in(report, "main.descend", "main.descend"), 3992);
    g_autoptr(json_t) values = probe_command(state, "--value main.descend=arg1", "./grows");
    json_t *node = node_in(values, "main.descend=arg1");
    repeated = uses_uprobes(state) ? 0 : figure(node, "hits") - 4000;
    assert_in_range(figure(node, "histogram.sum") - 8 * 500 * 501 / 2, 0, 500 * repeated);
}

static void a_seccomp_filter_sees_no_new_call(void **state)
{
    g_autoptr(json_t) report = probe_command(state, "--time leaf", "target-probed sandboxed 300");
    assert_timed(report, "leaf", 900, 0);
}

static void vector_instructions_are_left_alone(void **state)
{
    if (!__builtin_cpu_supports("avx"))
        skip_because("the CPU has no AVX");
    g_autoptr(json_t) report =
        probe_command(state, "--time starts_with_avx", "target-probed shapes 100");
    assert_timed(report, "starts_with_avx", 100, 0);
}

static void new_threads_are_counted(void **state)
{
    pid_t target = start_gated(state, "target-probed threads 100");
    g_autoptr(json_t) report =
        finish_probing(start_probing(state, "--probe-budget 0 --time leaf", target), target);
    assert_timed(report, "leaf", 1200, 0);
}

static void a_child_is_counted_only_if_followed(void **state)
{
    for (int children = 0; children < 2; children++) {
        pid_t target = start_gated(state, "target-probed forks 100");
        g_autofree char *options = g_strconcat("--probe-budget 0 --time leaf --time fork_inside",
                                               children ? " --children" : "", NULL);
        g_autoptr(json_t) report = finish_probing(start_probing(state, options, target), target);
        assert_timed(report, "fork_inside", 1, 0);
        assert_timed(report, "leaf", children ? 600 : 300, 0);
    }
}

// The bytes of a process's code that are breakpoint instructions.
static size_t count_traps(pid_t pid)
{
    g_autofree char *ranges = shell_output("grep ' r-xp .* /' /proc/%d/maps | cut -d' ' -f1", pid);
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    size_t count = 0;
    for (char *at = ranges; *at; at++) {
        uint64_t start = g_ascii_strtoull(at, &at, 16),
                 size = g_ascii_strtoull(at + 1, &at, 16) - start;
        g_autofree uint8_t *code = g_malloc(size);
        assert_int_equal(pread(memory, code, size, (off_t)start), size);
        for (size_t i = 0; i < size; i++)
            count += code[i] == 0xcc;
    }
    close(memory);
    return count;
}

static void await_traps(pid_t pid, size_t count)
{
    for (int tries = 0; tries < 1000 && count_traps(pid) != count; tries++)
        g_usleep(10000);
    assert_int_equal(count_traps(pid), count);
}

static void only_the_target_is_changed_and_only_while_profiling(void **state)
{
    pid_t target = start_gated(state, "target-probed calls 10");
    pid_t bystander = start_gated(state, "target-probed calls 10");
    size_t untouched = count_traps(target);
    pid_t ptop = start_probing(state, "--node libc:strtol --node leaf", target);
    assert_int_equal(count_traps(target), untouched + 2);
    assert_int_equal(count_traps(bystander), untouched);
    pid_t latecomer = start_ready_program("target-probed calls 10 go");
    assert_int_equal(count_traps(latecomer), untouched);

    kill(ptop, SIGUSR1);
    await_traps(target, untouched);
    kill(ptop, SIGUSR1);
    wait_for_events("profiling-started", 2);
    await_traps(target, untouched + 2);
    kill(ptop, SIGINT);
    assert_int_equal(wait_program(ptop), 0);
    assert_int_equal(count_traps(target), untouched);
    kill_program(target);
    kill_program(bystander);
    kill_program(latecomer);
}

static void the_target_outlives_a_killed_ptop(void **state)
{
    pid_t target = start_gated(state, "target-probed threads 2000000000");
    size_t untouched = count_traps(target);
    pid_t killed = start_probing(state, "--probe-budget 0 --time leaf", target);
    assert_true(!uses_uprobes(state) || has_uprobe_definitions(killed));
    g_free(shell_output("touch go; rm events"));
    wait_until("test $(ls /proc/%d/task | wc -l) = 5", target);
    kill_program(killed);
    await_traps(target, untouched);

    pid_t next = start_probing(state, "--time step_a", target);
    kill(next, SIGINT);
    assert_int_equal(wait_program(next), 0);
    assert_true(!uses_uprobes(state) ||
                (!has_uprobe_definitions(killed) && !has_uprobe_definitions(next)));
    assert_int_equal(kill_program(target), 128 + SIGKILL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_EACH_MECHANISM(long_jumps_count_as_ignored),
        WITH_EACH_MECHANISM(exceptions_count_as_ignored),
        WITH_EACH_MECHANISM(coroutines_pair_on_their_own_stacks),
        WITH_EACH_MECHANISM(go_stacks_may_move),
        WITH_EACH_MECHANISM(a_seccomp_filter_sees_no_new_call),
        WITH_EACH_MECHANISM(vector_instructions_are_left_alone),
        WITH_EACH_MECHANISM(new_threads_are_counted),
        WITH_EACH_MECHANISM(a_child_is_counted_only_if_followed),
        WITH_UPROBES(only_the_target_is_changed_and_only_while_profiling),
        WITH_EACH_MECHANISM(the_target_outlives_a_killed_ptop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
