// How each kind of text looks on this terminal.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { WARM_SHADES = 8, PLAIN_SHADES = 2, CHANGE_SHADES = 3 };

typedef enum {
    STYLE_PLAIN,
    STYLE_DIM,
    STYLE_STRONG,
    STYLE_ACCENT,
    STYLE_KEY,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
    STYLE_KERNEL,
    STYLE_TITLE,
    STYLE_SORTED,
    STYLE_SELECTED,
    STYLE_SELECTED_BAR,
    STYLE_BADGE,
    STYLE_WINDOW,
    // The flame graph's boxes. Each is the first of its shades.
    STYLE_BOX_MATCH,
    STYLE_BOX_WARM,
    STYLE_BOX_KERNEL = STYLE_BOX_WARM + WARM_SHADES,
    STYLE_BOX_JIT = STYLE_BOX_KERNEL + PLAIN_SHADES,
    STYLE_BOX_GREY = STYLE_BOX_JIT + PLAIN_SHADES,
    STYLE_BOX_MORE = STYLE_BOX_GREY + PLAIN_SHADES,
    STYLE_BOX_LESS = STYLE_BOX_MORE + CHANGE_SHADES,
    STYLE_COUNT = STYLE_BOX_LESS + CHANGE_SHADES,
} Style;

typedef struct {
    uint32_t attributes[STYLE_COUNT];
    bool ascii;
    bool coloured;
} Theme;

// Call it once curses has started. It honours NO_COLOR, the locale and the terminal's type.
void theme_init(Theme *theme, bool ascii);
