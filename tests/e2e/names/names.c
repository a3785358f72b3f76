// Names in real profiles of processes whose files are hard to come by.
#include "tests/support/settings.h"
#include "tests/unit/names/modules.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define BRIEFLY "-d 0.4"

static json_t *profile_and_kill(void **state, pid_t pid, const char *options)
{
    json_t *report = record_and_report(state, pid, options, "");
    kill_program(pid);
    return report;
}

static void assert_total(json_t *report, const char *function, double at_least)
{
    double share = report_share(report, function, "total");
    if (share < at_least)
        fail_msg("%s has %.1f%% in %s", function, share,
                 json_dumps(json_object_get(report, "functions"), 0));
}

static void assert_inlined_chain(json_t *report)
{
    assert_total(report, "inlined_leaf", 80);
    assert_total(report, "inlined_middle", 80);
    assert_total(report, "host", 80);
}

static size_t count_rows(json_t *report, const char *function)
{
    json_t *functions = json_object_get(report, "functions");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(functions); i++)
        count += g_strcmp0(json_string_value(json_object_get(json_array_get(functions, i), "name")),
                           function) == 0;
    return count;
}

static int build_programs(G_GNUC_UNUSED void **state)
{
    build_shapes("gcc -g -rdynamic -fno-toplevel-reorder", "shapes");
    g_free(shell_output("for name in first_plugin other_plugin; do gcc -O2 -shared -fPIC "
                        "-DNAME=$name '" NAMES_TARGETS "/plugin.c' -o $name.so || exit; done"));
    return 0;
}

static void program_is_named_after_it_is_replaced(void **state)
{
    g_free(shell_output("cp shapes 'my program'"));
    pid_t pid = start_ready_program("%s './my program' host", setting_user(state));
    g_free(shell_output("cp /bin/true next && mv next 'my program'"));
    g_autoptr(json_t) report = profile_and_kill(state, pid, BRIEFLY);
    assert_inlined_chain(report);
}

static void library_is_named_after_it_is_deleted(void **state)
{
    g_free(shell_output("cp first_plugin.so gone.so"));
    pid_t pid = start_ready_program("%s target-loader 100000 ./gone.so", setting_user(state));
    g_free(shell_output("rm gone.so"));
    g_autoptr(json_t) report = profile_and_kill(state, pid, BRIEFLY);
    assert_total(report, "first_plugin", 80);
    assert_total(report, "main", 80);
}

static void need_mounts(void)
{
    g_auto(Outcome) outcome = shell("unshare -m mount -t tmpfs none /tmp");
    if (outcome.status != 0)
        skip_because("this user may not mount");
}

static void files_of_another_mount_namespace_are_found(void **state)
{
    need_mounts();
    g_free(shell_output("mkdir -p private && cp /bin/true private/program"));
    pid_t pid =
        start_ready_program("unshare -m sh -c 'mount -t tmpfs none private && cd private && "
                            "objcopy --only-keep-debug ../shapes program.debug && "
                            "objcopy --strip-all --add-gnu-debuglink=program.debug ../shapes "
                            "program && exec %s ./program host'",
                            setting_user(state));
    g_autoptr(json_t) report = profile_and_kill(state, pid, BRIEFLY);
    assert_inlined_chain(report);
}

static void files_of_an_overlay_are_found(void **state)
{
    need_mounts();
    const char *mount =
        "mount -t tmpfs none upper && mkdir upper/files upper/work && mount -t overlay none "
        "-o lowerdir=lower,upperdir=upper/files,workdir=upper/work merged";
    g_auto(Outcome) trial =
        shell("mkdir -p lower upper merged && cp shapes lower && unshare -m sh -c '%s'", mount);
    if (trial.status != 0)
        skip_because("there is no overlayfs");
    pid_t pid = start_ready_program("unshare -m sh -c '%s && exec %s merged/shapes host'", mount,
                                    setting_user(state));
    g_autoptr(json_t) report = profile_and_kill(state, pid, BRIEFLY);
    assert_inlined_chain(report);
}

static void files_of_a_chroot_are_found(void **state)
{
    if (geteuid() != 0)
        skip_because("only root may chroot");
    g_free(shell_output("mkdir -p jail"));
    build_shapes("gcc -g -static", "jail/shapes");
    g_autoptr(json_t) attached =
        profile_and_kill(state, start_ready_program("chroot jail /shapes host"), BRIEFLY);
    assert_inlined_chain(attached);
    g_autoptr(json_t) started =
        shell_json("%s record " BRIEFLY " -o jail.pprof -- chroot jail /shapes host 5000 >&2; "
                   "ptop report jail.pprof --format json",
                   setting_ptop(state));
    assert_total(started, "inlined_leaf", 50);
}

static void a_debug_file_is_found_in_a_chroot_of_another_namespace(void **state)
{
    need_mounts();
    g_free(shell_output("mkdir -p cell"));
    build_shapes("gcc -g -static", "whole");
    pid_t pid = start_ready_program(
        "unshare -m sh -c 'mount -t tmpfs none cell && cd cell && "
        "objcopy --only-keep-debug ../whole program.debug && "
        "objcopy --strip-all --add-gnu-debuglink=program.debug ../whole program && "
        "exec chroot . /program host'");
    g_autoptr(json_t) report = profile_and_kill(state, pid, BRIEFLY);
    assert_inlined_chain(report);
}

