// Times loading, saving, every report, diff and merge, beside go tool pprof.
#include "tests/support/bench.h"
#include "tests/support/synthetic.h"
#include "tests/unit/formats/profiles.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACKS = 100000, FUNCTIONS = 20000, BATCH = 1000, RUNS = 3 };

static void note_stack(void *stacks, const Fact *fact)
{
    g_hash_table_add(stacks, GUINT_TO_POINTER(fact->stack));
}

static guint count_distinct_stacks(Profile *profile)
{
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    profile_foreach_fact(profile, note_stack, stacks);
    return g_hash_table_size(stacks);
}

// In a child, since a program's peak memory includes that of the process that started it.
static void make_input(const char *path, uint32_t seed, uint32_t stacks)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        Profile *profile = profile_new();
        Synthetic *synthetic = synthetic_new(profile, seed, FUNCTIONS);
        for (guint made = 0; made < stacks; made = count_distinct_stacks(profile))
            synthetic_sample(synthetic, MAX(stacks - made, BATCH));
        synthetic_resolve(synthetic, profile_location_count(profile));
        save_snapshot(profile, path);
        printf("%s: %u distinct stacks, %u tree nodes, %u locations\n", path,
               count_distinct_stacks(profile), profile_stack_count(profile),
               profile_location_count(profile));
        fflush(stdout);
        _exit(EXIT_SUCCESS);
    }
    waitpid(child, NULL, 0);
}

static void compare_reports(const char *pprof, const char *file)
{
    Cost ours = bench_run_median(RUNS, "ptop report %s", file);
    Cost tenfold = bench_run_median(RUNS, "ptop report 10x-%s", file);
    bench_at_most("time for ten times the input", tenfold.seconds / ours.seconds, 13, "x");
    bench_at_most("CPU for ten times the input", tenfold.cpu_seconds / ours.cpu_seconds, 13, "x");
    if (!pprof) {
        bench_figure("time", ours.seconds, "s");
        return;
    }
    Cost theirs = bench_run_median(RUNS, "'%s' -top -symbolize=none %s", pprof, file);
    bench_ratio("time", ours.seconds, "pprof -top", theirs.seconds, "s", 0.2);
    bench_ratio("CPU", ours.cpu_seconds, "pprof -top", theirs.cpu_seconds, "s", 0);
    bench_ratio("peak memory", ours.peak_mb, "pprof -top", theirs.peak_mb, "MB", 0.25);
}

static void time_everything_else(void)
{
    const char *const commands[] = {
        "report snapshot --view stack",
        "report snapshot --view tree",
        "report snapshot --view tree --inverted",
        "report snapshot --view edges",
        "report snapshot --view threads",
        "report snapshot --view lines",
        "report snapshot --focus 1$ --ignore 22$ --from 5",
        "report snapshot --format json",
        "report snapshot --format json --view tree",
        "report snapshot --format calls",
        "report snapshot --format svg",
        "report snapshot -o saved.pprof",
        "report snapshot -o saved.folded",
        "report saved.folded",
        "report snapshot other",
        "report snapshot{,,,,,,,}",
        "diff snapshot other",
        "diff snapshot other --format svg",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        bench_figure(commands[i], bench_run_median(RUNS, "ptop %s", commands[i]).seconds, "s");
}

int main(void)
{
    scratch_dir();
    g_setenv("CGO_ENABLED", "0", TRUE); // go builds its pprof on first use
    make_input("snapshot", 1, STACKS);
    make_input("other", 2, STACKS);
    make_input("10x-snapshot", 1, 10 * STACKS);

    // The tool itself, without the time that the go command takes to find it.
    g_autofree char *pprof = bench_have("go") ? g_strchomp(shell_output("go tool -n pprof")) : NULL;
    bench_heading("ptop report on a snapshot of 100,000 distinct stacks");
    compare_reports(pprof, "snapshot");
    if (pprof) {
        g_free(shell_output("for p in '' 10x-; do '%s' -proto -symbolize=none ${p}snapshot "
                            "> ${p}foreign; done",
                            pprof));
        bench_heading("The same as plain pprof, saved by go tool pprof");
        compare_reports(pprof, "foreign");
    }
    bench_heading("Other reports, saving, merging and comparing, load included");
    time_everything_else();
    return EXIT_SUCCESS;
}
