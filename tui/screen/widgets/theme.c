#include "tui/screen/widgets/theme.h"

#include <curses.h>
#include <glib.h>

enum { DEFAULT = -1, INK = 16, PAPER = 231 };

typedef struct {
    short foreground, background;
    attr_t attributes;
} Look;

// Text keeps the terminal's own background, so its colours are middle tones that show on both
// black and white. Anything with a background also sets its foreground.
static const struct {
    Look rich, basic;
    attr_t plain;
} looks[STYLE_BOX_WARM] = {
    [STYLE_PLAIN] = {{DEFAULT, DEFAULT, 0}, {DEFAULT, DEFAULT, 0}, 0},
    [STYLE_DIM] = {{244, DEFAULT, 0}, {DEFAULT, DEFAULT, A_DIM}, A_DIM},
    [STYLE_STRONG] = {{DEFAULT, DEFAULT, A_BOLD}, {DEFAULT, DEFAULT, A_BOLD}, A_BOLD},
    [STYLE_ACCENT] = {{32, DEFAULT, 0}, {COLOR_CYAN, DEFAULT, 0}, 0},
    [STYLE_KEY] = {{32, DEFAULT, A_BOLD}, {COLOR_CYAN, DEFAULT, A_BOLD}, A_BOLD},
    [STYLE_GOOD] = {{34, DEFAULT, 0}, {COLOR_GREEN, DEFAULT, 0}, 0},
    [STYLE_WARNING] = {{166, DEFAULT, 0}, {COLOR_MAGENTA, DEFAULT, 0}, A_BOLD},
    [STYLE_BAD] = {{167, DEFAULT, A_BOLD}, {COLOR_RED, DEFAULT, 0}, A_BOLD},
    [STYLE_KERNEL] = {{133, DEFAULT, 0}, {COLOR_MAGENTA, DEFAULT, 0}, 0},
    [STYLE_TITLE] = {{254, 240, 0}, {COLOR_BLACK, COLOR_WHITE, 0}, A_UNDERLINE},
    [STYLE_SORTED] = {{INK, 110, A_BOLD}, {COLOR_BLACK, COLOR_CYAN, 0}, A_UNDERLINE | A_BOLD},
    [STYLE_SELECTED] = {{PAPER, 25, A_BOLD}, {COLOR_WHITE, COLOR_BLUE, A_BOLD}, A_REVERSE},
    [STYLE_SELECTED_BAR] = {{117, 25, 0}, {COLOR_CYAN, COLOR_BLUE, 0}, A_REVERSE},
    [STYLE_BADGE] = {{INK, 179, 0}, {COLOR_BLACK, COLOR_YELLOW, 0}, A_REVERSE},
    [STYLE_WINDOW] = {{130, 223, 0}, {COLOR_BLACK, COLOR_YELLOW, 0}, A_REVERSE},
    [STYLE_BOX_MATCH] = {{INK, 213, A_BOLD}, {COLOR_BLACK, COLOR_MAGENTA, 0}, A_BOLD | A_UNDERLINE},
};

// The backgrounds of boxes, from STYLE_BOX_WARM on: with 256 colours, and with 8.
static const short box_colours[STYLE_COUNT - STYLE_BOX_WARM][2] = {
    {209, COLOR_RED},    {215, COLOR_YELLOW}, {221, COLOR_YELLOW}, {216, COLOR_RED},
    {214, COLOR_YELLOW}, {222, COLOR_YELLOW}, {173, COLOR_RED},    {179, COLOR_YELLOW},
    {146, COLOR_CYAN},   {147, COLOR_CYAN},   {114, COLOR_GREEN},  {150, COLOR_GREEN},
    {250, COLOR_WHITE},  {252, COLOR_WHITE},  {224, COLOR_YELLOW}, {217, COLOR_RED},
    {203, COLOR_RED},    {194, COLOR_CYAN},   {151, COLOR_GREEN},  {77, COLOR_GREEN},
};

static Look look_of(Style style)
{
    bool rich = COLORS >= 256;
    if (style < STYLE_BOX_WARM)
        return rich ? looks[style].rich : looks[style].basic;
    return (Look){rich ? INK : COLOR_BLACK, box_colours[style - STYLE_BOX_WARM][!rich], 0};
}

// DEC's terminals and the Linux console lack the glyphs, whatever the locale says.
static bool has_glyphs(void)
{
    const char *type = termname();
    bool dec = g_str_has_prefix(type, "vt") && g_ascii_isdigit(type[2]);
    return g_get_charset(NULL) && !dec && !g_str_equal(type, "linux");
}

void theme_init(Theme *theme, bool ascii)
{
    const char *no_colour = g_getenv("NO_COLOR");
    theme->ascii = ascii || !has_glyphs();
    theme->coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
                      use_default_colors() == OK && COLOR_PAIRS > STYLE_COUNT;
    for (Style style = 0; style < STYLE_COUNT; style++) {
        if (!theme->coloured) {
            theme->attributes[style] = style < STYLE_BOX_WARM ? looks[style].plain : 0;
        } else if (style == STYLE_PLAIN) {
            theme->attributes[style] = A_NORMAL;
        } else {
            Look look = look_of(style);
            init_pair((short)style, look.foreground, look.background);
            theme->attributes[style] = COLOR_PAIR(style) | look.attributes;
        }
    }
}
