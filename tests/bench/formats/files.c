// Times loading, saving, every report, diff and merge, beside go tool pprof.
#include "tests/support/synthetic.h"
#include "tests/unit/formats/profiles.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACKS = 100000, FUNCTIONS = 20000, BATCH = 1000 };

typedef struct {
    double seconds, cpu_seconds, megabytes;
} Cost;

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static Cost run_once(const char *command)
{
    g_autofree char *script = g_strdup_printf("exec %s > /dev/null", command);
    gint64 start_us = g_get_monotonic_time();
    pid_t child = fork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", script, NULL);
        _exit(EXIT_FAILURE);
    }
    int status = 0;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) != child || status != 0)
        g_error("failed: %s", command);
    return (Cost){.seconds = (double)(g_get_monotonic_time() - start_us) / 1e6,
                  .cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
                  .megabytes = (double)usage.ru_maxrss / 1024};
}

// The best of three runs.
static Cost measure(const char *program, const char *arguments)
{
    g_autofree char *command = g_strjoin(" ", program, arguments, NULL);
    Cost best = run_once(command);
    for (int i = 0; i < 2; i++) {
        Cost cost = run_once(command);
        best.seconds = MIN(best.seconds, cost.seconds);
        best.cpu_seconds = MIN(best.cpu_seconds, cost.cpu_seconds);
    }
    g_autofree char *name = g_path_get_basename(program);
    printf("%7.0f ms %7.0f ms CPU %6.0f MB  %s %s\n", best.seconds * 1e3, best.cpu_seconds * 1e3,
           best.megabytes, name, arguments);
    fflush(stdout);
    return best;
}

static void print_ratio(const char *what, double ratio, double cpu_ratio, double target)
{
    printf("    %s: %.3f", what, ratio);
    if (cpu_ratio > 0)
        printf(" (CPU %.3f)", cpu_ratio);
    printf(", target at most %g: %s\n", target, ratio <= target ? "met" : "MISSED");
}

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
    g_autofree char *tenfold_file = g_strconcat("10x-", file, NULL);
    Cost ours = measure("ptop report", file), tenfold = measure("ptop report", tenfold_file);
    print_ratio("time for ten times the input", tenfold.seconds / ours.seconds,
                tenfold.cpu_seconds / ours.cpu_seconds, 13);
    if (!pprof)
        return;
    g_autofree char *arguments = g_strconcat("-top -symbolize=none ", file, NULL);
    Cost theirs = measure(pprof, arguments);
    print_ratio("time against pprof", ours.seconds / theirs.seconds,
                ours.cpu_seconds / theirs.cpu_seconds, 0.2);
    print_ratio("memory against pprof", ours.megabytes / theirs.megabytes, 0, 0.25);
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
        "report snapshot snapshot snapshot snapshot snapshot snapshot snapshot snapshot",
        "diff snapshot other",
        "diff snapshot other --format svg",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        measure("ptop", commands[i]);
}

int main(void)
{
    scratch_dir();
    g_setenv("CGO_ENABLED", "0", TRUE); // go builds its pprof on first use
    make_input("snapshot", 1, STACKS);
    make_input("other", 2, STACKS);
    make_input("10x-snapshot", 1, 10 * STACKS);

    // The tool itself, without the time that the go command takes to find it.
    g_autofree char *pprof =
        have_program("go") ? g_strchomp(shell_output("go tool -n pprof")) : NULL;
    compare_reports(pprof, "snapshot");
    if (pprof) {
        g_free(shell_output("for p in '' 10x-; do '%s' -proto -symbolize=none ${p}snapshot "
                            "> ${p}foreign; done",
                            pprof));
        compare_reports(pprof, "foreign");
    } else {
        puts("go is not installed: no comparison with pprof, and no pprof file from it");
    }
    time_everything_else();
    return EXIT_SUCCESS;
}
