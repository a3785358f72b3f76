// A view fills the middle of the screen. Most only load rows into a table, which does the rest.
#pragma once

#include "tui/screen/widgets/table.h"

typedef struct Screen Screen;

// An action that the bottom line offers. Without a label, it has the action's own.
typedef struct {
    Action action;
    const char *label;
} Hint;

// Only `size`, `load` and `hints` are required.
typedef struct {
    const char *title; // of a view that is no tab
    size_t size;       // of the view's struct, which starts with a View
    const Column *const *columns;
    const Column *sort;
    const Hint *hints; // ends with ACTION_NONE
    const char *empty; // what to say when there are no rows, if not the usual
    bool own_content;  // it shows something other than the profile

    void (*init)(View *view);
    void (*clear)(View *view);
    // Reads the data anew. A table has been cleared, and is arranged afterwards.
    void (*load)(View *view);
    // For content that changes by itself: asked every `poll_ms` whether to load again.
    bool (*poll)(View *view);
    int poll_ms;
    // Draws in place of the table.
    void (*draw)(View *view, Box box);
    // The line about the selection, in place of its counter's name and location.
    void (*describe)(View *view, Pen *pen);
    // Sees each action first, and returns false to pass it on.
    bool (*act)(View *view, Action action);
    // Selects what is there. True if it was selected already, which acts as Enter.
    bool (*click)(View *view, int x, int y);
    // The selected counter or NO_ID, if it is not that of the table's selected row.
    CounterId (*selected)(View *view);
} ViewType;

struct View {
    const ViewType *type;
    Screen *screen;
    Table *table;    // if the type has columns
    char *search;    // or NULL
    bool stale;      // set it to have the view loaded again
    uint64_t loaded; // the lens's version then
};

extern const ViewType top_of_stack_view, on_stack_view, calls_view, tree_view, flame_view,
    threads_view, probes_view, source_view, picker_view, output_view, messages_view, help_view;

View *view_new(const ViewType *type, Screen *screen);
void view_free(View *view);
// Loads the view if anything has changed.
void view_update(View *view);
void view_draw(View *view, Box box);
// Draws the table, or says why it is empty.
void view_draw_table(View *view, Box box);
// Says why there is nothing to show.
void view_draw_empty(View *view, Box box);
bool view_act(View *view, Action action);
bool view_click(View *view, int x, int y);
CounterId view_selected(View *view);
// NULL or "" clears it.
void view_set_search(View *view, const char *search);

// Puts a counter in the middle of the Calls view, at the start of a new breadcrumb.
void calls_start_at(View *view, CounterId id, const char *origin);
// Gives a new source view its counter.
void source_show(View *view, CounterId id);
