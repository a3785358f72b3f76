// A comparison as text and as json.
#include "model/formats/units.h"
#include "tui/reports/json_stream.h"
#include "tui/reports/rows.h"
#include "tui/reports/text_table.h"
#include "tui/reports/writers.h"

#include <math.h>

#define CUTOFF_PERCENT 0.1
#define NOISE_MARK "~"

static const char *unit_of(const Comparison *comparison)
{
    return query_summary(comparison->after)->info.unit;
}

static Figure format_amount(double amount, const char *unit)
{
    return amount == 0 ? (Figure){"0"} : format_weight((uint64_t)(MIN(amount, 0x1p63) + 0.5), unit);
}

static Figure format_difference(Change change, const char *unit)
{
    double difference = change.after - change.before;
    Figure figure = difference > 0 ? (Figure){"+"} : difference < 0 ? (Figure){"-"} : (Figure){""};
    g_strlcat(figure.text, format_amount(fabs(difference), unit).text, sizeof figure.text);
    return figure;
}

static Figure format_growth(Change change)
{
    if (change.before == 0 && change.after > 0)
        return (Figure){"new"};
    Figure figure = format_percent(change_percent(change), true);
    g_strlcat(figure.text, "%", sizeof figure.text);
    return figure;
}

char *describe_change(Change change, const char *unit)
{
    return g_strdup_printf("%s -> %s (%s, %s)", format_amount(change.before, unit).text,
                           format_amount(change.after, unit).text,
                           format_difference(change, unit).text, format_growth(change).text);
}

static Change wall_clock_change(const Comparison *comparison)
{
    return (Change){.before = (double)query_summary(comparison->before)->span_ns,
                    .after = (double)query_summary(comparison->after)->span_ns};
}

static void write_totals(const Report *report, const Comparison *comparison)
{
    const Filter *filter = &report->options->filter;
    g_autofree char *total = describe_change(comparison->total, unit_of(comparison));
    write_line(report->stream, "%s%s%s: %s",
               describe_measure(&query_summary(comparison->after)->info, filter),
               filter->wall ? " of threads" : "", comparison->per_second ? " per second" : "",
               total);

    Change wall = wall_clock_change(comparison);
    g_autofree char *elapsed = describe_change(wall, "ns");
    if (comparison->per_second)
        write_line(report->stream,
                   "Wall-clock time: %s and %s of a running process, so figures are per second",
                   format_amount(wall.before, "ns").text, format_amount(wall.after, "ns").text);
    else if (wall.before > 0 && wall.after > 0)
        write_line(report->stream, "Wall-clock time: %s", elapsed);

    g_autofree char *before = describe_total(comparison->before, filter);
    g_autofree char *after = describe_total(comparison->after, filter);
    if (comparison->total.variance > 0) {
        write_line(report->stream, "  before: %s", before);
        write_line(report->stream, "  after:  %s", after);
    }
    g_autofree char *kept = describe_filter(filter);
    if (kept)
        write_line(report->stream, "Only stacks %s", kept);
}

static Change shown_change(const Report *report, const FunctionChange *function)
{
    return report->options->view == REPORT_STACK ? function->total : function->self;
}

static bool passes_cutoff(const Report *report, const Comparison *comparison, Change change,
                          double default_percent)
{
    double percent = report->options->cutoff < 0 ? default_percent : report->options->cutoff;
    double whole = MAX(comparison->total.before, comparison->total.after);
    return MAX(change.before, change.after) >= whole * percent / 100;
}

void write_text_difference(const Report *report, const Comparison *comparison)
{
    write_totals(report, comparison);
    fputc('\n', report->stream);

    bool by_total = report->options->view == REPORT_STACK, has_noise = false;
    const char *const titles[] = {by_total ? "TOTAL CHANGE" : "SELF CHANGE",
                                  "CHANGE%",
                                  "BEFORE",
                                  "AFTER",
                                  "",
                                  "MODULE",
                                  "FUNCTION",
                                  NULL};
    g_autoptr(TextTable) table = text_table_new(titles, 4);
    const char *unit = unit_of(comparison);
    for (guint i = 0; i < comparison->functions->len; i++) {
        const FunctionChange *function = &g_array_index(comparison->functions, FunctionChange, i);
        Change change = shown_change(report, function);
        if (change.before + change.after == 0 ||
            !passes_cutoff(report, comparison, change, CUTOFF_PERCENT))
            continue;
        bool is_noise = change.variance > 0 && change_is_noise(change);
        has_noise |= is_noise;
        TEXT_TABLE_ROW(table, format_difference(change, unit).text, format_growth(change).text,
                       format_amount(change.before, unit).text,
                       format_amount(change.after, unit).text, is_noise ? NOISE_MARK : "",
                       function->module, function->name);
    }
    text_table_write(table, report->stream);
    if (has_noise)
        write_line(report->stream, " (" NOISE_MARK " within sampling noise)");
    else if (comparison->total.variance == 0)
        write_line(report->stream, " (the files hold no sample counts, so noise is unknown)");
}

static void write_change(JsonStream *json, const char *key, Change change, double divisor)
{
    json_stream_open(json, key, '{');
    json_stream_real(json, "before", change.before / divisor);
    json_stream_real(json, "after", change.after / divisor);
    json_stream_real(json, "change", (change.after - change.before) / divisor);
    json_stream_real(json, "percent", change_percent(change));
    if (change.variance > 0)
        json_stream_value(json, "noise", json_boolean(change_is_noise(change)));
    json_stream_close(json, '}');
}

void write_json_difference(const Report *report, const Comparison *comparison)
{
    JsonStream json = {.stream = report->stream};
    double divisor = unit_divisor(unit_of(comparison));
    Change total = {.before = comparison->total.before, .after = comparison->total.after};
    json_stream_open(&json, NULL, '{');
    json_stream_open(&json, "summary", '{');
    json_stream_string(&json, "unit", divisor == 1 ? unit_of(comparison) : UNIT_COUNT);
    json_stream_value(&json, "per_second", json_boolean(comparison->per_second));
    write_change(&json, "total", total, divisor);
    write_change(&json, "wall_ns", wall_clock_change(comparison), 1);
    json_stream_close(&json, '}');

    json_stream_open(&json, "functions", '[');
    for (guint i = 0; i < comparison->functions->len; i++) {
        const FunctionChange *function = &g_array_index(comparison->functions, FunctionChange, i);
        if (!passes_cutoff(report, comparison, function->total, 0))
            continue;
        json_stream_open(&json, NULL, '{');
        json_stream_string(&json, "name", function->name);
        json_stream_string(&json, "module", function->module);
        write_change(&json, "self", function->self, divisor);
        write_change(&json, "total", function->total, divisor);
        json_stream_close(&json, '}');
    }
    json_stream_close(&json, ']');
    json_stream_close(&json, '}');
    json_stream_finish(&json);
}
