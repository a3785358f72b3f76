// Probes: the legs and nodes, and below them the histogram of the selected one.
#include "tui/screen/views/probes.h"

#include "sampler/probes/prober.h"
#include "tui/reports/probes.h"
#include "tui/screen/columns.h"

#include <math.h>
#include <string.h>

#define NODE_ROW (UINT64_C(1) << 32)

enum { POLL_MS = 200, FEWEST_BARS = 4, MOST_BARS = 24 };

typedef struct {
    View view;
    GStringChunk *names;
    Bars bars;
    uint64_t bars_row; // the id of the row that the bars are of
    int bars_room;
    bool bars_stale, busy, loaded_before;
    uint64_t newest[2]; // the latest leg's and node's row
} ProbesView;

static const Measurements *measurements_of(const View *view)
{
    return view->screen->lens->measurements;
}

static const Leg *leg_of(const Row *row)
{
    return row && !(row->id & NODE_ROW) ? row->item : NULL;
}

static const Histogram *histogram_of(const Row *row)
{
    if (!row)
        return NULL;
    return row->id & NODE_ROW ? ((const Node *)row->item)->values : ((const Leg *)row->item)->times;
}

static double row_ignored(const Row *row)
{
    return leg_of(row) ? (double)leg_of(row)->ignored : 0;
}

static double row_total(const Row *row)
{
    return leg_of(row) ? (double)histogram_totals(leg_of(row)->times)->sum : 0;
}

static double row_mean(const Row *row)
{
    return histogram_of(row) ? histogram_mean(histogram_of(row)) : 0;
}

static double row_median(const Row *row)
{
    return histogram_of(row) ? (double)histogram_percentile(histogram_of(row), 50) : 0;
}

static double row_tail(const Row *row)
{
    return histogram_of(row) ? (double)histogram_percentile(histogram_of(row), 99) : 0;
}

static double row_max(const Row *row)
{
    return histogram_of(row) ? (double)histogram_totals(histogram_of(row))->max : 0;
}

static void draw_statistic(Pen *pen, const Row *row, double value)
{
    if (histogram_of(row) && histogram_totals(histogram_of(row))->count)
        pen_right(pen, STYLE_PLAIN, "%s",
                  format_measured(llround(value), leg_of(row) != NULL).text);
}

static void draw_count(Pen *pen, const Row *row, View *view)
{
    pen_right(pen, STYLE_PLAIN, "%s", format_hits(measurements_of(view), row->weight).text);
}

static void draw_ignored(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    if (row_ignored(row) > 0)
        pen_right(pen, STYLE_DIM, "%s", format_count(leg_of(row)->ignored).text);
}

static void draw_sum(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    if (leg_of(row))
        draw_statistic(pen, row, row_total(row));
}

static void draw_mean(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    draw_statistic(pen, row, row_mean(row));
}

static void draw_median(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    draw_statistic(pen, row, row_median(row));
}

static void draw_tail(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    draw_statistic(pen, row, row_tail(row));
}

static void draw_max(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    draw_statistic(pen, row, row_max(row));
}

static void draw_running(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    if (leg_of(row))
        pen_right(pen, STYLE_PLAIN, "%s", format_running_share(leg_of(row)).text);
}

static bool has_waiting(const View *view)
{
    return lens_summary(view->screen->lens)->info.has_waiting;
}

static NodeState state_of(const View *view, const Row *row)
{
    if (row->id & NODE_ROW)
        return ((const Node *)row->item)->state;
    const Leg *leg = row->item;
    NodeState from = measurements_node(measurements_of(view), leg->from)->state;
    return from == NODE_ARMED ? measurements_node(measurements_of(view), leg->to)->state : from;
}

static void draw_probe(Pen *pen, const Row *row, View *view)
{
    NodeState state = state_of(view, row);
    if (state != NODE_ARMED)
        pen_right(pen, STYLE_WARNING, state == NODE_ARMING ? " not armed" : " disarmed");
    pen_text(pen, STYLE_DIM, leg_of(row) ? "leg  " : "node ");
    pen_name(pen, STYLE_PLAIN, row->name);
}

static const Column count_column = {"COUNT", 11, .draw = draw_count, .number = row_weight};
static const Column ignored_column = {"IGNORED", 7, .drop = 3, .draw = draw_ignored,
                                      .number = row_ignored};
static const Column sum_column = {"TOTAL", 7, .drop = 2, .draw = draw_sum, .number = row_total};
static const Column mean_column = {"MEAN", 7, .draw = draw_mean, .number = row_mean};
static const Column median_column = {"P50", 7, .drop = 5, .draw = draw_median,
                                     .number = row_median};
static const Column tail_column = {"P99", 7, .drop = 1, .draw = draw_tail, .number = row_tail};
static const Column max_column = {"MAX", 7, .drop = 4, .draw = draw_max, .number = row_max};
static const Column running_column = {"RUNNING", 7, .drop = 2, .draw = draw_running,
                                      .applies = has_waiting};
static const Column probe_column = {
    "PROBE", 18, .grow = 1, .left = true, .draw = draw_probe, .text = row_name};
