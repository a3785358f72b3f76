#include "tui/screen/actions.h"

#include <curses.h>
#include <glib.h>

static const ActionInfo actions[ACTION_COUNT] = {
    [ACTION_TOP_OF_STACK] = {"Views",
                             {'1'},
                             NEEDS_PROFILE,
                             "Top of stack",
                             "Top of stack: time in each function itself"},
    [ACTION_ON_STACK] = {NULL,
                         {'2'},
                         NEEDS_PROFILE,
                         "On stack",
                         "On stack: time in each function and all it calls"},
    [ACTION_CALLS] =
        {NULL, {'3'}, NEEDS_PROFILE, "Calls", "Calls: a function's callers and callees"},
    [ACTION_TREE] = {NULL, {'4'}, NEEDS_PROFILE, "Tree", "Tree: every call path"},
    [ACTION_FLAME] = {NULL, {'5'}, NEEDS_PROFILE, "Flame", "Flame graph"},
    [ACTION_THREADS] = {NULL, {'6'}, NEEDS_PROFILE, "Threads", "Threads and their pools"},
    [ACTION_PROBES] =
        {NULL, {'7'}, NEEDS_PROFILE, "Probes", "Probes: exact counts, times and histograms"},
    [ACTION_NEXT_TAB] = {NULL, {'\t'}, NEEDS_PROFILE, "next view", "the next view"},
    [ACTION_PREVIOUS_TAB] =
        {NULL, {FUNCTION_KEY(KEY_BTAB)}, NEEDS_PROFILE, "previous view", "the previous view"},
    [ACTION_SOURCE] = {NULL,
                       {'a'},
                       NEEDS_PROFILE,
                       "source",
                       "source of the selected function; again for assembly"},
    [ACTION_OUTPUT] = {NULL, {'o'}, NEEDS_COMMAND, "output", "a started command's output"},
    [ACTION_MESSAGES] =
        {NULL, {'L'}, NEEDS_NOTHING, "notices", "the log of notices and notifications"},
    [ACTION_HELP] =
        {NULL, {'?', FUNCTION_KEY(KEY_F(1))}, NEEDS_NOTHING, "help", "this list of keys"},

    [ACTION_UP] = {"Moving", {FUNCTION_KEY(KEY_UP), 'k'}, NEEDS_NOTHING, "up", "up"},
    [ACTION_DOWN] = {NULL, {FUNCTION_KEY(KEY_DOWN), 'j'}, NEEDS_NOTHING, "down", "down"},
    [ACTION_PAGE_UP] = {NULL, {FUNCTION_KEY(KEY_PPAGE)}, NEEDS_NOTHING, "page up", "up a page"},
    [ACTION_PAGE_DOWN] =
        {NULL, {FUNCTION_KEY(KEY_NPAGE)}, NEEDS_NOTHING, "page down", "down a page"},
    [ACTION_FIRST] =
        {NULL, {'g', FUNCTION_KEY(KEY_HOME)}, NEEDS_NOTHING, "first", "to the first row"},
    [ACTION_LAST] = {NULL, {'G', FUNCTION_KEY(KEY_END)}, NEEDS_NOTHING, "last", "to the last row"},
    [ACTION_ENTER] =
        {NULL, {'\n'}, NEEDS_NOTHING, "callers/callees", "drill in; in the flame graph, zoom"},
    [ACTION_BACK] = {NULL,
                     {ESCAPE_KEY, FUNCTION_KEY(KEY_BACKSPACE)},
                     NEEDS_NOTHING,
                     "back",
                     "clear the search, or go back"},
    [ACTION_RIGHT] = {NULL,
                      {FUNCTION_KEY(KEY_RIGHT), 'l'},
                      NEEDS_NOTHING,
                      "right",
                      "expand or move right; else drill in"},
    [ACTION_LEFT] = {NULL,
                     {FUNCTION_KEY(KEY_LEFT), 'h'},
                     NEEDS_NOTHING,
                     "left",
                     "collapse or move left; else go back"},
    [ACTION_SEARCH] = {NULL,
                       {'/'},
                       NEEDS_NOTHING,
                       "filter",
                       "show only matching rows; in the flame graph, highlight"},
    [ACTION_NEXT_MATCH] =
        {NULL, {'n'}, NEEDS_NOTHING, "next", "to the next highlight, or the next hottest line"},
    [ACTION_SORT_LEFT] = {NULL, {'<'}, NEEDS_NOTHING, "sort", "sort by the column to the left"},
    [ACTION_SORT_RIGHT] = {NULL, {'>'}, NEEDS_NOTHING, "sort", "sort by the column to the right"},
    [ACTION_SORT_REVERSE] = {NULL, {'S'}, NEEDS_NOTHING, "reverse", "reverse the order"},

    [ACTION_EXPAND] = {"Tree and flame graph", {'+', '='}, NEEDS_NOTHING, "expand", "expand"},
    [ACTION_COLLAPSE] = {NULL, {'-'}, NEEDS_NOTHING, "collapse", "collapse"},
    [ACTION_EXPAND_ALL] =
        {NULL, {'*'}, NEEDS_NOTHING, "expand all", "expand everything below the selected row"},
    [ACTION_HOT_PATH] = {NULL, {'H'}, NEEDS_NOTHING, "hot path", "follow the hottest path"},
    [ACTION_INVERT] =
        {NULL, {'v'}, NEEDS_NOTHING, "invert", "invert: grow from the tops of stacks"},
    [ACTION_FOLD_RECURSION] = {NULL, {'F'}, NEEDS_NOTHING, "recursion", "fold or unfold recursion"},
    [ACTION_CUTOFF] = {NULL, {'%'}, NEEDS_NOTHING, "cutoff", "change the tree's cutoff"},

    [ACTION_FOCUS] = {"Filters, for every view",
                      {'f'},
                      NEEDS_PROFILE,
                      "focus",
                      "only stacks through the selected function"},
    [ACTION_HIDE] = {NULL,
                     {'x'},
                     NEEDS_PROFILE,
                     "hide",
                     "hide the selected frame; its time goes to its callers"},
    [ACTION_GROUP] =
        {NULL, {'m'}, NEEDS_PROFILE, "group", "group by function, line, file or module"},
    [ACTION_INLINES] = {NULL, {'I'}, NEEDS_PROFILE, "inlines", "show or merge inlined functions"},
    [ACTION_CHOOSE_THREADS] = {NULL, {'t'}, NEEDS_PROFILE, "threads", "choose threads"},
    [ACTION_MARK] = {NULL,
                     {' '},
                     NEEDS_NOTHING,
                     "choose",
                     "in Threads, add or remove the selected thread or pool"},
    [ACTION_CLOCK] = {NULL, {'c'}, NEEDS_PROFILE, "cpu/wall", "CPU or wall-clock time"},
    [ACTION_IDLE] = {NULL, {'i'}, NEEDS_PROFILE, "idle", "show or hide threads that only waited"},
    [ACTION_CLEAR_FILTERS] = {NULL, {'X'}, NEEDS_PROFILE, "clear", "clear all filters"},

    [ACTION_EARLIER] = {"Time", {'['}, NEEDS_PROFILE, "earlier", "move the time window earlier"},
    [ACTION_LATER] = {NULL, {']'}, NEEDS_PROFILE, "later", "move the time window later"},
    [ACTION_NARROWER] = {NULL, {'{'}, NEEDS_PROFILE, "narrower", "narrow the time window"},
    [ACTION_WIDER] = {NULL, {'}'}, NEEDS_PROFILE, "wider", "widen the time window"},
    [ACTION_ALL_TIME] = {NULL, {'0'}, NEEDS_PROFILE, "all time", "all time again"},
    [ACTION_BASELINE] = {NULL,
                         {'b'},
                         NEEDS_PROFILE,
                         "baseline",
                         "take a baseline and show the change; again to drop it"},

    [ACTION_TIME] = {"Exact measurement",
                     {'T'},
                     NEEDS_TARGET,
                     "time",
                     "time the selected function, or count the selected line"},
    [ACTION_TIME_CALLEES] = {NULL,
                             {'C'},
                             NEEDS_TARGET,
                             "time callees",
                             "time all that the selected function calls directly"},
    [ACTION_ADD_PROBE] = {NULL, {'A'}, NEEDS_TARGET, "add", "add a probe by typing it"},
    [ACTION_REMOVE_PROBE] =
        {NULL, {'d'}, NEEDS_TARGET, "remove", "in Probes, remove the selected one"},

    [ACTION_START_STOP] = {"Profiling", {'s'}, NEEDS_TARGET, "stop", "start or stop profiling"},
    [ACTION_RESET] = {NULL, {'r'}, NEEDS_TARGET, "reset", "reset the profile"},
    [ACTION_UNDO_RESET] = {NULL, {'u'}, NEEDS_TARGET, "undo", "undo the reset"},
    [ACTION_FREEZE] =
        {NULL, {'z'}, NEEDS_SESSION, "freeze", "freeze the display; sampling goes on"},
    [ACTION_SAVE] =
        {NULL, {'w'}, NEEDS_PROFILE, "save", "save a snapshot; the name's ending picks the format"},
    [ACTION_PICK] = {NULL, {'p'}, NEEDS_SESSION, "pick", "pick another process"},
    [ACTION_DETACH] = {NULL, {'D'}, NEEDS_TARGET, "detach", "detach, and keep the profile"},
    [ACTION_RERUN] = {NULL,
                      {'R'},
                      NEEDS_COMMAND,
                      "run again",
                      "run the command again, with the last run as baseline"},
    [ACTION_REDRAW] = {NULL, {CONTROL_KEY('L')}, NEEDS_NOTHING, "redraw", "redraw the screen"},
    [ACTION_SUSPEND] =
        {NULL, {CONTROL_KEY('Z')}, NEEDS_NOTHING, "suspend", "suspend ptop; the target runs on"},
    [ACTION_QUIT] = {NULL, {'q', CONTROL_KEY('C')}, NEEDS_NOTHING, "quit", "quit"},
};

