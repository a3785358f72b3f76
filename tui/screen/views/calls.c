// Calls: one function between its callers and its callees, and the way that led to it.
#include "tui/screen/columns.h"

#include "tui/screen/views/probes.h"
#include "tui/screen/widgets/short_name.h"

#define SELF_ROW (UINT64_C(1) << 32)

typedef enum { CALLERS, CENTRE, CALLEES, PANE_COUNT } Pane;

enum { LONGEST_CRUMB = 24, HEIGHT_FOR_GAPS = 13 };

typedef struct {
    View view;
    Table *panes[PANE_COUNT];
    Pane pane;          // holds the selection
    GArray *trail;      // of CounterId; the last is in the middle
    const char *origin; // the view where the trail began, or NULL
    Grouping by;        // that of the trail's counters
} Calls;

static CounterId centre_of(const Calls *calls)
{
    return calls->trail->len ? g_array_index(calls->trail, CounterId, calls->trail->len - 1)
                             : NO_ID;
}

static uint64_t centre_weight(const View *view)
{
    return query_counter(view->screen->lens->query, centre_of((const Calls *)view))->total.weight;
}

static void draw_share(Pen *pen, const Row *row, View *view)
{
    draw_percent(pen, row->weight, centre_weight(view));
}

static void draw_share_bar(Pen *pen, const Row *row, View *view)
{
    pen_bar(pen, STYLE_ACCENT, percent_of(row->weight, centre_weight(view)) / 100);
}

static void draw_function(Pen *pen, const Row *row, View *view)
{
    if (row->has_counter && row->counter == centre_of((Calls *)view))
        pen_name(pen, STYLE_STRONG, row->name);
    else
        draw_name(pen, row, view);
}

static const Column share_column = {"SHARE%", 6, .draw = draw_share, .number = row_weight};
static const Column share_bar_column = {"",         6,         .grow = 1,
                                        .most = 16, .drop = 6, .draw = draw_share_bar};
static const Column function_column = {
    "", 24, .grow = 5, .left = true, .draw = draw_function, .text = row_name};
static const Column *const columns[] = {&share_column,
                                        &share_bar_column,
                                        &change_column,
                                        &change_percent_column,
                                        &total_percent_column,
                                        &total_column,
                                        &exact_count_column,
                                        &exact_mean_column,
                                        &function_column,
                                        &module_column,
                                        NULL};

static void init(View *view)
{
    Calls *calls = (Calls *)view;
    calls->trail = g_array_new(FALSE, FALSE, sizeof(CounterId));
    calls->pane = CENTRE;
    for (Pane pane = 0; pane < PANE_COUNT; pane++)
        calls->panes[pane] = table_new(view, columns, pane == CENTRE ? NULL : &share_column);
    // The heaviest caller and the heaviest callee are both one step from the middle.
    calls->panes[CALLERS]->upside_down = true;
    calls->panes[CENTRE]->untitled = true;
    table_set_title(calls->panes[CALLERS], &function_column, "CALLERS");
    table_set_title(calls->panes[CALLEES], &function_column, "CALLEES");
}

static void clear(View *view)
{
    Calls *calls = (Calls *)view;
    for (Pane pane = 0; pane < PANE_COUNT; pane++)
        table_free(calls->panes[pane]);
    g_array_unref(calls->trail);
}

static void recentre(Calls *calls)
{
    calls->pane = CENTRE;
    calls->panes[CALLERS]->moved = calls->panes[CALLEES]->moved = false;
    calls->by = calls->view.screen->lens->filter.by;
    view_set_search(&calls->view, NULL);
}

void calls_start_at(View *view, CounterId id, const char *origin)
{
    Calls *calls = (Calls *)view;
    g_array_set_size(calls->trail, 0);
    g_array_append_val(calls->trail, id);
    calls->origin = origin;
    recentre(calls);
}

static CounterId hottest_counter(Query *query)
{
    const Counter *hottest = NULL;
    g_autoptr(GArray) ids = query_counters(query);
    for (guint i = 0; i < ids->len; i++) {
        const Counter *counter = query_counter(query, g_array_index(ids, CounterId, i));
        if (!hottest || counter->self.weight > hottest->self.weight)
            hottest = counter;
    }
    return hottest ? hottest->id : NO_ID;
}

static GArray *edges_of(Query *query, Pane pane, CounterId id)
{
    return pane == CALLERS ? query_callers(query, id) : query_callees(query, id);
}

static CounterId far_end(const Edge *edge, Pane pane)
{
    return pane == CALLERS ? edge->caller : edge->callee;
}

