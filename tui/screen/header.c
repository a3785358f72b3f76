// The top of the screen: the target's state, the timeline, the tabs and the active filters.
#include "tui/screen/columns.h"
#include "tui/screen/views/probes.h"
#include "tui/screen/widgets/short_name.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

// The graph grows from the left until it fills its place; a column is never shorter than this.
#define SHORTEST_COLUMN_NS (100 * NS_PER_MS)

// Below these heights, a line makes way for rows.
enum { HEIGHT_FOR_STATE = 3, HEIGHT_FOR_TABS = 7, HEIGHT_FOR_TIMELINE = 12 };
enum { LONGEST_NAME = 28, SCOPE_WIDTH = 30 };

static void draw_clock(Pen *pen, uint64_t ns)
{
    uint64_t seconds = ns / NS_PER_SECOND;
    if (seconds >= 3600)
        pen_format(pen, STYLE_PLAIN, "%" PRIu64 ":", seconds / 3600);
    pen_format(pen, STYLE_PLAIN, "%02" PRIu64 ":%02" PRIu64, seconds / 60 % 60, seconds % 60);
}

static void draw_exit(Pen *pen, int status)
{
    if (status < 0)
        pen_text(pen, STYLE_WARNING, "■ exited");
    else if (WIFSIGNALED(status))
        pen_format(pen, STYLE_BAD, "■ killed by signal %d", WTERMSIG(status));
    else
        pen_format(pen, WEXITSTATUS(status) ? STYLE_BAD : STYLE_WARNING, "■ exited with status %d",
                   WEXITSTATUS(status));
}

static void draw_run_state(const Screen *screen, Pen *pen)
{
    if (screen->frozen) {
        pen_text(pen, STYLE_BADGE, " frozen ");
        pen_take(pen, 1);
    }
    if (!screen->session)
        pen_text(pen, STYLE_DIM, "○ saved");
    else if (screen->status.state == RUN_PROFILING)
        pen_text(pen, STYLE_GOOD, "● profiling");
    else if (screen->status.state == RUN_ATTACHED)
        pen_text(pen, STYLE_WARNING, "■ stopped");
    else if (screen->status.state == RUN_DETACHED)
        pen_text(pen, STYLE_WARNING, "○ detached");
    else
        draw_exit(pen, screen->status.wait_status);
}

// A fact shows whole or not at all.
G_GNUC_PRINTF(2, 3) static void draw_fact(Pen *pen, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *fact = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (text_width(fact) + 3 <= pen_room(pen))
        pen_format(pen, STYLE_PLAIN, "   %s", fact);
}

static void draw_facts(const Screen *screen, Pen *pen)
{
    const Summary *summary = lens_summary(screen->lens);
    const ProfileInfo *info = &summary->info;
    if (info->wall_ns || screen->session) {
        pen_take(pen, 1);
        draw_clock(pen, info->wall_ns);
    }
    if (strcmp(info->unit, "ns") != 0 || !info->wall_ns)
        draw_fact(pen, "%s %s", info->sample_type,
                  format_weight(summary->cpu.weight, info->unit).text);
    else if (screen->status.state == RUN_PROFILING)
        draw_fact(pen, "cpu %.0f%%", screen->target_cpu.percent);
    else
        draw_fact(pen, "cpu %.0f%%", percent_of(summary->cpu.weight, info->wall_ns));

    // The engine matters more than the count of threads, which makes way for it.
    g_autofree char *engine = g_strdup_printf("%u Hz %s", info->rate_hz, info->engine);
    uint32_t threads = screen->status.threads;
    if (screen->lens->growing &&
        pen_room(pen) >= text_width(engine) + text_width("   99 threads   "))
        draw_fact(pen, "%u thread%s", threads, threads == 1 ? "" : "s");
    if (*info->engine)
        draw_fact(pen, "%s", engine);
}

static void draw_state(Screen *screen, Pen pen)
{
    pen_text(&pen, STYLE_KEY, " ptop  ");
    if (!screen->lens) {
        pen_text(&pen, STYLE_DIM, "top for the functions of a running process");
        return;
    }
    const ProfileInfo *info = &lens_summary(screen->lens)->info;
    const char *file = screen->session ? NULL : screen->options->arguments[0];
    g_autofree char *title =
        *info->name || !file ? g_strdup(info->name) : g_path_get_basename(file);
    Pen name = pen_take(&pen, MIN(text_width(title), LONGEST_NAME));
    pen_text(&name, STYLE_STRONG, title);
    if (info->pid)
        pen_format(&pen, STYLE_PLAIN, " %d", info->pid);
    pen_take(&pen, 3);
    draw_run_state(screen, &pen);
    draw_facts(screen, &pen);
}

