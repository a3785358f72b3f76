// The one widget that scrolls, sorts and searches. A view supplies its columns and rows.
#pragma once

#include "model/query.h"
#include "tui/screen/actions.h"
#include "tui/screen/widgets/pen.h"

typedef struct View View;

typedef enum { FOLD_LEAF, FOLD_CLOSED, FOLD_OPEN } Fold;

// The table reads the first few fields; the rest are for columns, and may be left zero.
typedef struct {
    uint64_t id;               // the selection stays on it while rows re-sort
    const char *name, *detail; // what a search looks at; either may be NULL
    uint32_t parent;           // what table_add() returned for the row above it in a tree, or 0
    uint32_t depth;            // set by the table
    bool last;                 // follows its siblings, whatever the order
    bool has_counter;
    CounterId counter;
    FrameKind kind;
    Fold fold;
    Tally self, total;
    uint64_t weight;  // the one of them that the view is about
    uint64_t recent;  // its part in the last two seconds
    double before;    // and what it was in the baseline
    const void *item; // the view's own
} Row;

typedef struct {
    const char *title;
    int width;      // the least
    int grow, most; // its part of the spare room, and the width at which it stops, if any
    int drop;       // on a narrow screen the highest goes first; 0 always stays
    bool left;      // where the title goes
    void (*draw)(Pen *pen, const Row *row, View *view);
    // A column with one of these can be sorted: largest first, or by the alphabet.
    double (*number)(const Row *row);
    const char *(*text)(const Row *row);
    bool (*applies)(const View *view); // NULL for always
} Column;

enum { MAX_COLUMNS = 20 };

typedef struct {
    // The view may set these.
    bool upside_down; // the first row is drawn last
    bool unfocused;   // the selection does not show
    bool untitled;

    View *view;
    const Column *const *columns;
    int sort; // a column's index, or -1 for the order in which rows were added
    bool reversed;
    GArray *rows, *order;
    uint64_t heaviest; // of the rows' weights
    char *search;
    int selected, top;
    uint64_t selected_id;
    bool moved; // until then, the selection stays on the first row
    Box box;
    const char *titles[MAX_COLUMNS];
    int widths[MAX_COLUMNS];
} Table;

// `columns` ends with NULL and must outlive the table. `sort` is one of them, or NULL.
Table *table_new(View *view, const Column *const *columns, const Column *sort);
void table_free(Table *table);

// Rows are replaced by clearing, adding and then arranging. Their strings stay the view's.
void table_clear(Table *table);
uint32_t table_add(Table *table, const Row *row);
// Sorts the rows, and keeps those that match `search`, if any, and the rows above them in a tree.
void table_arrange(Table *table, const char *search);
bool text_matches(const char *text, const char *search);

// Of the arranged rows. NULL for a position that there is not.
int table_count(const Table *table);
const Row *table_row(const Table *table, int position);
const Row *table_selected(const Table *table);
void table_select(Table *table, int position);
// Selects the row with this id, now or once it has been added. True if it is there now.
bool table_select_id(Table *table, uint64_t id);
// NULL at the top of a tree.
const Row *table_parent(const Table *table, const Row *row);
// The title must last until it is replaced.
void table_set_title(Table *table, const Column *column, const char *title);
void table_sort_by(Table *table, int column, bool reversed);

// Moves or sorts. False for other actions.
bool table_act(Table *table, Action action);
void table_draw(Table *table, const Theme *theme, Box box);
// Whether the column had room when the table was last drawn.
bool table_shows(const Table *table, const Column *column);
// Selects a row, or sorts by a title. True if the row was selected already.
bool table_click(Table *table, int x, int y);
