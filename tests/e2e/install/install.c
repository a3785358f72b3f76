// ptop works from wherever it is installed, away from the checkout.
#include "tests/support/programs.h"

static void assert_installed(const char *prefix)
{
    g_autoptr(json_t) report =
        shell_json("%s %s/bin/ptop record -o - -- target-shares 0.5 | %s/bin/ptop report - "
                   "--format json --by line",
                   as_ordinary_user(), prefix, prefix);
    g_autofree char *text = json_dumps(report, 0);
    assert_contains(text, "\"sixty ");
    assert_contains(text, "shares.c");
    g_autofree char *page = shell_output("MANWIDTH=200 man -M %s/share/man ptop", prefix);
    assert_contains(page, "--frequency HZ");
    assert_contains(page, "expand everything below the selected row");
    g_free(shell_output("cd %s/share && ls bash-completion/completions/ptop zsh/*/_ptop "
                        "doc/ptop/guide.md",
                        prefix));
}

static void from_the_package(G_GNUC_UNUSED void **state)
{
    if (!have_program("dpkg-shlibdeps"))
        skip_because("dpkg-dev is not installed");
    g_free(shell_output("dpkg -x \"$('" SOURCE_ROOT "/dev' package \"$PWD\")\" unpacked"));
    assert_installed("unpacked/usr");
    g_autofree char *depends = shell_output("dpkg -f ptop_*.deb Depends");
    assert_contains(depends, "libdwarf");
    assert_contains(depends, "libncursesw");
    g_autofree char *plan = shell_output("apt-get install --simulate --reinstall ./ptop_*.deb");
    assert_contains(plan, "Inst ptop");
}

static void from_a_clone(G_GNUC_UNUSED void **state)
{
    if (!g_file_test(SOURCE_ROOT "/.git", G_FILE_TEST_EXISTS))
        skip_because("the source is not a git checkout");
    g_free(shell_output("git clone -q 'file://" SOURCE_ROOT "' clone && cd clone && "
                        "meson setup build --prefix \"$PWD/../prefix\" -Dtests=disabled "
                        "-Dbuildtype=plain && meson install -C build && cd .. && rm -rf clone"));
    assert_installed("prefix");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(from_the_package),
                                       cmocka_unit_test(from_a_clone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