static void load_edges(Calls *calls, Pane pane)
{
    Lens *lens = calls->view.screen->lens;
    CounterId centre = centre_of(calls);
    CounterId then = lens->baseline ? baseline_counter(lens->baseline, lens->query, centre) : NO_ID;
    g_autoptr(GArray) old_edges =
        then == NO_ID ? NULL : edges_of(baseline_query(lens->baseline), pane, then);
    g_autoptr(GHashTable) old_by_end = g_hash_table_new(NULL, NULL);
    for (guint i = 0; old_edges && i < old_edges->len; i++) {
        Edge *edge = &g_array_index(old_edges, Edge, i);
        g_hash_table_insert(old_by_end, GUINT_TO_POINTER(far_end(edge, pane)), edge);
    }

    g_autoptr(GArray) edges = edges_of(lens->query, pane, centre);
    for (guint i = 0; i < edges->len; i++) {
        const Edge *edge = &g_array_index(edges, Edge, i);
        CounterId end = far_end(edge, pane), old_end = NO_ID;
        Row row = {.id = NO_ID, .name = "(none: the stack starts here)"};
        if (end != NO_ID) {
            row = counter_row(query_counter(lens->query, end));
            old_end = old_edges ? baseline_counter(lens->baseline, lens->query, end) : NO_ID;
        }
        row.total = edge->total;
        row.weight = edge->total.weight;
        const Edge *old = g_hash_table_lookup(old_by_end, GUINT_TO_POINTER(old_end));
        if (old && (old_end == NO_ID) == (end == NO_ID))
            row.before = baseline_scaled(lens->baseline, old->total.weight);
        table_add(calls->panes[pane], &row);
    }
}

static void load_centre(Calls *calls)
{
    Lens *lens = calls->view.screen->lens;
    const Counter *counter = query_counter(lens->query, centre_of(calls));
    Row row = counter_row(counter);
    row.weight = counter->total.weight;
    row.before = lens_before(lens, counter->id, false);
    table_add(calls->panes[CENTRE], &row);

    if (counter->self.weight)
        table_add(calls->panes[CALLEES], &(Row){.id = SELF_ROW,
                                                .name = "(self)",
                                                .total = counter->self,
                                                .weight = counter->self.weight,
                                                .before = lens_before(lens, counter->id, true)});
}

// The middle follows a change of grouping, and with no trail starts at the hottest function.
static void find_centre(Calls *calls)
{
    Lens *lens = calls->view.screen->lens;
    CounterId centre = centre_of(calls);
    if (centre != NO_ID && calls->by == lens->filter.by)
        return;
    if (centre != NO_ID)
        centre = query_counter_at(lens->query, query_counter(lens->query, centre)->frame);
    if (centre == NO_ID)
        centre = hottest_counter(lens->query);
    if (centre != NO_ID)
        calls_start_at(&calls->view, centre, calls->origin);
}

static void load(View *view)
{
    Calls *calls = (Calls *)view;
    find_centre(calls);
    view->stale = false;
    for (Pane pane = 0; pane < PANE_COUNT; pane++)
        table_clear(calls->panes[pane]);
    if (centre_of(calls) != NO_ID) {
        load_centre(calls);
        load_edges(calls, CALLERS);
        load_edges(calls, CALLEES);
        for (Pane pane = 0; pane < PANE_COUNT; pane++)
            add_exact_calls(calls->panes[pane], view->screen->lens, centre_of(calls),
                            (int)pane - CENTRE);
    }
    for (Pane pane = 0; pane < PANE_COUNT; pane++)
        table_arrange(calls->panes[pane], pane == CENTRE ? NULL : view->search);
    if (!table_count(calls->panes[calls->pane]))
        calls->pane = CENTRE;
}

static char *crumb(const Calls *calls, guint index)
{
    CounterId id = g_array_index(calls->trail, CounterId, index);
    return short_name(query_counter(calls->view.screen->lens->query, id)->name,
                      index + 1 < calls->trail->len ? LONGEST_CRUMB : 2 * LONGEST_CRUMB);
}

static void draw_breadcrumb(const Calls *calls, Pen pen)
{
    pen_take(&pen, 1);
    if (calls->origin && calls->view.screen->came_from != ACTION_NONE)
        pen_format(&pen, STYLE_DIM, "%s › ", calls->origin);
    guint first = calls->trail->len;
    for (int room = pen_room(&pen) - text_width("… › "); first > 0; first--) {
        g_autofree char *name = crumb(calls, first - 1);
        room -= text_width(name) + text_width(" › ");
        if (room < 0 && first < calls->trail->len)
            break;
    }
    if (first > 0)
        pen_text(&pen, STYLE_DIM, "… › ");
    for (guint i = first; i < calls->trail->len; i++) {
        g_autofree char *name = crumb(calls, i);
        bool last = i + 1 == calls->trail->len;
        pen_format(&pen, last ? STYLE_STRONG : STYLE_DIM, "%s%s", name, last ? "" : " › ");
    }
}