static void draw_graph(Screen *screen, Pen pen)
{
    Timeline *timeline = &screen->timeline;
    Lens *lens = screen->lens;
    uint64_t wall_ns = lens_summary(lens)->info.wall_ns;
    guint count = (guint)MIN((uint64_t)pen_room(&pen), wall_ns / SHORTEST_COLUMN_NS);
    if (count && (timeline->version != lens->version || timeline->weights->len != count)) {
        timeline->version = lens->version;
        g_array_set_size(timeline->weights, count);
        lens_timeline(lens, NO_ID, &g_array_index(timeline->weights, uint64_t, 0), count);
    }
    timeline->box = (Box){pen.x, pen.y, (int)count, 1};

    const uint64_t *weights = (uint64_t *)(void *)timeline->weights->data;
    uint64_t peak = 0;
    for (guint i = 0; i < count; i++)
        peak = MAX(peak, weights[i]);
    for (guint i = 0; i < count; i++) {
        uint64_t start = wall_ns / count * i, end = wall_ns / count * (i + 1);
        bool inside =
            end > lens->filter.from_ns && (!lens->filter.to_ns || start < lens->filter.to_ns);
        Style style = !lens_has_window(lens) ? STYLE_ACCENT : inside ? STYLE_WINDOW : STYLE_DIM;
        pen_graph(&pen, style, &weights[i], 1, peak);
    }
}

static void draw_scope(Screen *screen, Pen *pen)
{
    const Lens *lens = screen->lens;
    const Filter *filter = &lens->filter;
    guint tids = lens->tids->len;
    if (tids)
        pen_right(pen, STYLE_WARNING, "%u thread%s ", tids, tids == 1 ? "" : "s");
    else if (filter->thread || filter->process)
        pen_right(pen, STYLE_WARNING, "some threads ");
    else
        pen_right(pen, STYLE_DIM, "all threads ");
    pen_right(pen, STYLE_DIM, " · ");
    if (lens_has_window(lens))
        pen_right(pen, STYLE_WARNING, "%s–%s", format_moment(filter->from_ns).text,
                  filter->to_ns ? format_moment(filter->to_ns).text : "now");
    else
        pen_right(pen, STYLE_DIM, "all time");
}

static void draw_timeline(Screen *screen, Pen pen)
{
    pen_take(&pen, 1);
    draw_graph(screen, pen_take(&pen, pen_room(&pen) - SCOPE_WIDTH));
    draw_scope(screen, &pen);
}

static void draw_tabs(Screen *screen, Pen pen)
{
    if (screen->lens->filter.wall)
        pen_right(&pen, STYLE_BADGE, " wall-clock ");
    int needed = 0;
    for (Action tab = 0; (int)tab < TAB_COUNT; tab++)
        needed += text_width(action_info(tab)->hint) + text_width(" 1  ");
    bool roomy = needed <= pen_room(&pen);
    for (Action tab = 0; (int)tab < TAB_COUNT; tab++) {
        const ActionInfo *info = action_info(tab);
        int start = pen.x;
        pen.selected = tab == screen->tab && !screen->overlays->len;
        pen_format(&pen, STYLE_KEY, " %c ", info->keys[0]);
        if (roomy || tab == screen->tab)
            pen_format(&pen, STYLE_PLAIN, "%s ", info->hint);
        screen_add_button(screen, &pen, start, tab);
    }
}

static void add_filter(GPtrArray *filters, const char *what, const char *which)
{
    if (which)
        g_ptr_array_add(filters, g_strconcat(what, which, NULL));
}

static void add_counters(GPtrArray *filters, const Lens *lens, const char *what, GArray *counters)
{
    for (guint i = 0; i < counters->len; i++) {
        const Counter *counter = query_counter(lens->query, g_array_index(counters, CounterId, i));
        g_autofree char *name = short_name(counter->name, LONGEST_NAME);
        add_filter(filters, what, name);
    }
}