static const struct {
    int key;
    const char *name;
} named_keys[] = {
    {'\t', "Tab"},
    {'\n', "Enter"},
    {' ', "Space"},
    {ESCAPE_KEY, "Esc"},
    {FUNCTION_KEY(KEY_BTAB), "Shift-Tab"},
    {FUNCTION_KEY(KEY_BACKSPACE), "Backspace"},
    {FUNCTION_KEY(KEY_F(1)), "F1"},
    {FUNCTION_KEY(KEY_UP), "Up"},
    {FUNCTION_KEY(KEY_DOWN), "Down"},
    {FUNCTION_KEY(KEY_LEFT), "Left"},
    {FUNCTION_KEY(KEY_RIGHT), "Right"},
    {FUNCTION_KEY(KEY_PPAGE), "PgUp"},
    {FUNCTION_KEY(KEY_NPAGE), "PgDn"},
    {FUNCTION_KEY(KEY_HOME), "Home"},
    {FUNCTION_KEY(KEY_END), "End"},
};

const ActionInfo *action_info(Action action)
{
    return &actions[action];
}

Action action_for_key(int key)
{
    for (Action action = 0; key && action < ACTION_COUNT; action++) {
        for (size_t i = 0; i < MAX_ACTION_KEYS; i++) {
            if (actions[action].keys[i] == key)
                return action;
        }
    }
    return ACTION_NONE;
}

char *key_label(int key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(named_keys); i++) {
        if (named_keys[i].key == key)
            return g_strdup(named_keys[i].name);
    }
    return key < ' ' ? g_strdup_printf("Ctrl-%c", key + '@') : g_strdup_printf("%c", key);
}

char *action_key_labels(Action action)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < MAX_ACTION_KEYS && actions[action].keys[i]; i++) {
        g_autofree char *name = key_label(actions[action].keys[i]);
        g_string_append_printf(names, "%s%s", i ? " " : "", name);
    }
    return g_string_free(names, FALSE);
}
