#include "tui/reports/probes.h"

#include "tui/reports/text_table.h"

#include <math.h>

enum { TEXT_BUCKETS = 16, BAR_WIDTH = 40 };

char *describe_node(const Node *node)
{
    return g_strjoin("=", node->location, node->value, NULL);
}

char *describe_leg(const Measurements *measurements, const Leg *leg)
{
    const char *end = measurements_node(measurements, leg->to)->location;
    return g_strjoin("..", measurements_node(measurements, leg->from)->location,
                     leg->kind == LEG_CALL ? NULL : end, NULL);
}

static void add_phrase(GString *text, const char *phrase)
{
    if (phrase && !strstr(text->str, phrase))
        g_string_append_printf(text, "%s%s", text->len ? "; " : "", phrase);
}

static void add_state(GString *text, const Node *node)
{
    add_phrase(text, node->state == NODE_OVER_BUDGET ? "disarmed: over the probe budget" : NULL);
    add_phrase(text, node->state == NODE_ARMING ? "not armed yet" : NULL);
}

char *describe_node_limits(const Node *node)
{
    GString *text = g_string_new("");
    add_state(text, node);
    g_autofree char *unread =
        g_strdup_printf("%s values could not be read", format_count(node->unread).text);
    add_phrase(text, node->unread ? unread : NULL);
    add_phrase(text, node->note);
    return g_string_free(text, false);
}

char *describe_leg_limits(const Measurements *measurements, const Leg *leg)
{
    const Node *from = measurements_node(measurements, leg->from);
    const Node *to = measurements_node(measurements, leg->to);
    GString *text = g_string_new("");
    add_state(text, from);
    add_state(text, to);
    add_phrase(text, leg->kind == LEG_AUTO ? "automatic" : NULL);
    add_phrase(text, from->note);
    add_phrase(text, to->note);
    return g_string_free(text, false);
}

char *describe_probe_totals(const Measurements *measurements)
{
    const ProbeTotals *totals = &measurements->totals;
    GString *text = g_string_new("");
    if (totals->lost)
        g_string_printf(text, "NOT EXACT: %s hits were lost. ", format_count(totals->lost).text);
    g_string_append_printf(text, "%s hits by %s, %s measured, %s of probe time taken out",
                           format_count(totals->hits).text,
                           measurements->mechanism ? measurements->mechanism : "probes",
                           format_duration(measurements_measured_ns(measurements)).text,
                           format_duration(totals->probe_ns).text);
    if (totals->unlisted)
        g_string_append_printf(text, ", no room for more automatic legs");
    return g_string_free(text, false);
}

static Figure prefixed(const char *prefix, Figure figure)
{
    Figure both;
    g_snprintf(both.text, sizeof both.text, "%s%s", prefix, figure.text);
    return both;
}

Figure format_hits(const Measurements *measurements, uint64_t count)
{
    return prefixed(measurements->totals.lost ? ">=" : "", format_count(count));
}

Figure format_measured(int64_t value, bool is_time)
{
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    return prefixed(value < 0 ? "-" : "", is_time ? format_duration(size) : format_count(size));
}

Figure format_running_share(const Leg *leg)
{
    Figure figure = {""};
    double share;
    if (leg_running_share(leg, &share))
        g_snprintf(figure.text, sizeof figure.text, "%.0f%%", 100 * share);
    return figure;
}

GArray *drawn_buckets(const Histogram *histogram, uint32_t most)
{
    const HistogramTotals *totals = histogram_totals(histogram);
    GArray *buckets = histogram_buckets(histogram, most);
    if (!histogram_shape(histogram)->buckets)
        return buckets;
    Bucket below = {INT64_MIN, g_array_index(buckets, Bucket, 0).from, totals->underflow};
    Bucket above = {g_array_index(buckets, Bucket, buckets->len - 1).to, INT64_MAX,
                    totals->overflow};
    return g_array_append_val(g_array_prepend_val(buckets, below), above);
}

char *describe_bucket(const Bucket *bucket, bool is_time)
{
    Figure from = format_measured(bucket->from, is_time);
    if (bucket->from == INT64_MIN)
        return g_strconcat("below ", format_measured(bucket->to, is_time).text, NULL);
    if (bucket->to == INT64_MAX)
        return g_strconcat(from.text, " and up", NULL);
    if (bucket->to - 1 == bucket->from)
        return g_strdup(from.text);
    return g_strconcat(from.text, " to ", format_measured(bucket->to - !is_time, is_time).text,
                       NULL);
}

GArray *exact_calls(Profile *profile)
{
    g_autoptr(Measurements) measurements = probes_read(profile_probes(profile));
    g_autoptr(GArray) timed = measurements_timed(measurements);
    return timed->len ? measurements_calls(measurements, NO_ID) : NULL;
}

// Empty when there is nothing to take it of.
static Figure statistic(const Histogram *histogram, int64_t value, bool is_time)
{
    return histogram_totals(histogram)->count ? format_measured(value, is_time) : (Figure){""};
}

static void write_table(FILE *stream, const TextTable *table, bool has_rows)
{
    if (has_rows) {
        fputc('\n', stream);
        text_table_write(table, stream);
    }
}

