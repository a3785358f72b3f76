// Writes along one line of the screen, never past its end. All text goes through a pen, which
// makes it printable, and turns it to ASCII where the terminal needs that.
#pragma once

#include "tui/screen/widgets/theme.h"

#include <glib.h>

typedef struct {
    int x, y, width, height;
} Box;

typedef struct {
    const Theme *theme;
    int y, x, end;
    bool selected; // this overrides the styles
} Pen;

bool box_contains(Box box, int x, int y);
// These cut lines off a box, as many as it has, and return them.
Box box_take_top(Box *box, int lines);
Box box_take_bottom(Box *box, int lines);

// A pen for one line of a box. Outside the box it has no room.
Pen pen_at(const Theme *theme, Box box, int line);
int pen_room(const Pen *pen);
// A pen for the next `width` columns, which this one skips.
Pen pen_take(Pen *pen, int width);

// Text that does not fit ends in an ellipsis.
void pen_text(Pen *pen, Style style, const char *text);
void pen_format(Pen *pen, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Writes at the far end, and leaves the pen what is before it.
void pen_right(Pen *pen, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Writes a function's name, shortened to fit.
void pen_name(Pen *pen, Style style, const char *name);
// Paints the background of the rest of the line, and does not move.
void pen_fill(const Pen *pen, Style style);
// A bar over `fraction` of the room.
void pen_bar(Pen *pen, Style style, double fraction);
// One column for each weight, at full height for `peak`.
void pen_graph(Pen *pen, Style style, const uint64_t *weights, size_t count, uint64_t peak);

// In columns, once it is printable.
int text_width(const char *text);
// Printable lines no wider than `width`, broken at spaces where possible. The caller owns them.
GPtrArray *wrap_text(const char *text, int width);