static const Column *const columns[] = {
    &count_column, &ignored_column, &sum_column,     &mean_column,  &median_column,
    &tail_column,  &max_column,     &running_column, &probe_column, NULL};

static void init(View *view)
{
    ProbesView *probes = (ProbesView *)view;
    probes->names = g_string_chunk_new(1024);
    bars_init(&probes->bars, view);
}

static void clear(View *view)
{
    ProbesView *probes = (ProbesView *)view;
    g_string_chunk_free(probes->names);
    bars_clear(&probes->bars);
}

static void add_row(ProbesView *probes, Row row, const char *name, const Node *node)
{
    bool whole_path = name[0] == '/' && !strstr(name, "..");
    row.name = g_string_chunk_insert(probes->names, whole_path ? strrchr(name, '/') + 1 : name);
    row.detail = g_string_chunk_insert(probes->names, name);
    row.counter = node->function ? query_counter_named(probes->view.screen->lens->query,
                                                       node->module, node->function)
                                 : NO_ID;
    row.has_counter = row.counter != NO_ID;
    table_add(probes->view.table, &row);
    // A probe that the user has just added gets the selection.
    uint64_t *newest = &probes->newest[!leg_of(&row)];
    if (row.id > *newest && probes->loaded_before &&
        !(leg_of(&row) && leg_of(&row)->kind == LEG_AUTO))
        table_select_id(probes->view.table, row.id);
    *newest = MAX(*newest, row.id);
}

static void load(View *view)
{
    ProbesView *probes = (ProbesView *)view;
    const Measurements *measurements = measurements_of(view);
    g_string_chunk_clear(probes->names);
    // A timed function's row says all that its two nodes would.
    g_autofree bool *said = g_new0(bool, measurements->nodes->len + 1);
    for (LegId id = 0; id < measurements->legs->len; id++) {
        const Leg *leg = measurements_leg(measurements, id);
        if (leg->removed)
            continue;
        g_autofree char *name = describe_leg(measurements, leg);
        add_row(probes, (Row){.id = id, .weight = histogram_totals(leg->times)->count, .item = leg},
                name, measurements_node(measurements, leg->from));
        if (leg->kind == LEG_CALL)
            said[leg->from] = said[leg->to] = true;
    }
    for (NodeId id = 0; id < measurements->nodes->len; id++) {
        const Node *node = measurements_node(measurements, id);
        g_autofree char *name = describe_node(node);
        if (node->state != NODE_REMOVED && (node->value || !said[id]))
            add_row(probes, (Row){.id = NODE_ROW | id, .weight = node->hits, .item = node}, name,
                    node);
    }
    probes->bars_stale = probes->loaded_before = true;
}

static bool poll_arming(View *view)
{
    ProbesView *probes = (ProbesView *)view;
    Screen *screen = view->screen;
    bool was_busy = probes->busy;
    probes->busy =
        screen->session && prober_is_busy(sampler_prober(session_sampler(screen->session)));
    if (probes->busy != was_busy && !screen->frozen)
        lens_refresh(screen->lens);
    return probes->busy != was_busy;
}

static void focus_bars(ProbesView *probes, bool focused)
{
    probes->bars.table->unfocused = !focused;
    probes->bars.anchored = false;
}

static void update_bars(ProbesView *probes, int room)
{
    const Row *row = table_selected(probes->view.table);
    uint64_t id = row ? row->id : UINT64_MAX;
    if (id != probes->bars_row)
        focus_bars(probes, false);
    if (probes->bars_stale || id != probes->bars_row || room != probes->bars_room)
        bars_load(&probes->bars, histogram_of(row), leg_of(row) != NULL,
                  CLAMP(room, FEWEST_BARS, MOST_BARS));
    if (!table_count(probes->bars.table))
        focus_bars(probes, false);
    probes->bars_row = id;
    probes->bars_room = room;
    probes->bars_stale = false;
}

static void draw_centred(const Theme *theme, Box box, const char *text)
{
    Pen pen = pen_at(theme, box, box.height / 3);
    pen_take(&pen, (box.width - text_width(text)) / 2);
    pen_text(&pen, STYLE_DIM, text);
}

static const char *why_empty(const ProbesView *probes)
{
    if (probes->busy)
        return "Arming…";
    return probes->view.screen->session
               ? "No probes. Press T on a function or a source line, or A to type one."
               : "This profile has no probes.";
}

static void draw(View *view, Box box)
{
    ProbesView *probes = (ProbesView *)view;
    const Theme *theme = view->screen->theme;
    const Measurements *measurements = measurements_of(view);
    if (measurements_are_empty(measurements)) {
        draw_centred(theme, box, why_empty(probes));
        return;
    }
    Pen totals = pen_at(theme, box_take_bottom(&box, box.height > 4), 0);
    g_autofree char *text = describe_probe_totals(measurements);
    if (probes->busy)
        pen_right(&totals, STYLE_WARNING, " arming… ");
    pen_format(&totals, measurements->totals.lost ? STYLE_BAD : STYLE_DIM, " %s", text);

    int rows = MIN(table_count(view->table) + 1, MAX(box.height * 2 / 5, 2));
    table_draw(view->table, theme, box_take_top(&box, rows));
    box_take_top(&box, box.height > FEWEST_BARS + 2);
    update_bars(probes, box.height - 1);
    if (table_count(probes->bars.table))
        table_draw(probes->bars.table, theme, box);
}

