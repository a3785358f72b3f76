// The screen on running processes.
#include "tests/support/raw_terminal.h"
#include "tests/support/terminal.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

// Shares are loose here: the sampler's own tests measure them.
#define SHARE_OF(name) "^ +([0-9.]+) .*  " name " "
#define SAMPLES "^ ([0-9,]+) samples"

static Terminal *watch(const char *user, pid_t target, const char *options)
{
    Terminal *terminal = terminal_start(110, 30, "%s ptop %s -p %d", user, options, target);
    terminal_expect(terminal, "target-shop %d", target);
    return terminal;
}

static void walk_through_every_view(const char *user)
{
    pid_t target = start_ready_program("%s target-shop", user);
    g_autoptr(Terminal) t = watch(user, target, "");
    terminal_expect(t, "● profiling .* cpu \\d+%% +1 thread +997 Hz (perf|ptrace)");
    terminal_expect_number(t, SAMPLES, 300, 1e9);
    terminal_expect(t, "complete.* 0 lost · ptop [0-9.]+%% cpu");
    terminal_expect_number(t, SHARE_OF("price_items"), 50, 70);
    terminal_search(t, "format_money");
    terminal_keys(t, "Enter");
    terminal_expect_number(t, SHARE_OF("write_invoice"), 65, 85);
    terminal_keys(t, "2");
    terminal_expect_number(t, SHARE_OF("handle_order"), 85, 100);
    terminal_keys(t, "4");
    terminal_expect(t, "▾ handle_order.*\n.* price_items");
    terminal_keys(t, "5");
    terminal_expect(t, "▏price_items.*▏write_invoice");
    terminal_keys(t, "6");
    terminal_expect(t, "target-shop +%d .*[▁-█]", target);
    terminal_keys(t, "1");
    terminal_search(t, "price_items");
    terminal_expect(t, "shop.c:\\d+");
    terminal_keys(t, "a a");
    terminal_expect(t, "ASSEMBLY(.|\n)*^ +[0-9.]+ .*imul ");
    terminal_keys(t, "q");
    terminal_expect(t, "\\[status 0\\]");
    assert_int_equal(kill_program(target), 128 + SIGKILL);
}

static void every_view_works_as_root(G_GNUC_UNUSED void **state)
{
    if (geteuid() != 0)
        skip_because("not root");
    walk_through_every_view("");
}

static void every_view_works_as_an_ordinary_user(G_GNUC_UNUSED void **state)
{
    g_autofree char *user =
        g_strdup_printf("%s env XDG_STATE_HOME=%s/user", as_ordinary_user(), scratch_dir());
    walk_through_every_view(user);
}

static void run_control_reaches_the_screen_and_the_events(G_GNUC_UNUSED void **state)
{
    pid_t target = start_ready_program("target-shop");
    g_autoptr(Terminal) t = watch("", target, "--paused --events events");
    terminal_expect(t, "Press s to start");
    terminal_keys(t, "s");
    terminal_expect_number(t, SAMPLES, 100, 1e9);
    kill(terminal_ptop(t), SIGUSR1);
    terminal_expect(t, "■ stopped(.|\n)*profiling stopped");
    double samples = terminal_expect_number(t, SAMPLES, 100, 1e9);
    terminal_keys(t, "r");
    terminal_expect(t, "^ 0 samples");
    terminal_keys(t, "u");
    terminal_expect_number(t, SAMPLES, samples - 0.5, samples + 0.5);
    kill(terminal_ptop(t), SIGUSR2);
    terminal_expect(t, "saved .*ptop-target-shop-%d-.*pprof", target);
    terminal_type(t, "wabsent/x.pprof\r");
    terminal_expect(t, "absent/x.pprof(.|\n)*L \\d notice");
    terminal_keys(t, "L");
    terminal_expect(t, "absent(.|\n)*saved(.|\n)*reset(.|\n)*stopped\n(.|\n)*profiling started");
    terminal_expect_no(t, "L \\d notice");
    terminal_keys(t, "Escape s");
    terminal_expect(t, "● profiling");
    kill_program(target);
    terminal_expect(t, "■ exited(.|\n)*price_items");
    terminal_keys(t, "q");
    terminal_expect(t, "\\[status 0\\]");
    g_autofree char *events = shell_output("grep -o 'started\\|stopped' events | xargs");
    assert_string_equal(events, "started stopped started stopped\n");
}