static void debug_dir_gives_a_stripped_program_its_names(void **state)
{
    g_free(shell_output(
        "mkdir -p debug && strip -o stripped shapes && cp shapes debug/stripped.debug"));
    g_autoptr(json_t) named = profile_and_kill(state, start_ready_program("./stripped host"),
                                               BRIEFLY " --debug-dir debug");
    assert_inlined_chain(named);

    g_autoptr(json_t) unnamed =
        profile_and_kill(state, start_ready_program("./stripped static"), BRIEFLY);
    g_autofree char *row =
        g_strdup_printf("stripped+0x%" PRIx64, address_of("shapes", "after_exported", 0));
    assert_total(unnamed, row, 80);
    assert_int_equal(count_rows(unnamed, "exported"), 0);
}

static void each_function_is_one_row(void **state)
{
    static const struct {
        const char *mode, *name;
        size_t rows;
        double share;
    } cases[] = {
        {"pieces", "public_name", 1, 80},  {"ifunc", "dispatched", 1, 80},
        {"twins", "twin", 2, 80},          {"mangled", "space::Widget::spin(unsigned long)", 1, 10},
        {"mangled", "crate::spin", 1, 10},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) report =
            profile_and_kill(state, start_ready_program("./shapes %s", cases[i].mode), BRIEFLY);
        assert_total(report, cases[i].name, cases[i].share);
        assert_int_equal(count_rows(report, cases[i].name), cases[i].rows);
    }
}

static json_t *record_command(void **state, const char *command)
{
    return shell_json(
        "%s record -o command.pprof -- %s > output && ptop report command.pprof --format json",
        setting_ptop(state), command);
}

static void samples_keep_the_name_of_their_time(void **state)
{
    g_autoptr(json_t) report =
        record_command(state, "target-loader 300 ./first_plugin.so ./other_plugin.so -- "
                              "target-loader 300 ./first_plugin.so");
    g_free(shell_output("test $(head -2 output | uniq | wc -l) = 1"));
    double first = report_share(report, "first_plugin", "total");
    double other = report_share(report, "other_plugin", "total");
    assert_true(first + other > 60);
    assert_near(100 * other / (first + other), 33, 10);
}

static void jit_code_is_named_as_the_map_grows(void **state)
{
    g_autoptr(json_t) report =
        record_command(state, "target-jit 1000 'JS:before a.js' 'JS:after a.js'");
    g_free(shell_output("rm $(head -1 output)"));
    assert_near(report_share(report, "JS:before a.js", "self"), 50, 15);
    assert_near(report_share(report, "JS:after a.js", "self"), 50, 15);
}

static void jit_map_is_found_in_a_container(void **state)
{
    need_mounts();
    pid_t outer = start_ready_program("unshare -mpf --kill-child sh -c 'mount -t tmpfs none /tmp "
                                      "&& exec bin/target-jit 100000 contained'");
    g_autofree char *inner = shell_output("pgrep -P %d", outer);
    g_autoptr(json_t) report =
        record_and_report(state, (pid_t)g_ascii_strtoll(inner, NULL, 10), BRIEFLY, "");
    kill_program(outer);
    assert_total(report, "contained", 80);
}

static void debug_file_cut_during_a_recording_gives_one_notice(void **state)
{
    g_free(shell_output("objcopy --only-keep-debug shapes cut.debug && objcopy --strip-all "
                        "--add-gnu-debuglink=cut.debug shapes cut"));
    pid_t pid = start_ready_program("./cut host");
    pid_t ptop = start_program("%s record -p %d -o cut.pprof --events events 2> errors",
                               setting_ptop(state), pid);
    wait_until("grep -q profiling-started events && sleep 0.3");
    g_free(shell_output("truncate -s 500 cut.debug && kill -INT %d", ptop));
    assert_int_equal(wait_program(ptop), 0);
    kill_program(pid);
    g_autofree char *notices = shell_output("grep -c '/cut: ' errors");
    assert_string_equal(notices, "1\n");
    g_autoptr(json_t) report = shell_json("ptop report cut.pprof --format json");
    assert_total(report, "host", 80);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_EACH_SETTING(program_is_named_after_it_is_replaced),
        IN_EACH_SETTING(library_is_named_after_it_is_deleted),
        IN_EACH_SETTING(files_of_another_mount_namespace_are_found),
        IN_SETTING(files_of_an_overlay_are_found, "ordinary user", .ordinary = true),
        WITH_EACH_ENGINE(files_of_a_chroot_are_found),
        cmocka_unit_test(a_debug_file_is_found_in_a_chroot_of_another_namespace),
        IN_SETTING(debug_dir_gives_a_stripped_program_its_names, "perf", .ptrace = false),
        IN_SETTING(each_function_is_one_row, "perf", .ptrace = false),
        WITH_EACH_ENGINE(samples_keep_the_name_of_their_time),
        WITH_EACH_ENGINE(jit_code_is_named_as_the_map_grows),
        WITH_EACH_ENGINE(jit_map_is_found_in_a_container),
        IN_SETTING(debug_file_cut_during_a_recording_gives_one_notice, "perf", .ptrace = false),
    };
    return cmocka_run_group_tests(tests, build_programs, NULL);
}