static void describe(View *view, Pen *pen)
{
    const ProbesView *probes = (ProbesView *)view;
    const Row *row = table_selected(view->table);
    if (row && !probes->bars.table->unfocused) {
        Bucket chosen = bars_chosen(&probes->bars);
        pen_format(pen, STYLE_STRONG, "%s chosen", format_count(chosen.count).text);
        if (leg_of(row))
            pen_text(pen, STYLE_DIM,
                     "  Enter shows only their samples · Space marks a range's end");
    } else if (row) {
        g_autofree char *limits = leg_of(row)
                                      ? describe_leg_limits(measurements_of(view), row->item)
                                      : describe_node_limits(row->item);
        if (*limits)
            pen_right(pen, STYLE_WARNING, "  %s ", limits);
        pen_name(pen, STYLE_STRONG, row->detail);
    }
}

static void show_chosen_samples(ProbesView *probes, const Row *row)
{
    Screen *screen = probes->view.screen;
    if (!leg_of(row)) {
        messages_add(&screen->messages, MESSAGE_REFUSAL,
                     "only a leg has samples: a node takes no time");
        return;
    }
    Bucket chosen = bars_chosen(&probes->bars);
    uint64_t floor_ns = screen->lens->measurements->totals.sample_floor_ns;
    Traversals during = {true, (LegId)row->id, (uint64_t)MAX(chosen.from, 0),
                         (uint64_t)MAX(chosen.to, 1) - 1};
    if (during.min_ns < floor_ns)
        messages_add(&screen->messages, MESSAGE_REPLY,
                     "to save memory, most samples of traversals under %s were not kept",
                     format_duration(floor_ns).text);
    screen->lens->filter.during = during;
    lens_apply(screen->lens);
    screen_visit_tab(screen, ACTION_ON_STACK);
    // The search that led to the timed function would hide what its slow calls do.
    view_set_search(screen_view(screen), NULL);
}

static void remove_probe(Screen *screen, const Row *row)
{
    Prober *prober = sampler_prober(session_sampler(screen->session));
    messages_add(&screen->messages, MESSAGE_REPLY, "removed %s", row->name);
    if (leg_of(row))
        prober_remove_leg(prober, (LegId)row->id);
    else
        prober_remove_node(prober, (NodeId)row->id);
    lens_refresh(screen->lens);
}

static bool act_on_bars(ProbesView *probes, const Row *row, Action action)
{
    if (action == ACTION_ENTER)
        show_chosen_samples(probes, row);
    else if (action == ACTION_BACK)
        focus_bars(probes, false);
    else if (action == ACTION_MARK)
        bars_toggle_anchor(&probes->bars);
    else
        return action >= ACTION_UP && action <= ACTION_LAST &&
               table_act(probes->bars.table, action);
    return true;
}

static bool act(View *view, Action action)
{
    ProbesView *probes = (ProbesView *)view;
    const Row *row = table_selected(view->table);
    if (!row)
        return false;
    update_bars(probes, probes->bars_room);
    if (action == ACTION_REMOVE_PROBE) {
        remove_probe(view->screen, row);
        return true;
    }
    if (action == ACTION_TIME && state_of(view, row) == NODE_OVER_BUDGET) {
        screen_add_probe(view->screen, leg_of(row) ? PROBE_TIME : PROBE_NODE, row->detail);
        return true;
    }
    if (!probes->bars.table->unfocused)
        return act_on_bars(probes, row, action);
    if (action != ACTION_ENTER || !table_count(probes->bars.table))
        return false;
    focus_bars(probes, true);
    bars_select_value(&probes->bars, histogram_percentile(histogram_of(row), 99));
    return true;
}

static bool click(View *view, int x, int y)
{
    ProbesView *probes = (ProbesView *)view;
    Table *bars = probes->bars.table;
    bool was_focused = !bars->unfocused,
         on_bars = table_count(bars) && box_contains(bars->box, x, y);
    if (on_bars != was_focused)
        focus_bars(probes, on_bars);
    return table_click(on_bars ? bars : view->table, x, y) && on_bars == was_focused;
}

static const Hint hints[] = {{ACTION_ENTER, "choose buckets"},
                             {ACTION_ADD_PROBE, NULL},
                             {ACTION_REMOVE_PROBE, NULL},
                             {ACTION_TIME_CALLEES, NULL},
                             {ACTION_BACK, NULL},
                             {ACTION_RESET, NULL},
                             {ACTION_NONE, NULL}};

const ViewType probes_view = {
    .size = sizeof(ProbesView),
    .columns = columns,
    .hints = hints,
    .init = init,
    .clear = clear,
    .load = load,
    .poll = poll_arming,
    .poll_ms = POLL_MS,
    .draw = draw,
    .describe = describe,
    .act = act,
    .click = click,
};