static void a_baseline_shows_what_changed_since(G_GNUC_UNUSED void **state)
{
    pid_t target = start_ready_program("target-shop");
    g_autoptr(Terminal) t = watch("", target, "");
    terminal_expect_number(t, SAMPLES, 300, 1e9);
    terminal_keys(t, "Down b");
    terminal_expect(t, "baseline taken");
    kill(target, SIGUSR1);
    terminal_expect(t, "FUNCTION.*\n.* new .* recount_stock");
    terminal_keys(t, "b");
    // The selection has stayed on its function while the rows re-sorted.
    terminal_expect(t, "all time(.|\n)*▲.*recount_stock(.|\n)*^ format_money  target-shop");
    kill_program(target);
}

static void waiting_is_one_key_away(G_GNUC_UNUSED void **state)
{
    pid_t target = start_ready_program("target-shop pool");
    g_autoptr(Terminal) t = watch("", target, "");
    terminal_expect(t, "pack_boxes");
    terminal_keys(t, "c");
    terminal_expect(t, "4 idle threads hidden(.|\n)*\\[sleep\\]");
    terminal_keys(t, "6");
    terminal_expect(t, "RUNNING +RUNNABLE +BLOCKED .*WAITS ON(.|\n)*packer-\\* \\(3\\)");
    terminal_keys(t, "i");
    terminal_expect(t, "sleeper \\(4\\) idle .*s .*(pause|sleep|signal)");
    kill_program(target);
}

static void the_first_wall_clock_screen_points_at_a_lock(G_GNUC_UNUSED void **state)
{
    pid_t target = start_ready_program("target-waits lock");
    g_autoptr(Terminal) t = terminal_start(110, 30, "ptop --wall -p %d", target);
    terminal_expect(t, "33 idle threads hidden(.|\n)*\\[futex\\] under want_lock.*\n.*\\[sleep\\] "
                       "under .*hold_lock");
    kill_program(target);
}

static void the_picker_attaches_detaches_and_picks_again(G_GNUC_UNUSED void **state)
{
    g_autofree char *name = g_strdup_printf("shop%d", getpid());
    g_free(shell_output("cp bin/target-shop bin/%s", name));
    pid_t plain = start_ready_program("%s", name), pool = start_ready_program("%s pool", name);
    g_autofree char *pool_command = g_strdup_printf("%s pool", name);
    g_autofree char *plain_pid = g_strdup_printf("%d %s %s", plain, g_get_user_name(), name);
    g_autoptr(Terminal) t = terminal_start(100, 30, "ptop --name %s", name);
    terminal_expect(t, "COMMAND\n.*%s.*\n.*%s.*\n\n", name, name);
    terminal_search(t, pool_command);
    terminal_expect(t, "COMMAND\n +%d .*\n\n", pool);
    terminal_keys(t, "Enter");
    terminal_expect(t, "%s %d +● profiling(.|\n)*pack_boxes", name, pool);
    terminal_keys(t, "D");
    terminal_expect(t, "○ detached(.|\n)*pack_boxes");
    terminal_keys(t, "p");
    terminal_search(t, plain_pid);
    terminal_expect(t, "COMMAND\n +%d .*\n\n", plain);
    terminal_keys(t, "Enter");
    terminal_expect(t, "%s %d +● profiling(.|\n)*price_items", name, plain);
    terminal_expect_no(t, "pack_boxes");
    kill_program(plain);
    kill_program(pool);
}

