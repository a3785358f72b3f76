// Records stacks of each awkward kind with each engine, and looks at who called whom.
#include "tests/support/programs.h"
#include "tests/targets/unwind/edits.h"

#include <string.h>

#define FROM_MAIN "^_start;.*;main;"

static const char *engine; // its options

static bool is_libunwind(void)
{
    return strstr(engine, "libunwind") != NULL;
}

static char *record(const char *command, double seconds)
{
    pid_t pid = start_ready_program("%s", command);
    char *folded = shell_output("ptop record %s --depth 20000 -d %g -p %d -o stacks.pprof && "
                                "ptop report stacks.pprof --no-inline --format folded",
                                engine, seconds, pid);
    kill_program(pid);
    return folded;
}

// The percentage of the sampled time whose stack matches.
static double share(const char *folded, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(folded, "\n", 0);
    double all = 0, matching = 0;
    for (char **line = lines; *line && **line; line++) {
        char *space = strrchr(*line, ' ');
        double weight = g_str_has_prefix(*line, "[unsampled]") ? 0 : g_ascii_strtod(space, NULL);
        *space = '\0';
        all += weight;
        matching += g_regex_match(regex, *line, 0, NULL) ? weight : 0;
    }
    return 100 * matching / all;
}

static void assert_share(const char *folded, const char *pattern, double least, double most)
{
    double found = share(folded, pattern);
    if (!(found >= least && found <= most))
        fail_msg("%g%% match %s in:\n%.4000s", found, pattern, folded);
}

static char *record_kind(const char *kind)
{
    g_autofree char *command = g_strconcat("target-frames ", kind, NULL);
    return record(command, 0.3);
}

static void assert_all(const char *kind, const char *pattern)
{
    g_autofree char *folded = record_kind(kind);
    assert_share(folded, pattern, 97, 100);
}

// On a loaded machine, perf's reads past its copy come too late, and such stacks are marked.
static void assert_joined(const char *folded, const char *pattern)
{
    g_autofree char *right_or_marked = g_strconcat(pattern, "|^\\[truncated\\];", NULL);
    assert_share(folded, right_or_marked, 99, 100);
    assert_share(folded, pattern, strstr(engine, "perf") ? 30 : 97, 100);
}

static void plt_stubs_have_their_caller(G_GNUC_UNUSED void **state)
{
    assert_all("plt", FROM_MAIN "plt;labs@plt");
}

static void the_vdso_has_its_caller(G_GNUC_UNUSED void **state)
{
    g_autofree char *folded = record_kind("vdso");
    assert_share(folded, FROM_MAIN "vdso(;|$)", 97, 100);
    assert_share(folded, FROM_MAIN "vdso;[^;]*clock_gettime[^;]*;.", 30, 100);
}

static void a_signal_handler_has_what_it_interrupted(G_GNUC_UNUSED void **state)
{
    const char *pattern = FROM_MAIN "take_signal[^;]*;interrupted;[^;]+;handler;spin_for_ever";
    assert_all("same_stack_signal", pattern);
    g_autofree char *folded = record_kind("other_stack_signal");
    assert_joined(folded, pattern);
}

static void a_last_call_and_a_realigned_frame(G_GNUC_UNUSED void **state)
{
    assert_all("ends_in_call", FROM_MAIN "ends_in_call;realigned;spin_for_ever");
}

static void code_without_tables(G_GNUC_UNUSED void **state)
{
    assert_all("assembly", is_libunwind() ? "^\\[truncated\\];without_table"
                                          : FROM_MAIN "assembly;without_table");
    assert_all("jit", is_libunwind() ? "^\\[truncated\\];[^;]+;spin" : FROM_MAIN "jit;[^;]+;spin");
}

static void threads_and_coroutines_have_roots(G_GNUC_UNUSED void **state)
{
    assert_all("thread", "^(?!\\[truncated)[^;]+;[^;]+;thread_main;spin_for_ever");
    assert_all("context", "^(?!\\[truncated)[^;]+;spin_for_ever");
}

static void no_caller_is_invented(G_GNUC_UNUSED void **state)
{
    assert_all("junk", "^\\[truncated\\];run_on;spin_for_ever");
    assert_all("pointing_at_itself", "^\\[truncated\\];pointing_at_itself");
}

