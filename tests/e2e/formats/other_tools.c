// ptop and go tool pprof agree on every function, whichever of them, or whoever else, made the
// file.
#include "tests/support/synthetic.h"
#include "tests/unit/formats/profiles.h"

#include <string.h>

#define SOURCES SOURCE_ROOT "/tests/e2e/formats"

static void require_go(void)
{
    if (!have_program("go"))
        skip_because("go is not installed");
}

// `unit` is pprof's name for the unit of ptop's json.
static void assert_same_figures(const char *file, const char *ptop_options, const char *type,
                                const char *unit)
{
    g_autofree char *ours = shell_output("ptop report %s %s --format json | jq -r '.functions[] | "
                                         "\"\\(.name) \\(.self) \\(.total)\"' "
                                         "| sort",
                                         file, ptop_options);
    g_autofree char *theirs = shell_output(
        "go tool pprof -top -nodefraction=0 -nodecount=0 -symbolize=none -sample_index=%s -unit=%s "
        "%s | sed -nE 's/ \\((partial-)?inline\\)$//; "
        "s/^ *([0-9]+)[a-zA-Z]* +[^ ]+%% +[^ ]+%% +([0-9]+)[a-zA-Z]* +[^ ]+%% +(.*)/\\3 \\1 \\2/p' "
        "| sort",
        type, unit, file);
    assert_true(*ours);
    assert_string_equal(ours, theirs);
}

static void pprof_shows_our_figures(G_GNUC_UNUSED void **state)
{
    require_go();
    g_autoptr(Profile) example = example_profile();
    g_autoptr(Profile) large = synthetic_profile(1, 20000, 300);
    save_snapshot(example, "shop.pprof");
    save_snapshot(large, "large.pprof");
    assert_same_figures("shop.pprof", "", "cpu", "ns");
    assert_same_figures("shop.pprof", "--wall --idle", "wall", "ns");
    assert_same_figures("large.pprof", "", "cpu", "ns");

    g_auto(Outcome) plain = shell("go tool pprof -top -tagfocus=thread=worker shop.pprof");
    assert_contains(plain.out, "Type: cpu");
    assert_contains(plain.out, "accounting for 300ms");
    assert_string_equal(plain.err, "");
    // pprof drops the extension when it saves.
    g_free(shell_output("go tool pprof -proto shop.pprof > resaved.pprof"));
    assert_same_figures("resaved.pprof", "", "cpu", "ns");
    g_free(
        shell_output("ptop report resaved.pprof --view threads | grep -E '30.0 .*4101 +worker'"));
}

static void we_show_the_figures_of_go_profiles(G_GNUC_UNUSED void **state)
{
    require_go();
    g_free(shell_output("go run " SOURCES "/profiled.go"));
    assert_same_figures("go-cpu.pprof", "", "cpu", "ns");
    assert_same_figures("go-cpu.pprof", "--sample-type samples", "samples", "count");
    assert_same_figures("go-heap.pprof", "", "inuse_space", "B");
    assert_same_figures("go-heap.pprof", "--sample-type alloc_objects", "alloc_objects", "count");
    g_free(shell_output("ptop report go-heap.pprof | grep -E 'MiB .*main.digest'"));
    g_free(shell_output("ptop report go-heap.pprof go-heap.pprof -o twice.pprof"));
    assert_same_figures("twice.pprof", "", "inuse_space", "B");
}

static void we_show_the_figures_of_gperftools(G_GNUC_UNUSED void **state)
{
    require_go();
    g_auto(Outcome) built = shell("gcc -g -O1 -o profiled " SOURCES
                                  "/profiled.c -Wl,--no-as-needed -l:libprofiler.so.0");
    if (built.status != 0)
        skip_because("gperftools is not installed (package libgoogle-perftools4)");
    g_auto(Outcome) raw = shell("CPUPROFILE=raw.prof ./profiled && ptop report raw.prof");
    assert_contains(raw.err, "go tool pprof -proto PROGRAM 'raw.prof'");
    g_free(shell_output("go tool pprof -proto profiled raw.prof > gperftools.pprof"));

    g_autoptr(json_t) report = shell_json("ptop report gperftools.pprof --format json");
    g_autofree char *theirs = shell_output(
        "go tool pprof -top -unit=ns gperftools.pprof | awk '$6 == \"spin\" { print $1 }'");
    assert_true(report_share(report, "spin", "self") > 50);
    assert_near(report_share(report, "spin", "self") / 100 * report_summary(report, "total"),
                g_ascii_strtod(theirs, NULL), 1);
}

static void the_command_suggested_for_perf_data_converts_it(G_GNUC_UNUSED void **state)
{
    g_auto(Outcome) recorded =
        shell("gcc -o spinner " SOURCES "/profiled.c && perf script -l | grep stackcollapse && "
              "perf record -N -e cpu-clock:u -g -o 'my perf.data' ./spinner");
    if (recorded.status != 0)
        skip_because("perf, with its scripts, is not installed or may not record");
    g_auto(Outcome) refused = shell("ptop report 'my perf.data'");
    assert_contains(refused.err, "with: ");
    g_free(shell_output("%s", strstr(refused.err, "with: ") + strlen("with: ")));
    g_autoptr(json_t) report = shell_json("ptop report perf.folded --format json");
    assert_true(report_share(report, "spin", "self") > 50);
}

int main(void)
{
    scratch_dir();
    g_setenv("CGO_ENABLED", "0", TRUE); // go builds its pprof on first use
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pprof_shows_our_figures),
        cmocka_unit_test(we_show_the_figures_of_go_profiles),
        cmocka_unit_test(we_show_the_figures_of_gperftools),
        cmocka_unit_test(the_command_suggested_for_perf_data_converts_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