static void a_started_command_has_a_terminal_and_runs_again(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = terminal_start(100, 30, "ptop -- target-shop chatty");
    terminal_expect(t, "price_items");
    terminal_keys(t, "o");
    terminal_expect(t, "^ line 50000.*\n red on a terminal.*\n 100%%");
    terminal_type(t, "\rhello\r");
    terminal_expect(t, "exited with status 7(.|\n)*heard hello");
    terminal_keys(t, "R");
    terminal_expect(t, "● profiling(.|\n)*baseline: the last run(.|\n)*CHANGE(.|\n)*price_items");
    g_autofree char *command = shell_output("pgrep -P %d -x target-shop", terminal_ptop(t));
    terminal_keys(t, "q");
    terminal_expect(t, "\\[status 0\\]");
    wait_until("! grep -qs 'State:.[RS]' /proc/%s/status", g_strchomp(command));
}

static void source_opens_at_the_hottest_line_and_tells_its_age(G_GNUC_UNUSED void **state)
{
    g_free(shell_output(
        "cp '%s/tests/targets/screen/shop.c' . && cc -O2 -g -pthread shop.c -o aged && "
        "touch -d yesterday aged",
        SOURCE_ROOT));
    g_autoptr(Terminal) t = terminal_start(100, 30, "ptop -- ./aged");
    terminal_expect(t, "^ price_items .*shop.c");
    terminal_search(t, "price_items");
    terminal_keys(t, "a");
    terminal_expect(t, "newer than the binary(.|\n)*^ +[0-9.]+ +[0-9.]+ █.* the hottest line");
    terminal_type(t, "waged.pprof\r");
    terminal_expect(t, "saved aged.pprof");

    g_autoptr(Terminal) saved = terminal_start(100, 30, "ptop view aged.pprof");
    terminal_expect(saved, "price_items");
    terminal_search(saved, "price_items");
    terminal_keys(saved, "a a");
    terminal_expect(saved, "^ +[0-9.]+ .*imul .*shop.c:\\d+");
}

static void unnamed_code_says_where_it_sits_and_what_to_do(G_GNUC_UNUSED void **state)
{
    g_free(shell_output("strip -K handle_order -o bare bin/target-shop"));
    g_autoptr(Terminal) t = terminal_start(100, 30, "ptop -- ./bare");
    terminal_expect(
        t, "bare\\+0x[0-9a-f]+ under handle_order(.|\n)*most of it in bare: install its debug");
}

static void a_frozen_or_stopped_screen_writes_nothing(G_GNUC_UNUSED void **state)
{
    pid_t target = start_ready_program("target-shop");
    RawTerminal t = raw_terminal_start(100, 30, "ptop -p %d", target);
    raw_terminal_expect(&t, "shop.c:");
    for (const char *const *keys = (const char *const[]){"z", "zs", NULL}; *keys; keys++) {
        raw_terminal_send(&t, *keys);
        raw_terminal_expect(&t, strchr(*keys, 's') ? "stopped" : "frozen");
        // The last lines and names may still be on their way.
        int tries = 0;
        while (raw_terminal_watch(&t, 1200) > 0)
            assert_true(++tries < 4);
    }
    assert_int_equal(raw_terminal_quit(&t), 0);
    kill_program(target);
}

static void an_attach_error_is_one_line_and_no_screen(G_GNUC_UNUSED void **state)
{
    pid_t gone = start_program("true");
    wait_program(gone);
    g_autoptr(Terminal) t = terminal_start(200, 30, "ptop -p %d", gone);
    terminal_expect(t, "\\Aptop: .*%d.*\n\\[status 1\\]", gone);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_view_works_as_root),
        cmocka_unit_test(every_view_works_as_an_ordinary_user),
        cmocka_unit_test(run_control_reaches_the_screen_and_the_events),
        cmocka_unit_test(a_baseline_shows_what_changed_since),
        cmocka_unit_test(waiting_is_one_key_away),
        cmocka_unit_test(the_first_wall_clock_screen_points_at_a_lock),
        cmocka_unit_test(the_picker_attaches_detaches_and_picks_again),
        cmocka_unit_test(a_started_command_has_a_terminal_and_runs_again),
        cmocka_unit_test(source_opens_at_the_hottest_line_and_tells_its_age),
        cmocka_unit_test(unnamed_code_says_where_it_sits_and_what_to_do),
        cmocka_unit_test(a_frozen_or_stopped_screen_writes_nothing),
        cmocka_unit_test(an_attach_error_is_one_line_and_no_screen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
