// A table on the screen: the widths of its columns, drawing and clicks.
#include "tui/screen/widgets/table.h"

// Each column's width includes the space on either side of it.
enum { PADDING = 1, LEFT_PADDING = 2 };

static int padding(const Column *column)
{
    return column->left ? LEFT_PADDING : PADDING;
}

// Gives each column that applies its least width, drops some if need be, and returns what is left.
static int choose_columns(Table *table, int room)
{
    for (int i = 0; table->columns[i]; i++) {
        const Column *column = table->columns[i];
        bool applies = !column->applies || column->applies(table->view);
        table->widths[i] = applies ? column->width + padding(column) : 0;
        room -= table->widths[i];
    }
    while (room < 0) {
        int victim = -1, highest = 0;
        for (int i = 0; table->columns[i]; i++) {
            if (table->widths[i] && table->columns[i]->drop > highest && i != table->sort) {
                victim = i;
                highest = table->columns[i]->drop;
            }
        }
        if (victim < 0)
            break;
        room += table->widths[victim];
        table->widths[victim] = 0;
    }
    return room;
}

static void lay_out(Table *table, int room)
{
    int spare = choose_columns(table, room);
    for (int before = 0; spare > 0 && spare != before;) {
        before = spare;
        for (int i = 0; table->columns[i]; i++) {
            const Column *column = table->columns[i];
            if (!table->widths[i])
                continue;
            int more = MIN(column->grow, spare);
            if (column->most)
                more = MIN(more, column->most + padding(column) - table->widths[i]);
            table->widths[i] += more;
            spare -= more;
        }
    }
}

static Pen take_cell(Pen *line, const Table *table, int column)
{
    Pen cell = pen_take(line, table->widths[column]);
    pen_take(&cell, padding(table->columns[column]));
    return cell;
}

static void draw_titles(const Table *table, Pen line)
{
    pen_fill(&line, STYLE_TITLE);
    for (int i = 0; table->columns[i]; i++) {
        Pen cell = take_cell(&line, table, i);
        Style style = i == table->sort ? STYLE_SORTED : STYLE_TITLE;
        if (table->columns[i]->left)
            pen_text(&cell, style, table->titles[i]);
        else
            pen_right(&cell, style, "%s", table->titles[i]);
    }
}

static void draw_row(const Table *table, Pen line, int position)
{
    line.selected = position == table->selected && !table->unfocused;
    if (line.selected)
        pen_fill(&line, STYLE_SELECTED);
    for (int i = 0; table->columns[i]; i++) {
        Pen cell = take_cell(&line, table, i);
        if (pen_room(&cell) > 0)
            table->columns[i]->draw(&cell, table_row(table, position), table->view);
    }
}

static void scroll_to_selection(Table *table, int lines)
{
    // After a jump, the selection lands in the middle, with what is around it in sight.
    if (table->selected < table->top - 1 || table->selected > table->top + lines)
        table->top = table->selected - lines / 2;
    table->top = CLAMP(table->top, table->selected - lines + 1, table->selected);
    table->top = MAX(MIN(table->top, table_count(table) - lines), 0);
}

static void draw_scroll_bar(const Table *table, const Theme *theme, Box rows)
{
    int count = table_count(table);
    if (count <= rows.height || rows.height < 2)
        return;
    int length = MAX(rows.height * rows.height / count, 1);
    int start = (int)((int64_t)table->top * (rows.height - length) / (count - rows.height));
    for (int i = start; i < start + length; i++) {
        Pen pen = pen_at(theme, rows, i);
        pen_right(&pen, STYLE_DIM, "│");
    }
}

static Box rows_box(const Table *table)
{
    Box rows = table->box;
    box_take_top(&rows, !table->untitled && rows.height > 1);
    return rows;
}

void table_draw(Table *table, const Theme *theme, Box box)
{
    table->box = box;
    lay_out(table, box.width - PADDING);
    Box rows = rows_box(table);
    if (rows.y > box.y)
        draw_titles(table, pen_at(theme, box, 0));
    if (rows.height < 1)
        return;
    scroll_to_selection(table, rows.height);
    for (int i = 0; i < rows.height && table->top + i < table_count(table); i++)
        draw_row(table, pen_at(theme, rows, i), table->top + i);
    draw_scroll_bar(table, theme, rows);
}

bool table_shows(const Table *table, const Column *column)
{
    for (int i = 0; table->columns[i]; i++) {
        if (table->columns[i] == column)
            return table->widths[i] > 0;
    }
    return false;
}

static void click_title(Table *table, int x)
{
    for (int i = 0; table->columns[i]; x -= table->widths[i++]) {
        if (x >= 0 && x < table->widths[i] &&
            (table->columns[i]->number || table->columns[i]->text))
            table_sort_by(table, i, i == table->sort && !table->reversed);
    }
}

bool table_click(Table *table, int x, int y)
{
    Box rows = rows_box(table);
    int position = table->top + y - rows.y;
    if (!box_contains(rows, x, y)) {
        if (box_contains(table->box, x, y) && table->sort >= 0)
            click_title(table, x - table->box.x);
        return false;
    }
    if (!table_row(table, position))
        return false;
    bool again = position == table->selected && !table->unfocused;
    table_select(table, position);
    return again;
}