static GPtrArray *list_filters(const Lens *lens)
{
    const Filter *filter = &lens->filter;
    GPtrArray *filters = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *grouping = g_ascii_strdown(grouping_title(lens), -1);
    add_filter(filters, "by ", filter->by == BY_FUNCTION ? NULL : grouping);
    add_filter(filters, "", filter->no_inline ? "inlines merged" : NULL);
    add_filter(filters, "", filter->tid_count ? "chosen threads" : NULL);
    g_autofree char *traversals = describe_traversals(lens);
    add_filter(filters, "", traversals);
    add_filter(filters, "thread ", filter->thread);
    add_filter(filters, "process ", filter->process);
    add_filter(filters, "focus ", filter->focus_regex);
    add_filter(filters, "ignore ", filter->ignore_regex);
    add_counters(filters, lens, "focus ", lens->focus);
    add_counters(filters, lens, "hide ", lens->hidden);
    return filters;
}

// Ends the line with the key that takes its subject away, and leaves the pen the rest.
static void draw_way_out(Screen *screen, Pen *pen, Action action, const char *label)
{
    int width = text_width(label) + text_width("X   ");
    Pen rest = pen_take(pen, pen_room(pen) - width);
    screen_draw_hint(screen, pen, action, label);
    *pen = rest;
}

static void draw_filters(Screen *screen, Pen pen)
{
    const Summary *summary = lens_summary(screen->lens);
    draw_way_out(screen, &pen, ACTION_CLEAR_FILTERS, "clear");
    if (summary->total.weight != summary->unfiltered.weight)
        pen_right(&pen, STYLE_DIM, " %.1f%% of all  ",
                  percent_of(summary->total.weight, summary->unfiltered.weight));
    g_autoptr(GPtrArray) filters = list_filters(screen->lens);
    for (guint i = 0; i < filters->len; i++) {
        pen_take(&pen, 1);
        guint left = filters->len - i;
        int needed = text_width(filters->pdata[i]) + text_width(left > 1 ? "   +99 more" : "  ");
        if (i > 0 && needed > pen_room(&pen)) {
            pen_format(&pen, STYLE_WARNING, "+%u more", left);
            break;
        }
        pen_format(&pen, STYLE_BADGE, " %s ", (char *)filters->pdata[i]);
    }
}

static void draw_baseline(Screen *screen, Pen pen)
{
    const Lens *lens = screen->lens;
    draw_way_out(screen, &pen, ACTION_BASELINE, "drop");
    pen_take(&pen, 1);
    pen_format(&pen, STYLE_BADGE, " baseline: %s ", baseline_label(lens->baseline));
    double now = (double)lens_summary(lens)->total.weight, before = lens_total_before(lens);
    int level = change_level(lens, now, before);
    pen_text(&pen, STYLE_PLAIN, "  total ");
    pen_text(&pen,
             level > 0   ? STYLE_BAD
             : level < 0 ? STYLE_GOOD
                         : STYLE_PLAIN,
             format_change(now, before).text);
    pen_format(&pen, STYLE_DIM, "%s%s", baseline_is_per_second(lens->baseline) ? " per second" : "",
               level ? "" : ", within noise");
}

static void draw_idle_threads(Screen *screen, Pen pen)
{
    uint32_t count = lens_summary(screen->lens)->idle_threads;
    draw_way_out(screen, &pen, ACTION_IDLE, count ? "show" : "hide");

    if (count)
        pen_format(&pen, STYLE_DIM, " %u idle thread%s hidden", count, count == 1 ? "" : "s");
    else
        pen_text(&pen, STYLE_DIM, " idle threads included");
}

static Pen take_line(const Screen *screen, Box *box)
{
    return pen_at(screen->theme, box_take_top(box, 1), 0);
}

void screen_draw_header(Screen *screen, Box *box)
{
    const Lens *lens = screen->lens;
    int height = box->height;
    screen->timeline.box = (Box){0};
    if (height >= HEIGHT_FOR_STATE)
        draw_state(screen, take_line(screen, box));
    if (!lens || height < HEIGHT_FOR_TABS)
        return;
    bool has_timeline = screen->session || lens_summary(lens)->info.wall_ns;
    if ((has_timeline && height >= HEIGHT_FOR_TIMELINE) || lens_has_window(lens))
        draw_timeline(screen, take_line(screen, box));
    draw_tabs(screen, take_line(screen, box));
    if (lens_is_filtered(lens))
        draw_filters(screen, take_line(screen, box));
    if (lens->baseline)
        draw_baseline(screen, take_line(screen, box));
    if (lens->filter.wall && (lens->filter.keep_idle || lens_summary(lens)->idle_threads))
        draw_idle_threads(screen, take_line(screen, box));
}
