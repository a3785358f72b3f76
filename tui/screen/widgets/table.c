// A table's rows: their order, and the selection.
#include "tui/screen/widgets/table.h"

#include <string.h>
#include <strings.h>

// Sorting these small keys is much faster than sorting rows.
typedef struct {
    union {
        double number;
        const char *text;
    };
    uint32_t row, parent;
} SortKey;

Table *table_new(View *view, const Column *const *columns, const Column *sort)
{
    Table *table = g_new(Table, 1);
    *table = (Table){.view = view,
                     .columns = columns,
                     .sort = -1,
                     .rows = g_array_new(FALSE, FALSE, sizeof(Row)),
                     .order = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    for (int i = 0; columns[i]; i++) {
        g_assert(i < MAX_COLUMNS);
        table->titles[i] = columns[i]->title;
        if (columns[i] == sort)
            table->sort = i;
    }
    return table;
}

void table_free(Table *table)
{
    g_array_unref(table->rows);
    g_array_unref(table->order);
    g_free(table->search);
    g_free(table);
}

static Row *row_at(const Table *table, uint32_t index)
{
    return &g_array_index(table->rows, Row, index);
}

void table_clear(Table *table)
{
    g_array_set_size(table->rows, 0);
    table->heaviest = 0;
    g_array_set_size(table->order, 0);
}

uint32_t table_add(Table *table, const Row *row)
{
    g_array_append_vals(table->rows, row, 1);
    table->heaviest = MAX(table->heaviest, row->weight);
    if (row->parent)
        row_at(table, table->rows->len - 1)->depth = row_at(table, row->parent - 1)->depth + 1;
    return table->rows->len;
}

bool text_matches(const char *text, const char *search)
{
    return text && strcasestr(text, search);
}

// A row's parent comes before it, so one pass from the end also keeps the rows above each match.
static bool *find_matches(const Table *table)
{
    bool *kept = g_new0(bool, table->rows->len + 1);
    for (uint32_t number = table->rows->len; number > 0; number--) {
        const Row *row = row_at(table, number - 1);
        if (kept[number] || text_matches(row->name, table->search) ||
            text_matches(row->detail, table->search))
            kept[number] = kept[row->parent] = true;
    }
    return kept;
}

static int compare_keys(gconstpointer first, gconstpointer second, gpointer data)
{
    const SortKey *a = first, *b = second;
    const Table *table = data;
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    if (table->sort < 0)
        return 0;
    int order = 0;
    if (table->columns[table->sort]->number)
        order = (a->number < b->number) - (a->number > b->number);
    else
        order = strcasecmp(a->text, b->text);
    return table->reversed ? -order : order;
}

static GArray *sorted_keys(Table *table)
{
    g_autofree bool *kept = table->search ? find_matches(table) : NULL;
    const Column *column = table->sort < 0 ? NULL : table->columns[table->sort];
    GArray *keys = g_array_sized_new(FALSE, FALSE, sizeof(SortKey), table->rows->len);
    for (uint32_t i = 0; i < table->rows->len; i++) {
        if (kept && !kept[i + 1])
            continue;
        const Row *row = row_at(table, i);
        // The lowest bit puts a row after its siblings.
        SortKey key = {.row = i, .parent = row->parent * 2 + row->last};
        if (column && column->text)
            key.text = column->text(row) ? column->text(row) : "";
        else if (column)
            key.number = column->number(row);
        g_array_append_val(keys, key);
    }
    g_array_sort_with_data(keys, compare_keys, table);
    return keys;
}

// Lists each row before its children, which the keys hold side by side.
static void list_depth_first(Table *table, const GArray *keys)
{
    const SortKey *key = (const SortKey *)(void *)keys->data;
    g_autofree uint32_t *next_child = g_new0(uint32_t, table->rows->len + 1);
    for (uint32_t i = keys->len; i > 0; i--)
        next_child[key[i - 1].parent / 2] = i - 1;
    g_autofree uint32_t *path = g_new0(uint32_t, keys->len + 1);
    g_array_set_size(table->order, keys->len);
    for (uint32_t listed = 0, depth = 0; listed < keys->len;) {
        uint32_t next = next_child[path[depth]]++;
        if (next < keys->len && key[next].parent / 2 == path[depth]) {
            uint32_t position = table->upside_down ? keys->len - 1 - listed : listed;
            g_array_index(table->order, uint32_t, position) = key[next].row;
            listed++;
            path[++depth] = key[next].row + 1;
        } else {
            depth--;
        }
    }
}

// The row that a search found, rather than the rows that lead to it.
static int first_position(const Table *table)
{
    if (table->upside_down)
        return table_count(table) - 1;
    for (int i = 0; table->search && i < table_count(table); i++) {
        const Row *row = table_row(table, i);
        if (text_matches(row->name, table->search) || text_matches(row->detail, table->search))
            return i;
    }
    return 0;
}

static void find_selection(Table *table)
{
    // Rows are large, so they are read in the order in which they lie.
    uint32_t index = table->moved ? 0 : table->rows->len;
    while (index < table->rows->len && row_at(table, index)->id != table->selected_id)
        index++;
    for (int i = 0; index < table->rows->len && i < table_count(table); i++) {
        if (g_array_index(table->order, uint32_t, i) == index) {
            table->selected = i;
            return;
        }
    }
    int position =
        table->moved ? MIN(table->selected, table_count(table) - 1) : first_position(table);
    table->selected = MAX(position, 0);
}

void table_arrange(Table *table, const char *search)
{
    if (g_strcmp0(search, table->search) != 0) {
        // A new search starts from its best match; a cleared one keeps what was found.
        table->moved = !search;
        g_free(table->search);
        table->search = g_strdup(search);
    }
    g_autoptr(GArray) keys = sorted_keys(table);
    list_depth_first(table, keys);
    find_selection(table);
    if (!table->moved && table_selected(table))
        table->selected_id = table_selected(table)->id;
}

int table_count(const Table *table)
{
    return (int)table->order->len;
}

const Row *table_row(const Table *table, int position)
{
    if (position < 0 || position >= table_count(table))
        return NULL;
    return row_at(table, g_array_index(table->order, uint32_t, position));
}

const Row *table_selected(const Table *table)
{
    return table_row(table, table->selected);
}

void table_select(Table *table, int position)
{
    if (table_count(table) > 0) {
        table->selected = CLAMP(position, 0, table_count(table) - 1);
        table->selected_id = table_selected(table)->id;
        table->moved = true;
    }
}

bool table_select_id(Table *table, uint64_t id)
{
    table->selected_id = id;
    table->moved = true;
    find_selection(table);
    return table_selected(table) && table_selected(table)->id == id;
}

const Row *table_parent(const Table *table, const Row *row)
{
    return row->parent ? row_at(table, row->parent - 1) : NULL;
}

void table_set_title(Table *table, const Column *column, const char *title)
{
    for (int i = 0; table->columns[i]; i++) {
        if (table->columns[i] == column)
            table->titles[i] = title;
    }
}

void table_sort_by(Table *table, int column, bool reversed)
{
    table->sort = column;
    table->reversed = reversed;
    table->moved = false;
    table_arrange(table, table->search);
}

static void sort_by_neighbour(Table *table, int step)
{
    for (int i = table->sort + step; i >= 0 && table->columns[i]; i += step) {
        if (table->widths[i] && (table->columns[i]->number || table->columns[i]->text)) {
            table_sort_by(table, i, false);
            return;
        }
    }
}

static void turn_page(Table *table, int direction)
{
    int lines = direction * MAX(table->box.height - 2, 1);
    table->top += lines;
    table_select(table, table->selected + lines);
}

bool table_act(Table *table, Action action)
{
    switch (action) {
    case ACTION_UP:
    case ACTION_DOWN:
        table_select(table, table->selected + (action == ACTION_UP ? -1 : 1));
        return true;
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
        turn_page(table, action == ACTION_PAGE_UP ? -1 : 1);
        return true;
    case ACTION_FIRST:
    case ACTION_LAST:
        table_select(table, action == ACTION_FIRST ? 0 : table_count(table));
        return true;
    case ACTION_SORT_LEFT:
    case ACTION_SORT_RIGHT:
        if (table->sort >= 0)
            sort_by_neighbour(table, action == ACTION_SORT_LEFT ? -1 : 1);
        return true;
    case ACTION_SORT_REVERSE:
        table_sort_by(table, table->sort, !table->reversed);
        return true;
    default:
        return false;
    }
}