static void write_legs(FILE *stream, const Measurements *measurements)
{
    static const char *const titles[] = {"COUNT", "IGNORED", "TOTAL", "MEAN", "P50", "P99",
                                         "MAX",   "RUNNING", "LEG",   "NOTE", NULL};
    g_autoptr(TextTable) table = text_table_new(titles, 8);
    bool any = false;
    for (LegId id = 0; id < measurements->legs->len; id++) {
        const Leg *leg = measurements_leg(measurements, id);
        if (leg->removed)
            continue;
        const Histogram *times = leg->times;
        const HistogramTotals *totals = histogram_totals(times);
        g_autofree char *name = describe_leg(measurements, leg);
        g_autofree char *limits = describe_leg_limits(measurements, leg);
        TEXT_TABLE_ROW(table, format_hits(measurements, totals->count).text,
                       format_count(leg->ignored).text, statistic(times, totals->sum, true).text,
                       statistic(times, llround(histogram_mean(times)), true).text,
                       statistic(times, histogram_percentile(times, 50), true).text,
                       statistic(times, histogram_percentile(times, 99), true).text,
                       statistic(times, totals->max, true).text, format_running_share(leg).text,
                       name, limits);
        any = true;
    }
    write_table(stream, table, any);
}

static void write_nodes(FILE *stream, const Measurements *measurements)
{
    static const char *const titles[] = {"HITS", "MIN",  "MEAN", "P50", "P99",
                                         "MAX",  "NODE", "NOTE", NULL};
    g_autoptr(TextTable) table = text_table_new(titles, 6);
    g_autoptr(Histogram) none = histogram_new(&(HistogramShape){0});
    for (NodeId id = 0; id < measurements->nodes->len; id++) {
        const Node *node = measurements_node(measurements, id);
        if (node->state == NODE_REMOVED)
            continue;
        const Histogram *values = node->values ? node->values : none;
        g_autofree char *name = describe_node(node);
        g_autofree char *limits = describe_node_limits(node);
        TEXT_TABLE_ROW(table, format_hits(measurements, node->hits).text,
                       statistic(values, histogram_totals(values)->min, false).text,
                       statistic(values, llround(histogram_mean(values)), false).text,
                       statistic(values, histogram_percentile(values, 50), false).text,
                       statistic(values, histogram_percentile(values, 99), false).text,
                       statistic(values, histogram_totals(values)->max, false).text, name, limits);
    }
    write_table(stream, table, true);
}

static void write_exact_calls(FILE *stream, const Measurements *measurements)
{
    static const char *const titles[] = {"CALLS", "TOTAL", "MEAN", "CALLER -> CALLEE", NULL};
    g_autoptr(TextTable) table = text_table_new(titles, 3);
    g_autoptr(GArray) calls = measurements_calls(measurements, NO_ID);
    for (guint i = 0; i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        g_autofree char *pair =
            g_strconcat(call->caller ? call->caller : UNKNOWN_MARKER, " -> ", call->callee, NULL);
        TEXT_TABLE_ROW(table, format_hits(measurements, call->count).text,
                       format_duration(call->total_ns).text,
                       format_duration(call->total_ns / MAX(call->count, 1)).text, pair);
    }
    write_table(stream, table, calls->len > 0);
}

static void write_histogram(FILE *stream, const char *name, const Histogram *histogram,
                            bool is_time)
{
    if (!histogram || !histogram_totals(histogram)->count)
        return;
    const char *const titles[] = {is_time ? "TIME" : "VALUE", "COUNT", name, NULL};
    g_autoptr(TextTable) table = text_table_new(titles, 2);
    g_autoptr(GArray) buckets = drawn_buckets(histogram, TEXT_BUCKETS);
    uint64_t tallest = 1;
    for (guint i = 0; i < buckets->len; i++)
        tallest = MAX(tallest, g_array_index(buckets, Bucket, i).count);
    for (guint i = 0; i < buckets->len; i++) {
        const Bucket *bucket = &g_array_index(buckets, Bucket, i);
        g_autofree char *range = describe_bucket(bucket, is_time);
        g_autofree char *bar =
            g_strnfill((size_t)ceil(BAR_WIDTH * (double)bucket->count / (double)tallest), '#');
        TEXT_TABLE_ROW(table, range, format_count(bucket->count).text, bar);
    }
    write_table(stream, table, true);
}

static void write_histograms(FILE *stream, const Measurements *measurements)
{
    for (LegId id = 0; id < measurements->legs->len; id++) {
        const Leg *leg = measurements_leg(measurements, id);
        g_autofree char *name = describe_leg(measurements, leg);
        g_autofree char *title = printable_text(name);
        write_histogram(stream, title, leg->removed ? NULL : leg->times, true);
    }
    for (NodeId id = 0; id < measurements->nodes->len; id++) {
        const Node *node = measurements_node(measurements, id);
        g_autofree char *name = describe_node(node);
        g_autofree char *title = printable_text(name);
        write_histogram(stream, title, node->state == NODE_REMOVED ? NULL : node->values, false);
    }
}

bool write_probes_text(Profile *profile, FILE *stream)
{
    g_autoptr(Measurements) measurements = probes_read(profile_probes(profile));
    if (measurements_are_empty(measurements))
        return false;
    g_autofree char *totals = describe_probe_totals(measurements);
    write_line(stream, "Probes: %s", totals);
    write_legs(stream, measurements);
    write_nodes(stream, measurements);
    write_exact_calls(stream, measurements);
    write_histograms(stream, measurements);
    return true;
}
