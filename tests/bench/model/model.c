// Times the model on a profile of a million stack-tree nodes and 50,000 functions, while samples
// keep arriving. All times are this thread's CPU time.
#include "model/query.h"
#include "tests/support/bench.h"
#include "tests/support/synthetic.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { NODES = 1000000, FUNCTIONS = 50000, SAMPLES_A_REFRESH = 500, FLAME_BRANCHES = 300 };
enum { KEY_MS = 10, VIEW_MS = 80, REFRESHES = 40 };

// A profile that grows as a live one does: lines follow names by a second.
typedef struct {
    Profile *profile;
    Synthetic *synthetic;
    Query *query;
    LocationId earlier[2];
} Live;

typedef void View(Query *query);

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void go_on(Live *live)
{
    synthetic_sample(live->synthetic, SAMPLES_A_REFRESH);
    synthetic_resolve(live->synthetic, live->earlier[0]);
    live->earlier[0] = live->earlier[1];
    live->earlier[1] = profile_location_count(live->profile);
}

static Live live_new(uint32_t nodes)
{
    Live live = {.profile = profile_new()};
    live.synthetic = synthetic_new(live.profile, 1, FUNCTIONS);
    while (profile_stack_count(live.profile) < nodes)
        go_on(&live);
    live.query = query_new(live.profile);
    return live;
}

static void live_clear(Live *live)
{
    query_free(live->query);
    synthetic_free(live->synthetic);
    profile_unref(live->profile);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Live, live_clear)

static void view_counters(Query *query)
{
    uint64_t weights[100];
    query_summary(query);
    query_timeline(query, NO_ID, weights, G_N_ELEMENTS(weights));
    g_array_unref(query_counters(query));
}

// The program's entry, and one of its popular functions.
static CounterId busy_counter(Query *query)
{
    CounterId id = NO_ID;
    for (uint64_t function = 0; id == NO_ID; function += 3)
        id = query_counter_at(query, (Frame){.address = function * 256, .module = 1});
    return id;
}

static void view_calls(Query *query)
{
    g_array_unref(query_callers(query, busy_counter(query)));
    g_array_unref(query_callees(query, busy_counter(query)));
}

// Opens the heaviest branches, breadth first.
static void open_branches(Query *query, TreeShape shape, uint32_t count)
{
    uint64_t visible = query_summary(query)->total.weight / 1000;
    g_autoptr(GArray) queue = g_array_set_size(g_array_new(false, true, sizeof(BranchId)), 1);
    for (uint32_t i = 0; i < MIN(queue->len, count); i++) {
        g_autoptr(GArray) children =
            query_branches(query, shape, g_array_index(queue, BranchId, i));
        for (uint32_t j = 0; j < children->len; j++) {
            const Branch *child = &g_array_index(children, Branch, j);
            if (j == 0 || child->total.weight >= visible)
                g_array_append_val(queue, child->id);
        }
    }
}

static void view_flame(Query *query)
{
    open_branches(query, (TreeShape){0}, FLAME_BRANCHES);
}

static void view_inverted(Query *query)
{
    open_branches(query, (TreeShape){.inverted = true}, 30);
}

static void view_folded(Query *query)
{
    open_branches(query, (TreeShape){.fold_recursion = true}, FLAME_BRANCHES);
}

static void view_source(Query *query)
{
    g_array_unref(query_lines(query, busy_counter(query)));
    g_array_unref(query_instructions(query, busy_counter(query)));
}

static void view_threads(Query *query)
{
    uint64_t weights[20];
    g_autoptr(GArray) threads = query_threads(query);
    for (uint32_t i = 0; i < threads->len; i++)
        query_timeline(query, i, weights, G_N_ELEMENTS(weights));
}

static double time_view(Live *live, View *view)
{
    go_on(live);
    double start = cpu_ms();
    query_refresh(live->query);
    view_counters(live->query);
    view(live->query);
    return cpu_ms() - start;
}

static void bench_view(Live *live, const char *name, View *view)
{
    g_autofree char *first = g_strdup_printf("%s, opened", name);
    g_autofree char *again = g_strdup_printf("%s, slowest of %d refreshes", name, REFRESHES);
    bench_at_most(first, time_view(live, view), VIEW_MS, "ms");
    double slowest = 0;
    for (int i = 0; i < REFRESHES; i++) {
        double took = time_view(live, view);
        slowest = MAX(slowest, took);
    }
    bench_at_most(again, slowest, KEY_MS, "ms");
}

static void bench_filter(Live *live, const char *name, Filter filter, View *view)
{
    double start = cpu_ms();
    query_set_filter(live->query, &filter, NULL);
    view_counters(live->query);
    view(live->query);
    bench_at_most(name, cpu_ms() - start, VIEW_MS, "ms");
}

