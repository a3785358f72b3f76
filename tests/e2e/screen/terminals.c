// Odd terminals, odd names, and every way out.
#include "tests/e2e/screen/fixture.h"

#include <signal.h>
#include <string.h>

static void names_are_shortened_aligned_and_harmless(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = terminal_start(80, 24, "ptop view odd.folded");
    terminal_expect(t, "^ +50.0 .*LookupBucketFor<…>");
    terminal_expect(t, "^ +30.0 .*  計算する関数");
    terminal_expect(t, "evil\\\\x1b\\[2J\\\\x1b\\]2");

    terminal_resize(t, 500, 200);
    terminal_expect(t, "^ llvm::DenseMapBase<llvm::DenseMap<.*const&\\) const(.*\n){3}\\z");
}

static void deep_stacks_fold_and_unfold(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = terminal_start(120, 24, "ptop view odd.folded");
    terminal_expect(t, "q quit");
    terminal_keys(t, "4 G *");
    terminal_expect(t, "▾ ping.*\n.*  pong.*\n\n");
    terminal_keys(t, "F g * G");
    terminal_expect(t, "▾ ping.*\n +1.0 +1.0 .*  pong.*\n pong");
}

static void plain_terminals_get_plain_text(G_GNUC_UNUSED void **state)
{
    static const char *const starts[] = {"LANG=C ptop view", "TERM=vt100 ptop view",
                                         "ptop view --ascii"};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        g_autoptr(Terminal) t = terminal_start(80, 24, "%s odd.folded", starts[i]);
        assert_true(
            g_str_is_ascii(terminal_expect(t, "^ +50.0 #+ .*LookupBucketFor(.|\n)*q quit")));
        terminal_keys(t, "Down Down Enter");
        terminal_expect(t, "Top of stack > evil");
        terminal_keys(t, "5");
        assert_true(g_str_is_ascii(terminal_expect(t, "^\\|main")));
    }
}

static void no_color_is_honoured(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = terminal_start(80, 24, "NO_COLOR=1 ptop view shop.pprof");
    terminal_expect(t, "q quit");
    terminal_keys(t, "5");
    terminal_expect(t, "│main.*│pack_boxes");
    const char *styled = terminal_styled(t);
    assert_contains(styled, "7m");
    assert_false(g_regex_match_simple("[[;][34][0-8][;m]", styled, 0, 0));
}

static void a_terminal_that_cannot_draw_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t =
        terminal_start(200, 24, "TERM=dumb ptop view shop.pprof; TERM=absent ptop view shop.pprof");
    terminal_expect(t, "\\Aptop: .*\"dumb\".*\nptop: .*\"absent\".*\n\\[status 1\\]");
}

static void small_screens_keep_the_rows(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = terminal_start(80, 24, "ptop view shop.pprof");
    terminal_expect(t, "^ \\? help .* q quit\n\\z");
    terminal_resize(t, 1, 1);
    terminal_keys(t, "Down");
    terminal_resize(t, 40, 5);
    terminal_expect(t, "28.0 .*format_money(.|\n)*q quit\n\\z");
    terminal_resize(t, 80, 24);
    terminal_expect(t, "^ format_money  shop(.*\n){3}\\z");
}

static void unknown_key_sequences_do_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = terminal_start(80, 24, "ptop view shop.pprof");
    terminal_expect(t, "q quit");
    terminal_type(t, "\033[25;5qj");
    terminal_expect(t, "all time(.|\n)*^ format_money  shop");
}

static void keys_come_from_the_terminal_when_a_profile_is_piped(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = terminal_start(80, 24, "cat shop.pprof | ptop view - && ptop view");
    terminal_expect(t, "price_items");
    terminal_keys(t, "2");
    terminal_expect(t, "handle_order");
    terminal_keys(t, "q");
    terminal_expect(t, "FUNCTION.*\n.*price_items");
}

static void assert_restored(Terminal *terminal)
{
    assert_string_equal(
        terminal_property(terminal, "#{alternate_on}#{cursor_flag}#{mouse_any_flag}"), "010");
}

static void assert_profile_kept(pid_t target)
{
    g_autoptr(Terminal) t = terminal_start(80, 24, "ptop view");
    terminal_expect(t, "target-shop %d +○ saved(.|\n)*price_items", target);
}

static void every_way_out_restores_the_terminal_and_keeps_the_profile(G_GNUC_UNUSED void **state)
{
    static const int signals[] = {0, SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        pid_t target = start_ready_program("target-shop");
        g_autoptr(Terminal) t =
            terminal_start(80, 24, "was=$(stty -g); ptop -p %d && test $was = $(stty -g)", target);
        terminal_expect(t, "price_items");
        if (signals[i])
            kill(terminal_ptop(t), signals[i]);
        else
            terminal_keys(t, "C-c");
        terminal_expect(t, "\\[status 0\\]");
        assert_restored(t);
        assert_int_equal(kill_program(target), 128 + SIGKILL);
        assert_profile_kept(target);
    }
}

// With SIGHUP ignored by the shell, only the dead terminal itself tells ptop.
static void a_hang_up_keeps_the_profile_and_ends_ptop(G_GNUC_UNUSED void **state)
{
    pid_t target = start_ready_program("target-shop");
    Terminal *t = terminal_start(
        80, 24, "trap '' HUP; ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 ptop -p %d", target);
    terminal_expect(t, "price_items");
    pid_t ptop = terminal_ptop(t);
    terminal_hang_up(t);
    wait_until("! grep -qs 'State:.[RSD]' /proc/%d/status", ptop);
    kill_program(target);
    assert_profile_kept(target);
}

static void ctrl_z_lets_go_and_resumes(G_GNUC_UNUSED void **state)
{
    pid_t target = start_ready_program("target-shop");
    g_autoptr(Terminal) t = terminal_start(
        80, 24, "set -m; ptop --engine ptrace -p %d; echo suspended; read -r; fg", target);
    terminal_expect(t, "ptrace(.|\n)*price_items");
    terminal_keys(t, "C-z");
    terminal_expect(t, "suspended");
    assert_restored(t);
    g_free(shell_output("grep -q 'TracerPid:.0$' /proc/%d/status", target));
    terminal_resize(t, 100, 30);
    terminal_keys(t, "Enter");
    double samples = terminal_expect_number(t, "● profiling(?:.*\n){28} ([0-9,]+) samples", 1, 1e9);
    terminal_expect_number(t, "([0-9,]+) samples", samples + 1, 1e9);
    terminal_keys(t, "q");
    terminal_expect(t, "\\[status 0\\]");
    assert_restored(t);
    kill_program(target);
}

static int set_up(G_GNUC_UNUSED void **state)
{
    write_shop_profile();
    write_odd_profile();
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_shortened_aligned_and_harmless),
        cmocka_unit_test(deep_stacks_fold_and_unfold),
        cmocka_unit_test(plain_terminals_get_plain_text),
        cmocka_unit_test(no_color_is_honoured),
        cmocka_unit_test(a_terminal_that_cannot_draw_is_refused),
        cmocka_unit_test(small_screens_keep_the_rows),
        cmocka_unit_test(unknown_key_sequences_do_nothing),
        cmocka_unit_test(keys_come_from_the_terminal_when_a_profile_is_piped),
        cmocka_unit_test(every_way_out_restores_the_terminal_and_keeps_the_profile),
        cmocka_unit_test(a_hang_up_keeps_the_profile_and_ends_ptop),
        cmocka_unit_test(ctrl_z_lets_go_and_resumes),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
