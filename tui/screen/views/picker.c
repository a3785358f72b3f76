// The process picker: what runs, by CPU use.
#include "tui/screen/columns.h"

#include "sampler/process.h"

#include <pwd.h>
#include <unistd.h>

// CPU time comes in ticks, so the first short look only orders the list; later ones measure.
enum { POLL_MS = 250, POLLS_PER_LOOK = 4 };

typedef struct {
    ProcessStat stat;
    char *user, *command;
    char *searched; // its PID, user and command
    double percent;
} Process;

typedef struct {
    View view;
    GHashTable *processes; // by pid
    gint64 looked_us;
    unsigned polls;
    const char *name; // lists only processes of this name, or NULL
} Picker;

static void process_free(gpointer data)
{
    Process *process = data;
    g_free(process->user);
    g_free(process->command);
    g_free(process->searched);
    g_free(process);
}

static const Process *process_of(const Row *row)
{
    return row->item;
}

static Style style_of(const Row *row)
{
    return geteuid() == 0 || process_of(row)->stat.uid == geteuid() ? STYLE_PLAIN : STYLE_DIM;
}

static void draw_pid(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    pen_right(pen, style_of(row), "%d", process_of(row)->stat.pid);
}

static void draw_user(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    pen_text(pen, style_of(row), process_of(row)->user);
}

static void draw_cpu(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    double percent = process_of(row)->percent;
    pen_right(pen, percent > 0 ? style_of(row) : STYLE_DIM, "%.0f", percent);
}

static void draw_time(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    pen_right(pen, style_of(row), "%s", format_moment(row->weight).text);
}

static void draw_threads(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    pen_right(pen, style_of(row), "%u", process_of(row)->stat.threads);
}

static void draw_process(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    pen_text(pen, style_of(row) == STYLE_PLAIN ? STYLE_STRONG : STYLE_DIM, row->name);
}

static void draw_command(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    pen_text(pen, STYLE_DIM, process_of(row)->command);
}

static double row_pid(const Row *row)
{
    return -process_of(row)->stat.pid;
}

// Among those that use none now, the ones that have used more come first.
static double row_cpu(const Row *row)
{
    return process_of(row)->percent + (double)row->weight * 1e-18;
}

static double row_threads(const Row *row)
{
    return process_of(row)->stat.threads;
}

static const char *row_user(const Row *row)
{
    return process_of(row)->user;
}

static const Column pid_column = {"PID", 7, .draw = draw_pid, .number = row_pid};
static const Column user_column = {"USER",          8, .drop = 2, .left = true, .draw = draw_user,
                                   .text = row_user};
static const Column cpu_column = {"CPU%", 4, .draw = draw_cpu, .number = row_cpu};
static const Column time_column = {"TIME", 8, .drop = 3, .draw = draw_time, .number = row_weight};
static const Column threads_column = {"THREADS", 7, .drop = 4, .draw = draw_threads,
                                      .number = row_threads};
static const Column process_column = {"NAME", 15, .left = true, .draw = draw_process,
                                      .text = row_name};
static const Column command_column = {"COMMAND", 16,           .grow = 1,
                                      .drop = 1, .left = true, .draw = draw_command};
static const Column *const columns[] = {
    &pid_column,     &user_column,    &cpu_column,     &time_column,
    &threads_column, &process_column, &command_column, NULL};

static Process *process_new(const ProcessStat *stat)
{
    const struct passwd *user = getpwuid(stat->uid);
    Process *process = g_new0(Process, 1);
    process->stat = *stat;
    process->user = user ? g_strdup(user->pw_name) : g_strdup_printf("%u", stat->uid);
    process->command = process_command_line(stat->pid);
    process->searched = g_strdup_printf("%d %s %s", stat->pid, process->user, process->command);
    return process;
}

static void look(Picker *picker)
{
    gint64 now = g_get_monotonic_time();
    g_autoptr(GHashTable) known = picker->processes;
    picker->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    g_autoptr(GArray) pids = picker->name ? process_list_named(picker->name) : process_list_all();
    for (guint i = 0; i < pids->len; i++) {
        ProcessStat stat;
        if (!process_stat(g_array_index(pids, pid_t, i), 0, &stat) || stat.kernel_thread ||
            stat.pid == getpid() || (stat.state == 'Z' && stat.threads < 2))
            continue;
        Process *process = known ? g_hash_table_lookup(known, GINT_TO_POINTER(stat.pid)) : NULL;
        if (process && g_str_equal(process->stat.name, stat.name) &&
            process->stat.cpu_ns <= stat.cpu_ns) {
            g_hash_table_steal(known, GINT_TO_POINTER(stat.pid));
            process->percent = percent_of(stat.cpu_ns - process->stat.cpu_ns,
                                          (uint64_t)(now - picker->looked_us) * NS_PER_US);
            process->stat = stat;
        } else {
            process = process_new(&stat);
        }
        g_hash_table_insert(picker->processes, GINT_TO_POINTER(stat.pid), process);
    }
    picker->looked_us = now;
}

static void init(View *view)
{
    Picker *picker = (Picker *)view;
    picker->name = view->screen->lens ? NULL : view->screen->options->name;
    look(picker);
}

static void clear(View *view)
{
    g_hash_table_unref(((Picker *)view)->processes);
}

static bool poll_processes(View *view)
{
    Picker *picker = (Picker *)view;
    if (g_get_monotonic_time() - picker->looked_us < POLL_MS * 1000 / 2 ||
        picker->polls++ % POLLS_PER_LOOK)
        return false;
    look(picker);
    return true;
}

static void load(View *view)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, ((Picker *)view)->processes);
    for (gpointer value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const Process *process = value;
        table_add(view->table, &(Row){.id = (uint64_t)process->stat.pid,
                                      .name = process->stat.name,
                                      .detail = process->searched,
                                      .weight = process->stat.cpu_ns,
                                      .item = process});
    }
}

static void describe(View *view, Pen *pen)
{
    const Picker *picker = (Picker *)view;
    const Row *row = table_selected(view->table);
    if (picker->name)
        pen_right(pen, STYLE_WARNING, " only those named %s; Esc lists all ", picker->name);
    if (row)
        pen_text(pen, STYLE_PLAIN, process_of(row)->command);
}

static bool act(View *view, Action action)
{
    Picker *picker = (Picker *)view;
    Screen *screen = view->screen;
    const Row *row = table_selected(view->table);
    if (action == ACTION_BACK && picker->name && !view->search) {
        picker->name = NULL;
        look(picker);
        view->stale = true;
        return true;
    }
    if (action != ACTION_ENTER || !row)
        return false;
    // This view is gone once the attach succeeds.
    GError *error = NULL;
    screen_attach(screen, process_of(row)->stat.pid, &error);
    screen_check(screen, error);
    return true;
}

static const Hint hints[] = {{ACTION_ENTER, "profile it"},
                             {ACTION_SEARCH, "search"},
                             {ACTION_SORT_RIGHT, NULL},
                             {ACTION_BACK, NULL},
                             {ACTION_NONE, NULL}};

const ViewType picker_view = {
    .title = "Pick a process",
    .size = sizeof(Picker),
    .columns = columns,
    .sort = &cpu_column,
    .hints = hints,
    .empty = "No such process is running.",
    .own_content = true,
    .init = init,
    .clear = clear,
    .load = load,
    .poll = poll_processes,
    .poll_ms = POLL_MS,
    .describe = describe,
    .act = act,
};