static void draw(View *view, Box box)
{
    Calls *calls = (Calls *)view;
    if (centre_of(calls) == NO_ID) {
        view_draw_empty(view, box);
        return;
    }
    draw_breadcrumb(calls, pen_at(view->screen->theme, box_take_top(&box, box.height > 6), 0));
    // Each side has half of the room, and what the other does not need.
    int gap = box.height >= HEIGHT_FOR_GAPS, room = box.height - 1 - 2 * gap;
    int callers = MAX(table_count(calls->panes[CALLERS]), 1) + 1;
    int callees = table_count(calls->panes[CALLEES]) + 1;
    int heights[] = {MIN(callers, MAX(room / 2, room - callees)), 1, box.height};
    for (Pane pane = 0; pane < PANE_COUNT; pane++) {
        calls->panes[pane]->unfocused = pane != calls->pane;
        table_draw(calls->panes[pane], view->screen->theme, box_take_top(&box, heights[pane]));
        box_take_top(&box, gap);
    }
}

static CounterId selected(View *view)
{
    Calls *calls = (Calls *)view;
    const Row *row = table_selected(calls->panes[calls->pane]);
    return row && row->has_counter ? row->counter : centre_of(calls);
}

// Moves on into the next pane if the selection is at the edge of its own.
static bool cross(Calls *calls, int direction)
{
    Table *table = calls->panes[calls->pane];
    int next = (int)calls->pane + direction;
    if (table_row(table, table->selected + direction) || next < 0 || next >= PANE_COUNT ||
        !table_count(calls->panes[next]))
        return false;
    calls->pane = (Pane)next;
    table_select(calls->panes[next], direction > 0 ? 0 : G_MAXINT);
    return true;
}

static void drill_in(Calls *calls)
{
    CounterId id = selected(&calls->view);
    if (id == centre_of(calls)) {
        screen_act(calls->view.screen, ACTION_SOURCE);
        return;
    }
    g_array_append_val(calls->trail, id);
    recentre(calls);
}

// Selects the row that was left, so that its neighbour is one key away.
static void step_back(Calls *calls)
{
    CounterId left = centre_of(calls);
    g_array_set_size(calls->trail, calls->trail->len - 1);
    recentre(calls);
    view_update(&calls->view);
    for (Pane pane = CALLERS; pane < PANE_COUNT; pane += CALLEES) {
        if (table_select_id(calls->panes[pane], left))
            calls->pane = pane;
    }
}

static bool act(View *view, Action action)
{
    Calls *calls = (Calls *)view;
    switch (action) {
    case ACTION_ENTER:
        drill_in(calls);
        return true;
    case ACTION_BACK:
        if (calls->trail->len < 2 || view->search)
            return false;
        step_back(calls);
        return true;
    case ACTION_UP:
    case ACTION_PAGE_UP:
    case ACTION_DOWN:
    case ACTION_PAGE_DOWN:
        return cross(calls, action == ACTION_UP || action == ACTION_PAGE_UP ? -1 : 1) ||
               table_act(calls->panes[calls->pane], action);
    case ACTION_FIRST:
    case ACTION_LAST: {
        Pane end = action == ACTION_FIRST ? CALLERS : CALLEES;
        calls->pane = table_count(calls->panes[end]) ? end : CENTRE;
        return table_act(calls->panes[calls->pane], action);
    }
    default:
        return table_act(calls->panes[CALLERS], action) && table_act(calls->panes[CALLEES], action);
    }
}

static bool click(View *view, int x, int y)
{
    Calls *calls = (Calls *)view;
    for (Pane pane = 0; pane < PANE_COUNT; pane++) {
        Table *table = calls->panes[pane];
        if (box_contains(table->box, x, y) && table_count(table)) {
            calls->pane = pane;
            return table_click(table, x, y);
        }
    }
    return false;
}

static const Hint hints[] = {
    {ACTION_ENTER, "re-centre"}, {ACTION_BACK, NULL},         {ACTION_SOURCE, NULL},
    {ACTION_TIME, NULL},         {ACTION_TIME_CALLEES, NULL}, {ACTION_FOCUS, NULL},
    {ACTION_HIDE, NULL},         {ACTION_SEARCH, NULL},       {ACTION_NONE, NULL}};

const ViewType calls_view = {
    .size = sizeof(Calls),
    .hints = hints,
    .init = init,
    .clear = clear,
    .load = load,
    .draw = draw,
    .act = act,
    .click = click,
    .selected = selected,
};
