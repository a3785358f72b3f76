// Saving: names, modes, and faults that must not damage a file.
#include "tui/files/files.h"
#include "tests/unit/formats/profiles.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static Profile *example;

static void assert_shell_prints(const char *command, const char *expected)
{
    g_autofree char *output = shell_output("%s", command);
    assert_string_equal(g_strchomp(output), expected);
}

static char *save(const char *path)
{
    g_autoptr(GError) error = NULL;
    char *saved = files_save(example, path, &error);
    if (error)
        fail_msg("%s", error->message);
    return saved;
}

static void assert_save_fails(const char *path, const char *cause)
{
    g_autoptr(GError) error = NULL;
    assert_null(files_save(example, path, &error));
    assert_contains(error->message, cause);
}

static void the_ending_picks_the_format(G_GNUC_UNUSED void **state)
{
    const char *const starts[][2] = {{"a.svg", "<?xml"},     {"a.JSON", "{\"summary"},
                                     {"a.txt", "shop (pid"}, {"a.calls", "# count"},
                                     {"a.folded", ""},       {"a.out", "\x1f\x8b"}};
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        g_autofree char *path = save(starts[i][0]);
        g_autofree char *contents = NULL;
        assert_true(g_file_get_contents(path, &contents, NULL, NULL));
        assert_true(g_str_has_prefix(contents, starts[i][1]));
    }
    assert_shell_prints("grep -c '^work;parse 250000$' a.folded; stat -c %a a.out", "1\n600");
}

static void made_up_names_never_replace_a_file(G_GNUC_UNUSED void **state)
{
    for (int i = 0; i < 3; i++) {
        g_free(save(NULL));
        g_free(save("roll-%p-%t.pprof"));
    }
    assert_shell_prints("find . -name 'ptop-shop-4100-2*.pprof' -size +0 | wc -l", "3");
    assert_shell_prints("find . -name 'roll-4100-2*.pprof' -size +0 | wc -l", "3");

    g_autofree char *name = files_default_name(&(ProfileInfo){.name = "../a b%t\n", .pid = 7});
    assert_true(g_str_has_prefix(name, "ptop-.._a_b_t_-7-"));
}

static void links_pipes_and_devices_stay_what_they_are(G_GNUC_UNUSED void **state)
{
    g_free(shell_output("echo old > real && ln -s real link && mkfifo fifo"));
    g_free(save("link"));
    assert_true(files_check_writable("fifo", NULL));
    pid_t reader = start_program("cat fifo > through");
    g_free(save("fifo"));
    assert_int_equal(wait_program(reader), 0);
    assert_shell_prints("stat -c %F link fifo && cmp real through", "symbolic link\nfifo");

    // Devices of our own, so that a fault here cannot cost the machine its /dev/null.
    g_auto(Outcome) made = shell("mknod null c 1 3 && mknod full c 1 7 && echo > null");
    if (made.status != 0)
        skip_because("device files cannot be made here");
    g_free(save("null"));
    assert_save_fails("full", "No space left");
    assert_shell_prints("stat -c %F null", "character special file");
}

// Saves over "kept" in a process whose files cannot pass 100 bytes. Returns its wait status.
static int save_without_room(void (*on_full)(int))
{
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, on_full);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100});
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        _exit(files_save(example, "faults/kept", NULL) ? 0 : 1);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void a_failed_or_killed_save_damages_nothing(G_GNUC_UNUSED void **state)
{
    g_free(shell_output("mkdir faults && echo old > faults/kept"));
    assert_int_equal(WEXITSTATUS(save_without_room(SIG_IGN)), 1);
    assert_shell_prints("ls -A faults && cat faults/kept", "kept\nold");
    assert_true(WIFSIGNALED(save_without_room(SIG_DFL)));
    assert_shell_prints("ls faults && cat faults/kept", "kept\nold");
}

static void impossible_paths_are_known_early(G_GNUC_UNUSED void **state)
{
    assert_true(files_check_writable("early.pprof", NULL));
    assert_false(g_file_test("early.pprof", G_FILE_TEST_EXISTS));
    assert_false(files_check_writable("missing/a.pprof", NULL));
    assert_false(files_check_writable("missing/%t.pprof", NULL));
    assert_false(files_check_writable(".", NULL));
    assert_save_fails("missing/a.pprof", "cannot write missing/a.pprof: No such file");
}

static void the_last_profile_is_found_again(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;
    assert_null(files_load_last(&error));
    assert_contains(error->message, "no profile has been kept");
    assert_true(files_save_last(example, NULL));
    g_autoptr(Profile) last = files_load_last(NULL);
    assert_string_equal(profile_info(last)->name, "shop");
    assert_shell_prints("stat -c %a state/ptop", "700");
}

int main(void)
{
    scratch_dir();
    example = example_profile();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ending_picks_the_format),
        cmocka_unit_test(made_up_names_never_replace_a_file),
        cmocka_unit_test(links_pipes_and_devices_stay_what_they_are),
        cmocka_unit_test(a_failed_or_killed_save_damages_nothing),
        cmocka_unit_test(impossible_paths_are_known_early),
        cmocka_unit_test(the_last_profile_is_found_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
