#include "tui/screen/views/probes.h"

#include "tui/reports/probes.h"
#include "tui/screen/columns.h"

static const Bucket *bucket_of(const Bars *bars, const Row *row)
{
    return &g_array_index(bars->buckets, Bucket, row->id);
}

static bool is_chosen(const Row *row)
{
    const Bars *bars = row->item;
    Bucket chosen = bars_chosen(bars);
    return !bars->table->unfocused && bucket_of(bars, row)->from >= chosen.from &&
           bucket_of(bars, row)->to <= chosen.to;
}

static void draw_range(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    pen_right(pen, is_chosen(row) ? STYLE_STRONG : STYLE_PLAIN, "%s", row->name);
}

static void draw_count(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    pen_right(pen, row->weight ? STYLE_PLAIN : STYLE_DIM, "%s", format_count(row->weight).text);
}

static void draw_share(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    draw_percent(pen, row->weight, ((const Bars *)row->item)->count);
}

static void draw_mark(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    pen_text(pen, STYLE_WARNING, is_chosen(row) ? "*" : "");
}

// The tail is what people look for, so even one traversal shows.
static void draw_bar(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    double fraction = percent_of(row->weight, ((const Bars *)row->item)->table->heaviest) / 100;
    if (row->weight)
        pen_bar(pen, is_chosen(row) ? STYLE_WARNING : STYLE_ACCENT,
                MAX(fraction, 1.0 / MAX(pen_room(pen), 1) / (pen->theme->ascii ? 1 : 4)));
}

static const Column range_column = {"", 20, .draw = draw_range};
static const Column count_column = {"COUNT", 11, .draw = draw_count};
static const Column share_column = {"SHARE%", 6, .drop = 1, .draw = draw_share};
static const Column mark_column = {"", 1, .draw = draw_mark};
static const Column height_column = {"", 8, .grow = 1, .draw = draw_bar};
static const Column *const columns[] = {&range_column, &count_column,  &share_column,
                                        &mark_column,  &height_column, NULL};

void bars_init(Bars *bars, View *view)
{
    *bars = (Bars){.table = table_new(view, columns, NULL), .labels = g_string_chunk_new(1024)};
    bars->table->unfocused = true;
}

void bars_clear(Bars *bars)
{
    table_free(bars->table);
    g_clear_pointer(&bars->buckets, g_array_unref);
    g_string_chunk_free(bars->labels);
}

void bars_select_value(Bars *bars, int64_t value)
{
    for (int i = 0; bars->buckets && i < table_count(bars->table); i++)
        if (i == 0 || g_array_index(bars->buckets, Bucket, i).from <= value)
            table_select(bars->table, i);
}

void bars_load(Bars *bars, const Histogram *histogram, bool is_time, int most)
{
    // Buckets that fit the data change with it, so the selection stays on its value.
    const Row *selected = table_selected(bars->table);
    int64_t kept = selected ? bucket_of(bars, selected)->from : 0;
    table_clear(bars->table);
    g_string_chunk_clear(bars->labels);
    g_clear_pointer(&bars->buckets, g_array_unref);
    bars->buckets = histogram ? drawn_buckets(histogram, (uint32_t)MAX(most, 1)) : NULL;
    bars->count = histogram ? histogram_totals(histogram)->count : 0;
    for (guint i = 0; bars->count && i < bars->buckets->len; i++) {
        const Bucket *bucket = &g_array_index(bars->buckets, Bucket, i);
        g_autofree char *label = describe_bucket(bucket, is_time);
        table_add(bars->table, &(Row){.id = i,
                                      .name = g_string_chunk_insert(bars->labels, label),
                                      .weight = bucket->count,
                                      .item = bars});
    }
    table_set_title(bars->table, &range_column, is_time ? "TIME" : "VALUE");
    table_arrange(bars->table, NULL);
    if (!bars->table->unfocused)
        bars_select_value(bars, kept);
}

void bars_toggle_anchor(Bars *bars)
{
    const Row *row = table_selected(bars->table);
    bars->anchored = row && !bars->anchored;
    bars->anchor = row ? bucket_of(bars, row)->from : 0;
}

Bucket bars_chosen(const Bars *bars)
{
    const Row *row = table_selected(bars->table);
    if (!row)
        return (Bucket){0};
    int64_t here = bucket_of(bars, row)->from, other = bars->anchored ? bars->anchor : INT64_MAX;
    Bucket chosen = {INT64_MAX, INT64_MIN, 0};
    for (guint i = 0; i < bars->buckets->len; i++) {
        const Bucket *bucket = &g_array_index(bars->buckets, Bucket, i);
        if (bucket->to > MIN(here, other) && bucket->from <= MAX(here, other))
            chosen =
                (Bucket){MIN(chosen.from, bucket->from), bucket->to, chosen.count + bucket->count};
    }
    if (!bars->anchored)
        chosen.to = INT64_MAX;
    return chosen;
}