static void a_large_frame(G_GNUC_UNUSED void **state)
{
    g_autofree char *folded = record_kind("large_frame");
    assert_joined(folded, FROM_MAIN "large_frame;spin_for_ever");
}

static void deep_recursion(G_GNUC_UNUSED void **state)
{
#ifdef __SANITIZE_THREAD__
    if (strstr(engine, "perf"))
        skip_because("under ThreadSanitizer, so long a walk is too slow for a join to be trusted");
#endif
    g_autofree char *folded = record_kind("recursion");
    g_autoptr(GString) all_frames = g_string_new("main;");
    for (int i = 0; i < 10000; i++)
        g_string_append(all_frames, "recurse;");
    g_string_append(all_frames, "spin_for_ever");
    assert_non_null(strstr(folded, all_frames->str));
    assert_joined(folded, "^_start;");
}

static void a_deep_caller_that_changes(G_GNUC_UNUSED void **state)
{
    g_autofree char *folded = record("target-frames changing_caller", 1);
    assert_joined(folded, FROM_MAIN "changing_caller;outer_");
    assert_share(folded, "outer_left.*inner_right|outer_right.*inner_left", 0, 1);
}

// libunwind-ptrace alone finds no tables in the first, and aborts on the second.
static void other_ways_of_linking(G_GNUC_UNUSED void **state)
{
    static const char *const builds[] = {
        "-fuse-ld=lld", "&& " DROP_SEARCH_TABLE, "-static",
        "-g -fno-asynchronous-unwind-tables && " SEPARATE_DEBUG_FILE};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_free(shell_output("rm -f program*; gcc -O2 -D_GNU_SOURCE -pthread "
                            "%s/tests/targets/unwind/frames.c -o program %s",
                            SOURCE_ROOT, builds[i]));
        g_autofree char *folded = record("./program ends_in_call", 0.3);
        bool has_search_table = i == 0;
        assert_share(folded,
                     is_libunwind() && !has_search_table ? "^\\[truncated\\];spin"
                                                         : FROM_MAIN
                         "ends_in_call;realigned;spin_for_ever",
                     97, 100);
    }
}

static void stripped_go(G_GNUC_UNUSED void **state)
{
    if (is_libunwind())
        skip_because("libunwind cannot read Go's tables");
    if (!have_program("go"))
        skip_because("go is not installed");
    g_free(shell_output("go build -ldflags='-s -w' -o allocate %s/tests/targets/unwind/allocate.go",
                        SOURCE_ROOT));
    g_autofree char *folded = record("./allocate", 1);
    assert_share(folded, "^runtime\\.(goexit|mstart|mcall|morestack|sigtramp)", 97, 100);
    assert_share(folded, "^runtime.goexit;runtime.main;main.main;main.work;main.grow", 20, 100);
    assert_share(folded, "^runtime.goexit;.*;runtime.systemstack;", 5, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plt_stubs_have_their_caller),
        cmocka_unit_test(the_vdso_has_its_caller),
        cmocka_unit_test(a_signal_handler_has_what_it_interrupted),
        cmocka_unit_test(a_last_call_and_a_realigned_frame),
        cmocka_unit_test(code_without_tables),
        cmocka_unit_test(threads_and_coroutines_have_roots),
        cmocka_unit_test(no_caller_is_invented),
        cmocka_unit_test(a_large_frame),
        cmocka_unit_test(deep_recursion),
        cmocka_unit_test(a_deep_caller_that_changes),
        cmocka_unit_test(other_ways_of_linking),
        cmocka_unit_test(stripped_go),
    };
    static const char *const engines[] = {"--engine perf", "--engine ptrace",
                                          "--unwinder libunwind"};
    int failures = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(engines); i++) {
        engine = engines[i];
        print_message("%s\n", engine);
        g_auto(Outcome) trial = shell("ptop record %s -o trial.pprof -- true", engine);
        if (strstr(engine, "perf") && trial.status != 0 && strstr(trial.err, "perf_event"))
            print_message("skipped: %s", trial.err);
        else
            failures += cmocka_run_group_tests_name(engine, tests, NULL, NULL);
    }
    return failures;
}
