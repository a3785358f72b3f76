#include "tui/screen/columns.h"

#include "tui/reports/comparison.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

Row counter_row(const Counter *counter)
{
    return (Row){.id = counter->id,
                 .name = counter->name,
                 .detail = counter->module,
                 .has_counter = true,
                 .counter = counter->id,
                 .kind = counter->kind,
                 .self = counter->self,
                 .total = counter->total};
}

const char *grouping_title(const Lens *lens)
{
    static const char *const titles[] = {"FUNCTION", "LINE", "FILE", "MODULE"};
    return titles[lens->filter.by];
}

Style kind_style(FrameKind kind)
{
    return kind == FRAME_KERNEL ? STYLE_KERNEL : kind == FRAME_JIT ? STYLE_GOOD : STYLE_PLAIN;
}

Figure format_change(double now, double before)
{
    Figure figure = {{0}};
    if (before <= 0 || now <= 0)
        g_strlcpy(figure.text, now > 0 ? "new" : before > 0 ? "gone" : "", sizeof figure.text);
    else if (now >= 10 * before)
        snprintf(figure.text, sizeof figure.text, "%.0fx", fmin(now / before, 9999));
    else
        snprintf(figure.text, sizeof figure.text, "%+ld%%", lround(100 * (now - before) / before));
    return figure;
}

Figure format_moment(uint64_t ns)
{
    Figure figure;
    uint64_t seconds = ns / NS_PER_SECOND;
    if (seconds < 600)
        snprintf(figure.text, sizeof figure.text, "%.1fs", (double)ns / 1e9);
    else
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 ":%02" PRIu64, seconds / 60,
                 seconds % 60);
    return figure;
}

// 0 for a profile that does not count samples, whose noise is unknown.
static double sample_weight(const Summary *summary)
{
    return summary->total.samples ? (double)summary->total.weight / (double)summary->total.samples
                                  : 0;
}

int change_level(const Lens *lens, double now, double before)
{
    const Summary *then = query_summary(baseline_query(lens->baseline));
    double then_sample = sample_weight(then) * baseline_scaled(lens->baseline, 1);
    Change change = {before, now, now * sample_weight(lens_summary(lens)) + before * then_sample};
    if (change_is_noise(change))
        return 0;
    double share = fabs(now - before) / fmax(now, before);
    return (share > 0.5 ? 3 : share > 0.2 ? 2 : 1) * (now > before ? 1 : -1);
}

static const Summary *summary_of(const View *view)
{
    return lens_summary(view->screen->lens);
}

void draw_percent(Pen *pen, uint64_t part, uint64_t whole)
{
    if (part)
        pen_right(pen, STYLE_PLAIN, "%.1f", percent_of(part, whole));
}

void draw_weight(Pen *pen, const View *view, uint64_t weight)
{
    if (weight)
        pen_right(pen, STYLE_PLAIN, "%s", format_weight(weight, summary_of(view)->info.unit).text);
}

void draw_fold(Pen *pen, const Row *row, int depth)
{
    pen_take(pen, depth);
    pen_text(pen, STYLE_ACCENT,
             row->fold == FOLD_OPEN     ? "▾ "
             : row->fold == FOLD_CLOSED ? "▸ "
                                        : "  ");
}

void draw_name(Pen *pen, const Row *row, View *view)
{
    pen_name(pen, row->has_counter ? kind_style(row->kind) : STYLE_DIM, row->name);
    bool lists_counters = view->screen->tab <= ACTION_ON_STACK;
    const char *caller = row->has_counter
                             ? lens_named_caller(view->screen->lens, row->counter, lists_counters)
                             : NULL;
    if (caller && pen_room(pen) > text_width(" under …")) {
        pen_text(pen, STYLE_DIM, " under ");
        pen_name(pen, STYLE_DIM, caller);
    } else if (row->kind == FRAME_INLINED && pen_room(pen) >= text_width(" inlined")) {
        pen_text(pen, STYLE_DIM, " inlined");
    }
}

void draw_module(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    const char *module = row->detail ? row->detail : "", *ending = strstr(module, ".so");
    bool shortened = ending && text_width(module) > pen_room(pen);
    pen_format(pen, STYLE_DIM, "%.*s", shortened ? (int)(ending - module) : -1, module);
}

static void draw_self_percent(Pen *pen, const Row *row, View *view)
{
    draw_percent(pen, row->self.weight, summary_of(view)->total.weight);
}

static void draw_total_percent(Pen *pen, const Row *row, View *view)
{
    draw_percent(pen, row->total.weight, summary_of(view)->total.weight);
}

