# Turns tmux's capture of a screen into SVG. It reads bytes, so run it with LC_ALL=C.

function colour(number,    level) {
    if (number >= 232) {
        level = 8 + 10 * (number - 232)
        return sprintf("#%02x%02x%02x", level, level, level)
    }
    number -= 16
    return "#" cube[int(number / 36) + 1] cube[int(number / 6) % 6 + 1] cube[number % 6 + 1]
}

function set_style(parameters,    count, code, i) {
    count = split(parameters, code, ";")
    for (i = 1; i <= count; i++) {
        if (code[i] == 0) { bold = 0; ink = plain_ink; paper = "" }
        else if (code[i] == 1) bold = 1
        else if (code[i] == 39) ink = plain_ink
        else if (code[i] == 49) paper = ""
        else if (code[i] == 38) ink = colour(code[i += 2])
        else if (code[i] == 48) paper = colour(code[i += 2])
    }
}

function rectangle(x, y, width, height, fill) {
    return sprintf("<rect x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\" fill=\"%s\"/>\n", x, y, width, height, fill)
}

function word(letters, from,    place) {
    if (letters == "")
        return ""
    place = sprintf("x=\"%d\" y=\"%d\" textLength=\"%d\"", MARGIN + from * WIDE, top + HIGH - 5, (column - from) * WIDE)
    return "<text " place " fill=\"" ink "\"" (bold ? " font-weight=\"bold\"" : "") ">" letters "</text>\n"
}

# Blocks are drawn as shapes, and each word is placed, so that any font will line up.
function draw_run(text,    start, from, glyph, letters, marks, x, rise) {
    for (from = start = column; text != ""; column++) {
        match(text, /^.[\200-\277]*/)
        glyph = substr(text, 1, RLENGTH)
        text = substr(text, RLENGTH + 1)
        if (glyph != " " && !(glyph in across) && !(glyph in upward)) {
            letters = letters (glyph in entity ? entity[glyph] : glyph)
            continue
        }
        marks = marks word(letters, from)
        letters = ""
        from = column + 1
        x = MARGIN + column * WIDE
        if (glyph in across)
            marks = marks rectangle(x, top + 1, WIDE * across[glyph] / 8, HIGH - 2, ink)
        if (glyph in upward) {
            rise = (HIGH - 2) * upward[glyph] / 8
            marks = marks rectangle(x, top + HIGH - 1 - rise, WIDE, rise, ink)
        }
    }
    if (paper != "" && column > start)
        printf "%s", rectangle(MARGIN + start * WIDE, top, (column - start) * WIDE, HIGH, paper)
    printf "%s%s", marks, word(letters, from)
}

BEGIN {
    WIDE = 8; HIGH = 18; MARGIN = 10
    split("00 5f 87 af d7 ff", cube, " ")
    split("▏ ▎ ▍ ▌ ▋ ▊ ▉ █", glyphs, " ")
    for (i = 1; i <= 8; i++) across[glyphs[i]] = i
    split("▁ ▂ ▃ ▄ ▅ ▆ ▇", glyphs, " ")
    for (i = 1; i <= 7; i++) upward[glyphs[i]] = i
    entity["&"] = "&amp;"; entity["<"] = "&lt;"; entity[">"] = "&gt;"
    ink = plain_ink = theme == "light" ? "#1c1c1c" : "#dadada"

    split(size, cells, "x")
    width = cells[1] * WIDE + 2 * MARGIN; height = cells[2] * HIGH + 2 * MARGIN
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\"", width, height, width, height
    print " font-family=\"DejaVu Sans Mono,Menlo,Consolas,monospace\" font-size=\"13.3\" shape-rendering=\"crispEdges\">"
    printf "%s", rectangle(0, 0, width, height, theme == "light" ? "#ffffff" : "#16181d")
}

{
    column = 0
    top = MARGIN + (NR - 1) * HIGH
    for (rest = $0; match(rest, /\033\[[0-9;]*m/); rest = after) {
        parameters = substr(rest, RSTART + 2, RLENGTH - 3)
        after = substr(rest, RSTART + RLENGTH)
        draw_run(substr(rest, 1, RSTART - 1))
        set_style(parameters)
    }
    draw_run(rest)
}

END { print "</svg>" }
