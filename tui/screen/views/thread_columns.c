// The columns of the Threads view.
#include "tui/screen/views/threads.h"

#include <string.h>

static const ThreadTally *sum_of(const Row *row)
{
    return &((const Crew *)row->item)->sum;
}

static void draw_mark(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    const Crew *crew = row->item;
    pen_text(pen, STYLE_WARNING, crew->chosen == crew->count ? "✓" : crew->chosen ? "–" : "");
}

// Of one CPU, as in top.
static void draw_cpu(Pen *pen, const Row *row, View *view)
{
    uint64_t span_ns = lens_summary(view->screen->lens)->span_ns;
    if (span_ns)
        draw_percent(pen, sum_of(row)->cpu_ns, span_ns);
}

static void draw_running(Pen *pen, const Row *row, View *view)
{
    draw_weight(pen, view, sum_of(row)->running_ns);
}

static void draw_runnable(Pen *pen, const Row *row, View *view)
{
    draw_weight(pen, view, sum_of(row)->runnable_ns);
}

static void draw_blocked(Pen *pen, const Row *row, View *view)
{
    draw_weight(pen, view, sum_of(row)->blocked_ns);
}

static void draw_history(Pen *pen, const Row *row, View *view)
{
    Lens *lens = view->screen->lens;
    Crew *crew = (Crew *)row->item;
    size_t length = (size_t)pen_room(pen);
    if (crew->history_length != length) {
        g_autofree uint64_t *one = g_new(uint64_t, length);
        g_free(crew->history);
        crew->history = g_new0(uint64_t, length);
        crew->history_length = length;
        for (guint i = 0; i < crew->count; i++) {
            lens_timeline(lens, crew->first[i].id, one, length);
            for (size_t j = 0; j < length; j++)
                crew->history[j] += one[j];
        }
    }
    // Full height is one whole CPU, or more for a pool that used more.
    uint64_t peak = lens_summary(lens)->info.wall_ns / length;
    for (size_t i = 0; i < length; i++)
        peak = MAX(peak, crew->history[i]);
    pen_graph(pen, STYLE_ACCENT, crew->history, length, peak);
}

static void draw_tid(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    if (row->fold == FOLD_LEAF && sum_of(row)->info.tid > 0)
        pen_right(pen, STYLE_DIM, "%d", sum_of(row)->info.tid);
}

static void draw_thread(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    const Crew *crew = row->item;
    draw_fold(pen, row, (int)row->depth * 2);
    pen_text(pen, STYLE_PLAIN, row->name);
    if (crew->count > 1)
        pen_format(pen, STYLE_DIM, " (%u)", crew->count);
    if (crew->sum.idle)
        pen_text(pen, STYLE_DIM, " idle");
}

static const ThreadWait *wait_of(const Threads *threads, const ThreadTally *thread)
{
    return g_hash_table_lookup(threads->wait_of, GINT_TO_POINTER(thread->info.tid));
}

char *describe_wait(const Threads *threads, const Crew *crew)
{
    const ThreadWait *first = NULL;
    guint alike = 0;
    for (guint i = 0; i < crew->count; i++) {
        const ThreadWait *wait = wait_of(threads, &crew->first[i]);
        first = first ? first : wait;
        alike += wait && strcmp(wait->description, first->description) == 0;
    }
    GString *text = g_string_new(NULL);
    if (first) {
        guint crowd = GPOINTER_TO_UINT(g_hash_table_lookup(threads->futex_crowds, &first->futex));
        if (alike < crew->count)
            g_string_append_printf(text, "%u of %u: ", alike, crew->count);
        g_string_append(text, first->description);
        if (first->futex && crowd > 1)
            g_string_append_printf(text, " (%u waiters)", crowd);
    }
    return g_string_free(text, FALSE);
}

// Threads that wait on the same futex as the selected one stand out.
static void draw_wait(Pen *pen, const Row *row, View *view)
{
    const Threads *threads = (Threads *)view;
    const ThreadWait *wait = wait_of(threads, sum_of(row));
    const ThreadWait *selected = wait_of(threads, sum_of(table_selected(view->table)));
    bool shared = wait && selected && wait->futex && wait->futex == selected->futex;
    g_autofree char *text = describe_wait(threads, row->item);
    pen_text(pen, shared ? STYLE_WARNING : STYLE_PLAIN, text);
}

static double row_cpu(const Row *row)
{
    return (double)sum_of(row)->cpu_ns;
}

static double row_running(const Row *row)
{
    return (double)sum_of(row)->running_ns;
}

static double row_runnable(const Row *row)
{
    return (double)sum_of(row)->runnable_ns;
}

static double row_blocked(const Row *row)
{
    return (double)sum_of(row)->blocked_ns;
}

static double row_tid(const Row *row)
{
    return -sum_of(row)->info.tid;
}

static bool has_timeline(const View *view)
{
    return lens_summary(view->screen->lens)->info.wall_ns > 0;
}

static bool has_waiting(const View *view)
{
    return lens_summary(view->screen->lens)->info.has_waiting;
}

static bool has_waits(const View *view)
{
    return ((const Threads *)view)->waits != NULL;
}

static bool has_processes(const View *view)
{
    const Threads *threads = (const Threads *)view;
    return threads->many_processes && !threads->by_process;
}

static const Column mark_column = {"", 1, .draw = draw_mark};
static const Column thread_column = {
    "THREAD", 18, .grow = 1, .most = 32, .left = true, .draw = draw_thread, .text = row_name};
static const Column tid_column = {"TID", 7, .drop = 3, .draw = draw_tid, .number = row_tid};
const Column thread_cpu_column = {"CPU%", 6, .draw = draw_cpu, .number = row_cpu,
                                  .applies = has_timeline};
static const Column time_column = {"TIME", 8, .drop = 7, .draw = draw_total, .number = row_weight};
static const Column running_column = {
    "RUNNING", 8, .drop = 1, .draw = draw_running, .number = row_running, .applies = has_waiting};
static const Column runnable_column = {"RUNNABLE",
                                       8,
                                       .drop = 1,
                                       .draw = draw_runnable,
                                       .number = row_runnable,
                                       .applies = has_waiting};
static const Column blocked_column = {
    "BLOCKED", 8, .drop = 1, .draw = draw_blocked, .number = row_blocked, .applies = has_waiting};
static const Column history_column = {"HISTORY",
                                      10,
                                      .grow = 2,
                                      .most = 80,
                                      .drop = 2,
                                      .left = true,
                                      .draw = draw_history,
                                      .applies = has_timeline};
static const Column wait_column = {
    "WAITS ON", 18,           .grow = 4,         .most = 60,
    .drop = 1,  .left = true, .draw = draw_wait, .applies = has_waits};
static const Column process_column = {
    "PROCESS", 15, .drop = 4, .left = true, .draw = draw_module, .applies = has_processes};
const Column *const thread_columns[] = {&mark_column,
                                        &thread_column,
                                        &tid_column,
                                        &thread_cpu_column,
                                        &time_column,
                                        &change_column,
                                        &change_percent_column,
                                        &running_column,
                                        &runnable_column,
                                        &blocked_column,
                                        &history_column,
                                        &wait_column,
                                        &process_column,
                                        NULL};