static void draw_self(Pen *pen, const Row *row, View *view)
{
    draw_weight(pen, view, row->self.weight);
}

void draw_total(Pen *pen, const Row *row, View *view)
{
    draw_weight(pen, view, row->total.weight);
}

static void draw_samples(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    if (row->total.samples)
        pen_right(pen, STYLE_DIM, "%s", format_count(row->total.samples).text);
}

static void draw_bar(Pen *pen, const Row *row, View *view)
{
    pen_bar(pen, STYLE_ACCENT, percent_of(row->weight, view->table->heaviest) / 100);
}

static void draw_now(Pen *pen, const Row *row, View *view)
{
    const Summary *summary = summary_of(view);
    double now = percent_of(row->recent, summary->recent);
    double usual = percent_of(row->weight, summary->total.weight);
    double samples = (double)summary->recent / fmax(sample_weight(summary), 1);
    Change change = {usual, now, usual * fmax(100 - usual, 0) / fmax(samples, 1)};
    bool moved = summary->recent && fabs(now - usual) > 1 && !change_is_noise(change);
    Style style = !moved ? STYLE_PLAIN : now > usual ? STYLE_BAD : STYLE_GOOD;
    pen_right(pen, style, "%s", !moved ? " " : now > usual ? "▲" : "▼");
    if (row->recent || moved)
        pen_right(pen, style, "%.1f", now);
}

static double row_change(const Row *row)
{
    return (double)row->weight - row->before;
}

static Style change_style(const Row *row, const View *view)
{
    int level = change_level(view->screen->lens, (double)row->weight, row->before);
    return level > 0 ? STYLE_BAD : level < 0 ? STYLE_GOOD : STYLE_DIM;
}

void draw_change(Pen *pen, const Row *row, View *view)
{
    double change = row_change(row);
    uint64_t size = (uint64_t)fmin(fabs(change), (double)INT64_MAX);
    if (size)
        pen_right(pen, change_style(row, view), "%c%s", change < 0 ? '-' : '+',
                  format_weight(size, summary_of(view)->info.unit).text);
}

static void draw_change_percent(Pen *pen, const Row *row, View *view)
{
    pen_right(pen, change_style(row, view), "%s",
              format_change((double)row->weight, row->before).text);
}

static double row_self(const Row *row)
{
    return (double)row->self.weight;
}

static double row_total(const Row *row)
{
    return (double)row->total.weight;
}

static double row_recent(const Row *row)
{
    return (double)row->recent;
}

static double row_change_size(const Row *row)
{
    return fabs(row_change(row));
}

double row_weight(const Row *row)
{
    return (double)row->weight;
}

const char *row_name(const Row *row)
{
    return row->name;
}

static const char *row_detail(const Row *row)
{
    return row->detail;
}

static bool has_baseline(const View *view)
{
    return view->screen->lens->baseline != NULL;
}

static bool shows_present(const View *view)
{
    const Lens *lens = view->screen->lens;
    return lens->growing && !lens->baseline && !lens->filter.to_ns;
}

static bool has_modules(const View *view)
{
    return view->screen->lens->filter.by != BY_MODULE;
}

const Column self_percent_column = {"SELF%", 6, .draw = draw_self_percent, .number = row_self};
const Column total_percent_column = {"TOTAL%", 6, .draw = draw_total_percent, .number = row_total};
const Column self_column = {"SELF", 8, .drop = 5, .draw = draw_self};
const Column total_column = {"TOTAL", 8, .drop = 4, .draw = draw_total};
const Column samples_column = {"SAMPLES", 9, .drop = 8, .draw = draw_samples};
const Column bar_column = {"", 6, .grow = 1, .most = 16, .drop = 6, .draw = draw_bar};
const Column now_column = {
    "NOW% ", 6, .drop = 2, .draw = draw_now, .number = row_recent, .applies = shows_present};
const Column change_column = {"CHANGE",
                              9,
                              .drop = 1,
                              .draw = draw_change,
                              .number = row_change_size,
                              .applies = has_baseline};
const Column change_percent_column = {"", 5, .drop = 3, .draw = draw_change_percent,
                                      .applies = has_baseline};
const Column name_column = {"FUNCTION",      24, .grow = 5, .left = true, .draw = draw_name,
                            .text = row_name};
const Column module_column = {"MODULE",
                              12,
                              .grow = 1,
                              .most = 24,
                              .drop = 3,
                              .left = true,
                              .draw = draw_module,
                              .text = row_detail,
                              .applies = has_modules};
