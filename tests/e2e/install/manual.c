// The manual and the completions agree with the program.
#include "tests/support/terminal.h"

#define MANUAL BUILD_ROOT "/tui/manual"

static void the_reference_lists_the_commands_and_options(G_GNUC_UNUSED void **state)
{
    g_autofree char *reference = shell_output("cat '" SOURCE_ROOT "/docs/reference.md'");
    static const char *const tables[] = {"@COMMANDS@", "@OPTIONS@"};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autofree char *table = shell_output(
            "echo %s >template; '" MANUAL "/ptop-manual' markdown template", tables[i]);
        if (!strstr(reference, table)) {
            fputs(table, stderr);
            fail_msg("docs/reference.md should hold the text above");
        }
    }
}

static void assert_completes(const char *shell_command)
{
    static const char *const cases[][2] = {
        {"ptop rep", "ptop report"},
        {"ptop diff --fail", "ptop diff --fail-above"},
        {"ptop record --engine pt", "ptop record --engine ptrace"},
        {"ptop --histogram li", "ptop --histogram linear"},
        {"ptop view compl", "ptop view completed.pprof"},
        {"ptop record -o compl", "ptop record -o completed.pprof"},
        {"ptop -F 99 -- target-sha", "ptop -F 99 -- target-shares"},
    };
    g_free(shell_output("touch completed.pprof"));
    g_autoptr(Terminal) terminal = terminal_start(100, 10, "%s", shell_command);
    terminal_expect(terminal, "^ready>");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        terminal_type(terminal, cases[i][0]);
        terminal_keys(terminal, "Tab");
        terminal_expect(terminal, "^ready> %s", cases[i][1]);
        terminal_keys(terminal, "C-u");
    }
}

static void bash_completes(G_GNUC_UNUSED void **state)
{
    if (!g_file_test("/usr/share/bash-completion/bash_completion", G_FILE_TEST_EXISTS))
        skip_because("bash-completion is not installed");
    g_free(shell_output("echo '. /usr/share/bash-completion/bash_completion; . \"" MANUAL
                        "/ptop\"; PS1=\"ready> \"; unset HISTFILE' >bashrc"));
    assert_completes("bash --rcfile bashrc");
}

static void zsh_completes(G_GNUC_UNUSED void **state)
{
    if (!have_program("zsh"))
        skip_because("zsh is not installed");
    g_free(shell_output("echo 'fpath+=(\"" MANUAL "\"); autoload compinit; compinit -uD; "
                        "bindkey -e; PS1=\"ready> \"' >.zshrc"));
    assert_completes("ZDOTDIR=. zsh -d");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_lists_the_commands_and_options),
        cmocka_unit_test(bash_completes),
        cmocka_unit_test(zsh_completes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
