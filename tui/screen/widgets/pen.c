#include "tui/screen/widgets/pen.h"

#include "tui/screen/widgets/short_name.h"
#include "tui/text.h"

#include <curses.h>
#include <math.h>
#include <wchar.h>

// Each glyph that the screen uses, above the character that stands in for it.
static const wchar_t glyphs[] = L"…·›–●■○▲▼▸▾✓│▁▂▃▄▅▆▇█▏▎▍▌▋▊▉";
static const char ascii_glyphs[] = "~|>-*#o^v+-*|_.,-=+*#   ####";
G_STATIC_ASSERT(G_N_ELEMENTS(glyphs) == G_N_ELEMENTS(ascii_glyphs));

bool box_contains(Box box, int x, int y)
{
    return x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height;
}

Box box_take_top(Box *box, int lines)
{
    Box top = *box;
    top.height = CLAMP(lines, 0, box->height);
    box->y += top.height;
    box->height -= top.height;
    return top;
}

Box box_take_bottom(Box *box, int lines)
{
    Box bottom = *box;
    bottom.height = CLAMP(lines, 0, box->height);
    box->height -= bottom.height;
    bottom.y += box->height;
    return bottom;
}

Pen pen_at(const Theme *theme, Box box, int line)
{
    int width = line >= 0 && line < box.height ? MAX(box.width, 0) : 0;
    return (Pen){.theme = theme, .y = box.y + line, .x = box.x, .end = box.x + width};
}

int pen_room(const Pen *pen)
{
    return pen->end - pen->x;
}

Pen pen_take(Pen *pen, int width)
{
    Pen part = *pen;
    part.end = pen->x + CLAMP(width, 0, pen_room(pen));
    pen->x = part.end;
    return part;
}

static int character_width(gunichar character)
{
    if (character < 0x80)
        return 1;
    int width = wcwidth((wchar_t)character);
    return width < 0 ? 1 : width;
}

static attr_t attributes_of(const Pen *pen, Style style)
{
    if (pen->selected)
        style = style == STYLE_ACCENT ? STYLE_SELECTED_BAR : STYLE_SELECTED;
    return pen->theme->attributes[style];
}

static void put_character(Pen *pen, Style style, wchar_t character)
{
    int width = character_width((gunichar)character);
    if (width > pen_room(pen) || (width == 0 && pen->theme->ascii))
        return;
    attrset((int)attributes_of(pen, style));
    move(pen->y, pen->x);
    if (character >= 0x80 && (pen->theme->ascii || wcwidth(character) < 0)) {
        const wchar_t *glyph = wcschr(glyphs, character);
        for (int i = 0; i < width; i++)
            addch((chtype)(glyph ? ascii_glyphs[glyph - glyphs] : '?'));
    } else {
        addnwstr(&character, 1);
    }
    pen->x += width;
}

static int printable_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(g_utf8_get_char(text));
    return width;
}

// The length of text that is all printable ASCII, as most is; else -1.
static int plain_length(const char *text)
{
    int length = 0;
    while (g_ascii_isprint(text[length]))
        length++;
    return text[length] ? -1 : length;
}

int text_width(const char *text)
{
    int length = plain_length(text);
    if (length >= 0)
        return length;
    g_autofree char *printable = printable_text(text);
    return printable_width(printable);
}

void pen_text(Pen *pen, Style style, const char *text)
{
    if (pen_room(pen) <= 0)
        return;
    int length = plain_length(text);
    if (length >= 0 && length <= pen_room(pen)) {
        attrset((int)attributes_of(pen, style));
        mvaddstr(pen->y, pen->x, text);
        pen->x += length;
        return;
    }
    g_autofree char *printable = printable_text(text);
    bool cut = printable_width(printable) > pen_room(pen);
    int reserved = cut && pen_room(pen) > 1;
    for (const char *at = printable; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character_width(character) > pen_room(pen) - reserved)
            break;
        put_character(pen, style, (wchar_t)character);
    }
    if (reserved)
        put_character(pen, style, L'…');
    if (cut)
        pen->x = pen->end;
}

void pen_format(Pen *pen, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pen_text(pen, style, text);
}

void pen_right(Pen *pen, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Pen right = *pen;
    int start = pen->end - text_width(text);
    right.x = pen->end = MAX(pen->x, start);
    pen_text(&right, style, text);
}

void pen_name(Pen *pen, Style style, const char *name)
{
    g_autofree char *shortened = short_name(name, pen_room(pen));
    pen_text(pen, style, shortened);
}

void pen_fill(const Pen *pen, Style style)
{
    if (pen_room(pen) <= 0)
        return;
    attrset(A_NORMAL);
    mvhline(pen->y, pen->x, ' ' | attributes_of(pen, style), pen_room(pen));
}

void pen_bar(Pen *pen, Style style, double fraction)
{
    static const wchar_t eighths[] = L" ▏▎▍▌▋▊▉█";
    for (long left = lround(CLAMP(fraction, 0, 1) * pen_room(pen) * 8); left > 0; left -= 8)
        put_character(pen, style, eighths[MIN(left, 8)]);
}

void pen_graph(Pen *pen, Style style, const uint64_t *weights, size_t count, uint64_t peak)
{
    static const wchar_t levels[] = L" ▁▂▃▄▅▆▇█";
    for (size_t i = 0; i < count; i++) {
        long level = lround(percent_of(weights[i], peak) * 8 / 100);
        put_character(pen, style, levels[weights[i] ? CLAMP(level, 1, 8) : 0]);
    }
}

GPtrArray *wrap_text(const char *text, int width)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *printable = printable_text(text);
    const char *start = printable;
    do {
        const char *end = start, *space = NULL;
        for (int used = 0; *end; end = g_utf8_next_char(end)) {
            if (*end == ' ' && end > start)
                space = end;
            used += character_width(g_utf8_get_char(end));
            if (used > width && end > start)
                break;
        }
        if (*end && space)
            end = space;
        g_ptr_array_add(lines, g_strndup(start, (size_t)(end - start)));
        start = end + (*end == ' ');
    } while (*start);
    return lines;
}