static void bench_views(void)
{
    static const struct {
        const char *name;
        View *view;
    } views[] = {{"counters", view_counters},  {"callers and callees", view_calls},
                 {"flame graph", view_flame},  {"inverted tree", view_inverted},
                 {"folded tree", view_folded}, {"lines and instructions", view_source},
                 {"threads", view_threads}};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        g_auto(Live) live = live_new(NODES);
        if (i > 0)
            view_counters(live.query);
        bench_view(&live, views[i].name, views[i].view);
    }
}

static void bench_filters(void)
{
    g_auto(Live) live = live_new(NODES);
    CounterId busy = busy_counter(live.query);
    Filter window = {.from_ns = NS_PER_SECOND};
    bench_filter(&live, "time window", window, view_counters);
    bench_filter(&live, "no filter, flame graph", (Filter){0}, view_flame);
    bench_filter(&live, "time window, folded tree", window, view_folded);
    bench_filter(&live, "threads by name", (Filter){.thread = "work"}, view_counters);
    bench_filter(&live, "focus", (Filter){.focus = &busy, .focus_count = 1}, view_counters);
    bench_filter(&live, "focus regex", (Filter){.focus_regex = "_1[0-9]+$"}, view_counters);
    bench_filter(&live, "hide", (Filter){.hidden = &busy, .hidden_count = 1}, view_counters);
    bench_filter(&live, "by line", (Filter){.by = BY_LINE}, view_counters);
    bench_filter(&live, "by module, flame graph", (Filter){.by = BY_MODULE}, view_flame);
}

// The target has the caches between two batches.
static void spoil_caches(void)
{
    enum { BYTES = 32 << 20, LINE = 64 };
    static volatile char junk[BYTES];
    for (size_t i = 0; i < BYTES; i += LINE)
        junk[i]++;
}

static void bench_adding(void)
{
    enum { BATCH = 100, BATCHES = 100 };
    g_auto(Live) live = live_new(1);
    static Frame frames[BATCH][SYNTHETIC_MAX_DEPTH];
    size_t depths[BATCH];
    double took = 0;
    for (uint64_t batch = 0; batch < BATCHES; batch++) {
        spoil_caches();
        for (size_t i = 0; i < BATCH; i++)
            depths[i] = synthetic_stack(live.synthetic, frames[i]);
        double start = cpu_ms();
        for (size_t i = 0; i < BATCH; i++)
            profile_add_fact(live.profile, &(Fact){.time_ns = batch * BATCH * SYNTHETIC_PERIOD_NS,
                                                   .stack = profile_add_stack(live.profile, 0,
                                                                              frames[i], depths[i]),
                                                   .counts_in = TIME_CPU,
                                                   .tally = {SYNTHETIC_PERIOD_NS, 1}});
        took += cpu_ms() - start;
    }
    bench_at_most("adding a sample, cold caches", took * 1e3 / (BATCH * BATCHES), 1, "us");
}

static void bench_refreshing(void)
{
    g_auto(Live) live = live_new(1);
    double took = 0;
    for (int i = 0; i < REFRESHES; i++) {
        go_on(&live);
        spoil_caches();
        double start = cpu_ms();
        query_refresh(live.query);
        view_counters(live.query);
        took += cpu_ms() - start;
    }
    bench_figure("refreshing, per sample, cold caches",
                 took * 1e3 / (REFRESHES * SAMPLES_A_REFRESH), "us");
}

static void bench_fitting(void)
{
    enum { CAP_MB = 64, BATCHES = 2000 };
    double before = bench_peak_mb(getpid());
    g_auto(Live) live = live_new(1);
    double slowest = 0, took = 0;

    for (int i = 0; i < BATCHES; i++) {
        go_on(&live);
        double start = cpu_ms();
        profile_fit_memory(live.profile, CAP_MB << 20);
        double pause = cpu_ms() - start;
        took += pause;
        slowest = MAX(slowest, pause);
        if (i % 10 == 0)
            time_view(&live, view_flame);
    }
    bench_at_most("peak memory over a million samples, with a flame graph",
                  bench_peak_mb(getpid()) - before, CAP_MB, "MB");
    bench_figure("staying under that cap, per sample", took * 1e3 / (BATCHES * SAMPLES_A_REFRESH),
                 "us");
    bench_at_most("staying under that cap, longest pause", slowest, 100, "ms");
}

int main(void)
{
    bench_heading("The model, while sampling");
    bench_fitting(); // first, since it reads the peak of the process
    bench_adding();
    bench_refreshing();
    bench_heading("The model, with a million nodes and 50,000 functions");
    bench_views();
    bench_filters();
    return EXIT_SUCCESS;
}
