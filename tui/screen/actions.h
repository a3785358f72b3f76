// Everything that a key can do. One table yields dispatch, the help screen, the hints and the man
// page's keys. Nothing here needs a terminal.
#pragma once

#include <stdbool.h>

// Group by group, in the order of the manual.
typedef enum {
    ACTION_TOP_OF_STACK,
    ACTION_ON_STACK,
    ACTION_CALLS,
    ACTION_TREE,
    ACTION_FLAME,
    ACTION_THREADS,
    ACTION_PROBES,
    ACTION_NEXT_TAB,
    ACTION_PREVIOUS_TAB,
    ACTION_SOURCE,
    ACTION_OUTPUT,
    ACTION_MESSAGES,
    ACTION_HELP,

    ACTION_UP,
    ACTION_DOWN,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_ENTER,
    ACTION_BACK,
    ACTION_RIGHT,
    ACTION_LEFT,
    ACTION_SEARCH,
    ACTION_NEXT_MATCH,
    ACTION_SORT_LEFT,
    ACTION_SORT_RIGHT,
    ACTION_SORT_REVERSE,

    ACTION_EXPAND,
    ACTION_COLLAPSE,
    ACTION_EXPAND_ALL,
    ACTION_HOT_PATH,
    ACTION_INVERT,
    ACTION_FOLD_RECURSION,
    ACTION_CUTOFF,

    ACTION_FOCUS,
    ACTION_HIDE,
    ACTION_GROUP,
    ACTION_INLINES,
    ACTION_CHOOSE_THREADS,
    ACTION_MARK,
    ACTION_CLOCK,
    ACTION_IDLE,
    ACTION_CLEAR_FILTERS,

    ACTION_EARLIER,
    ACTION_LATER,
    ACTION_NARROWER,
    ACTION_WIDER,
    ACTION_ALL_TIME,
    ACTION_BASELINE,

    ACTION_TIME,
    ACTION_TIME_CALLEES,
    ACTION_ADD_PROBE,
    ACTION_REMOVE_PROBE,

    ACTION_START_STOP,
    ACTION_RESET,
    ACTION_UNDO_RESET,
    ACTION_FREEZE,
    ACTION_SAVE,
    ACTION_PICK,
    ACTION_DETACH,
    ACTION_RERUN,
    ACTION_REDRAW,
    ACTION_SUSPEND,
    ACTION_QUIT,

    ACTION_COUNT,
    ACTION_NONE = ACTION_COUNT,
} Action;

// What must be there for an action to make sense.
typedef enum {
    NEEDS_NOTHING,
    NEEDS_PROFILE,
    NEEDS_SESSION, // not a saved profile
    NEEDS_TARGET,
    NEEDS_COMMAND, // one that ptop started
} Need;

enum { MAX_ACTION_KEYS = 2 };

typedef struct {
    const char *group; // the heading that starts at this action, or NULL
    int keys[MAX_ACTION_KEYS];
    Need needs;
    const char *hint; // a word or two
    const char *help;
} ActionInfo;

// A key is a character, or the negated curses code of a function key.
#define FUNCTION_KEY(code) (-(code))
#define CONTROL_KEY(letter) ((letter)&0x1f)
enum { ESCAPE_KEY = 27 };

const ActionInfo *action_info(Action action);
// ACTION_NONE if the key does nothing.
Action action_for_key(int key);
// Such as "Ctrl-C", in ASCII. The caller frees it.
char *key_label(int key);
// The names of all of an action's keys, separated by spaces. The caller frees it.
char *action_key_labels(Action action);
