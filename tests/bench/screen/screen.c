// How quickly the real binary answers on a pty, and what its screen costs.
#include "tests/support/bench.h"
#include "tests/support/raw_terminal.h"
#include "tests/support/synthetic.h"
#include "tui/files/files.h"

#include "model/query.h"

#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 160, ROWS = 50, NODES = 1000000, FUNCTIONS = 50000 };
enum { KEYS_PER_VIEW = 200, KEY_GAP_MS = 15, QUIET_MS = 1, SILENT_MS = 1000 };

static double main_thread_ms(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/schedstat", pid), *times = NULL;
    assert_true(g_file_get_contents(path, &times, NULL, NULL));
    return g_ascii_strtod(times, NULL) / 1e6;
}

// From the key to the last byte of the frame that answers it. The screen's CPU time meanwhile
// tells its own part from that of a busy machine.
static double answer_ms(const RawTerminal *terminal, const char *keys, double *cpu_ms)
{
    double cpu_before = main_thread_ms(terminal->pid), start = bench_seconds(), end = 0;
    raw_terminal_send(terminal, keys);
    for (int wait = SILENT_MS; raw_terminal_read(terminal, NULL, wait); wait = QUIET_MS)
        end = bench_seconds();
    if (end == 0)
        fail_msg("no answer to \"%s\"", keys);
    *cpu_ms = main_thread_ms(terminal->pid) - cpu_before;
    return (end - start) * 1e3;
}

static void time_change(const RawTerminal *terminal, const char *change, const char *keys)
{
    double cpu_ms = 0, ms = answer_ms(terminal, keys, &cpu_ms);
    g_autofree char *what = g_strdup_printf("%s (CPU %.0f ms)", change, cpu_ms);
    bench_at_most(what, ms, 100, "ms");
    raw_terminal_watch(terminal, 200);
}

static double percentile_99(double *values, size_t count)
{
    bench_median(values, count);
    return values[count * 99 / 100 - 1];
}

// Keys come faster than a held one repeats, so some land on each refresh.
static void time_moves(const RawTerminal *terminal)
{
    double ms[KEYS_PER_VIEW], cpu_ms[KEYS_PER_VIEW];
    for (size_t i = 0; i < KEYS_PER_VIEW; i++) {
        ms[i] = answer_ms(terminal, i % 2 ? "k" : "j", &cpu_ms[i]);
        raw_terminal_watch(terminal, KEY_GAP_MS);
    }
    g_autofree char *what = g_strdup_printf("  a key there, 99th percentile (CPU %.1f ms)",
                                            percentile_99(cpu_ms, KEYS_PER_VIEW));
    bench_at_most(what, percentile_99(ms, KEYS_PER_VIEW), 16, "ms");
}

static void time_everything(const RawTerminal *terminal)
{
    static const struct {
        const char *name, *keys;
    } views[] = {{"On stack", "2"},
                 {"Calls", "3"},
                 {"Tree", "4"},
                 {"Flame", "5"},
                 {"Top of stack", "1"}},
      changes[] = {{"sort by name", ">>>>"},
                   {"search", "/1\r"},
                   {"no search", "\033"},
                   {"source", "a"},
                   {"back", "\033"},
                   {"focus", "f"},
                   {"hide", "x"},
                   {"clear filters", "X"},
                   {"time window", "["},
                   {"move the window", "["},
                   {"all time", "0"},
                   {"group by line", "m"},
                   {"group by function", "X"},
                   {"Threads", "6"},
                   {"choose a thread", "\r"},
                   {"all threads", "X"},
                   {"Tree again", "4"},
                   {"inverted tree", "v"},
                   {"take a baseline", "1b"}};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        time_change(terminal, views[i].name, views[i].keys);
        time_moves(terminal);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        time_change(terminal, changes[i].name, changes[i].keys);
}

static void describe_kept_profile(void)
{
    g_autoptr(Profile) profile = files_load_last(NULL);
    assert_non_null(profile);
    g_autoptr(Query) query = query_new(profile);
    g_autoptr(GArray) counters = query_counters(query);
    bench_at_least("tree nodes at the end", profile_stack_count(profile), NODES, "");
    bench_at_least("functions", counters->len, FUNCTIONS, "");
    bench_at_most("lost samples", (double)profile_info(profile)->lost, 0, "");
}

static void while_sampling(void)
{
    bench_heading("The screen on a million nodes, while sampling at 10 kHz");
    pid_t target = start_ready_program("target-maze");
    RawTerminal terminal = raw_terminal_start(COLUMNS, ROWS, "ptop -F 10000 -p %d", target);
    while (bench_cpu_seconds(target) < 9)
        raw_terminal_watch(&terminal, 200);
    time_everything(&terminal);
    raw_terminal_send(&terminal, "z");
    raw_terminal_watch(&terminal, 1000);
    bench_at_most("written in 2 s while frozen", (double)raw_terminal_watch(&terminal, 2000), 0,
                  "bytes");
    assert_int_equal(raw_terminal_quit(&terminal), 0);
    kill_program(target);
    describe_kept_profile();
}

static void on_a_saved_profile(void)
{
    bench_heading("The screen on a saved profile of a million nodes");
    g_autoptr(Profile) profile = synthetic_profile(1, NODES, FUNCTIONS);
    g_autofree char *path = files_save(profile, "large.pprof", NULL);
    double start = bench_seconds();
    RawTerminal terminal = raw_terminal_start(COLUMNS, ROWS, "ptop view %s", path);
    raw_terminal_expect(&terminal, "quit");
    bench_figure("first screen", (bench_seconds() - start) * 1e3, "ms");
    time_everything(&terminal);
    assert_int_equal(raw_terminal_quit(&terminal), 0);
}

static void on_python(void)
{
    enum { SECONDS = 5 };
    bench_heading("The screen's own thread, on CPython at 997 Hz");
    if (!bench_have("python3"))
        return;
    pid_t target = start_ready_program(
        "python3 -uc 'import argparse; print(1); text = open(argparse.__file__).read()\n"
        "while True: compile(text, \"\", \"exec\")'");
    double start = bench_seconds();
    RawTerminal terminal = raw_terminal_start(COLUMNS, ROWS, "ptop -p %d", target);
    raw_terminal_expect(&terminal, "Py");
    bench_at_most("first named rows", (bench_seconds() - start) * 1e3, 150, "ms");
    raw_terminal_watch(&terminal, 2000);
    for (const char *tab = "12345"; *tab; tab++) {
        raw_terminal_send(&terminal, (char[]){*tab, '\0'});
        raw_terminal_watch(&terminal, 200);
        double before = main_thread_ms(terminal.pid);
        raw_terminal_watch(&terminal, SECONDS * 1000);
        g_autofree char *what = g_strdup_printf("CPU with view %c up", *tab);
        bench_at_most(what, (main_thread_ms(terminal.pid) - before) / SECONDS, 3, "ms/s");
    }
    assert_int_equal(raw_terminal_quit(&terminal), 0);
    kill_program(target);
}

// An argument picks one part: python, live or saved.
int main(int argc, char **argv)
{
    scratch_dir();
    if (argc < 2 || strcmp(argv[1], "python") == 0)
        on_python();
    if (argc < 2 || strcmp(argv[1], "live") == 0)
        while_sampling();
    if (argc < 2 || strcmp(argv[1], "saved") == 0)
        on_a_saved_profile();
    return EXIT_SUCCESS;
}
