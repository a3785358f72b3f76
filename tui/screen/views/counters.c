// Top of stack and On stack: one row for each counter.
#include "tui/screen/columns.h"

// Marks the id of a row that only the baseline has.
#define GONE_ROW (UINT64_C(1) << 32)

static const Column *const top_columns[] = {
    &self_percent_column,  &bar_column,  &now_column,  &change_column, &change_percent_column,
    &total_percent_column, &self_column, &name_column, &module_column, NULL};

static const Column *const on_stack_columns[] = {
    &total_percent_column, &bar_column,   &now_column,  &change_column, &change_percent_column,
    &self_percent_column,  &total_column, &name_column, &module_column, NULL};

static const Hint hints[] = {
    {ACTION_ENTER, NULL}, {ACTION_SEARCH, NULL}, {ACTION_START_STOP, NULL}, {ACTION_RESET, NULL},
    {ACTION_SAVE, NULL},  {ACTION_SOURCE, NULL}, {ACTION_TIME, NULL},       {ACTION_FOCUS, NULL},
    {ACTION_CLOCK, NULL}, {ACTION_GROUP, NULL},  {ACTION_BASELINE, NULL},   {ACTION_NONE, NULL}};

static void add_counters_that_are_gone(View *view, bool self)
{
    Lens *lens = view->screen->lens;
    Query *before = baseline_query(lens->baseline);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < view->table->rows->len; i++) {
        CounterId id = g_array_index(view->table->rows, Row, i).counter;
        g_hash_table_add(listed,
                         GUINT_TO_POINTER(baseline_counter(lens->baseline, lens->query, id)));
    }
    g_autoptr(GArray) ids = query_counters(before);
    for (guint i = 0; i < ids->len; i++) {
        const Counter *counter = query_counter(before, g_array_index(ids, CounterId, i));
        double weight =
            baseline_scaled(lens->baseline, self ? counter->self.weight : counter->total.weight);
        if (weight > 0 && !g_hash_table_contains(listed, GUINT_TO_POINTER(counter->id)))
            table_add(view->table, &(Row){.id = GONE_ROW | counter->id,
                                          .name = counter->name,
                                          .detail = counter->module,
                                          .before = weight});
    }
}

static void load(View *view)
{
    Lens *lens = view->screen->lens;
    bool self = view->type == &top_of_stack_view;
    g_autoptr(GArray) ids = query_counters(lens->query);
    for (guint i = 0; i < ids->len; i++) {
        const Counter *counter = query_counter(lens->query, g_array_index(ids, CounterId, i));
        Row row = counter_row(counter);
        row.weight = self ? counter->self.weight : counter->total.weight;
        row.recent = self ? counter->recent_self : counter->recent_total;
        row.before = lens_before(lens, counter->id, self);
        // A search also finds functions that were never on top.
        if (row.weight || row.before > 0 || view->search)
            table_add(view->table, &row);
    }
    if (lens->baseline)
        add_counters_that_are_gone(view, self);
    table_set_title(view->table, &name_column, grouping_title(lens));
}

const ViewType top_of_stack_view = {
    .size = sizeof(View),
    .columns = top_columns,
    .sort = &self_percent_column,
    .hints = hints,
    .load = load,
};

const ViewType on_stack_view = {
    .size = sizeof(View),
    .columns = on_stack_columns,
    .sort = &total_percent_column,
    .hints = hints,
    .load = load,
};
