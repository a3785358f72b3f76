// Exact counts beside the samples in Calls.
#include "tui/screen/views/probes.h"

#include "tui/reports/probes.h"
#include "tui/screen/columns.h"

// Marks the id of a row that no counter stands behind.
#define UNSAMPLED_ROW (UINT64_C(1) << 62)

static double row_calls(const Row *row)
{
    return row->item ? (double)((const Call *)row->item)->count : 0;
}

static double row_mean(const Row *row)
{
    return row_calls(row) > 0 ? (double)((const Call *)row->item)->total_ns / row_calls(row) : 0;
}

static void draw_calls(Pen *pen, const Row *row, View *view)
{
    const Call *call = row->item;
    if (call)
        pen_right(pen, STYLE_GOOD, "%s",
                  format_hits(view->screen->lens->measurements, call->count).text);
}

static void draw_mean(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    if (row_calls(row) > 0)
        pen_right(pen, STYLE_GOOD, "%s", format_duration((uint64_t)row_mean(row)).text);
}

static bool any_timed(const View *view)
{
    return view->screen->lens->timed->len > 0;
}

const Column exact_count_column = {"CALLS", 11, .draw = draw_calls, .number = row_calls,
                                   .applies = any_timed};
const Column exact_mean_column = {
    "MEAN", 7, .drop = 1, .draw = draw_mean, .number = row_mean, .applies = any_timed};

static void attach(Table *table, Lens *lens, const char *name, const Call *call)
{
    for (guint i = 0; i < table->rows->len; i++) {
        Row *row = &g_array_index(table->rows, Row, i);
        if (!row->item && g_str_equal(row->name, name)) {
            row->item = call;
            return;
        }
    }
    CounterId id = query_counter_named(lens->query, NULL, name);
    Row row = {.id = UNSAMPLED_ROW | GPOINTER_TO_SIZE(name), .name = name};
    if (id != NO_ID)
        row = counter_row(query_counter(lens->query, id));
    row.total = (Tally){0};
    row.weight = 0;
    row.item = call;
    table_add(table, &row);
}

void add_exact_calls(Table *table, Lens *lens, CounterId centre, int side)
{
    const char *name = query_counter(lens->query, centre)->name;
    const GArray *calls = side ? lens->calls : lens->timed;
    for (guint i = 0; lens->filter.by == BY_FUNCTION && i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        const char *caller = call->caller ? call->caller : UNKNOWN_MARKER;
        if (g_str_equal(side > 0 ? caller : call->callee, name))
            attach(table, lens, side < 0 ? caller : call->callee, call);
    }
}
