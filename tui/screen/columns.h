// The columns and figures that several views share.
#pragma once

#include "tui/screen/screen.h"
#include "tui/text.h"

extern const Column self_percent_column, total_percent_column, self_column, total_column,
    samples_column, module_column;
// A name in the style of its kind. One without a symbol also says under which function it sits.
extern const Column name_column;
// These go by a row's `weight`. A bar is full for the table's heaviest row.
extern const Column bar_column, now_column, change_column, change_percent_column;

// A row for a counter, with its name, module, kind and weights.
Row counter_row(const Counter *counter);
// "FUNCTION", "LINE", "FILE" or "MODULE".
const char *grouping_title(const Lens *lens);
Style kind_style(FrameKind kind);

// A share of the total, or of any whole, at the right; blank for none.
void draw_percent(Pen *pen, uint64_t part, uint64_t whole);
void draw_weight(Pen *pen, const View *view, uint64_t weight);
// The indentation and the open or closed mark of a row in a tree.
void draw_fold(Pen *pen, const Row *row, int depth);

// Parts of the columns above, for a view's own columns.
void draw_name(Pen *pen, const Row *row, View *view);
void draw_module(Pen *pen, const Row *row, View *view);
void draw_total(Pen *pen, const Row *row, View *view);
void draw_change(Pen *pen, const Row *row, View *view);
double row_weight(const Row *row);
const char *row_name(const Row *row);

// "+35%", "new" or "gone".
Figure format_change(double now, double before);
// A place on the timeline: "12.5s", "3:20".
Figure format_moment(uint64_t ns);
// How sure and how large a change is: 0 within sampling noise, else 1 to CHANGE_SHADES, negative
// for less.
int change_level(const Lens *lens, double now, double before);
