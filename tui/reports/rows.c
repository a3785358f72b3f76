#include "tui/reports/rows.h"

#include <math.h>
#include <string.h>

uint64_t least_weight(Query *query, const Options *options, double default_percent)
{
    double percent = options->cutoff < 0 ? default_percent : MIN(options->cutoff, 101);
    return MAX(1, (uint64_t)ceil((double)query_summary(query)->total.weight * percent / 100));
}

static int heavier_first(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_counters(gconstpointer first, gconstpointer second, gpointer by_total)
{
    const Counter *a = *(const Counter *const *)first, *b = *(const Counter *const *)second;
    int self = heavier_first(a->self.weight, b->self.weight);
    int total = heavier_first(a->total.weight, b->total.weight);
    int order = by_total ? (total ? total : -self) : (self ? self : total);
    if (order == 0)
        order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->module, b->module);
}

GPtrArray *sorted_counters(Query *query, bool by_total)
{
    g_autoptr(GArray) ids = query_counters(query);
    GPtrArray *counters = g_ptr_array_sized_new(ids->len);
    for (guint i = 0; i < ids->len; i++)
        g_ptr_array_add(counters,
                        (Counter *)query_counter(query, g_array_index(ids, CounterId, i)));
    g_ptr_array_sort_with_data(counters, compare_counters, GINT_TO_POINTER(by_total));
    return counters;
}

GArray *chosen_threads(Query *query)
{
    GArray *threads = query_threads(query);
    guint kept = 0;
    for (guint i = 0; i < threads->len; i++) {
        ThreadTally thread = g_array_index(threads, ThreadTally, i);
        if (thread.chosen && thread.total.weight)
            g_array_index(threads, ThreadTally, kept++) = thread;
    }
    return g_array_set_size(threads, kept);
}

typedef struct {
    GArray *branches;
    guint next;
} Level;

static Level open_level(Query *query, TreeShape shape, BranchId parent, uint64_t least,
                        const TreeVisitor *visitor, void *data)
{
    GArray *branches = query_branches(query, shape, parent);
    guint kept = 0;
    while (kept < branches->len && g_array_index(branches, Branch, kept).total.weight >= least)
        kept++;
    g_array_set_size(branches, kept);
    if (visitor->compare)
        g_array_sort_with_data(branches, visitor->compare, data);
    return (Level){.branches = branches};
}

void walk_tree(Query *query, TreeShape shape, uint64_t least, const TreeVisitor *visitor,
               void *data)
{
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(Level));
    Level top = open_level(query, shape, ROOT_BRANCH, least, visitor, data);
    g_array_append_val(path, top);
    while (path->len) {
        Level *level = &g_array_index(path, Level, path->len - 1);
        if (level->next < level->branches->len) {
            const Branch *branch = &g_array_index(level->branches, Branch, level->next++);
            visitor->enter(data, branch, path->len - 1);
            Level below = open_level(query, shape, branch->id, least, visitor, data);
            g_array_append_val(path, below);
            continue;
        }
        g_array_unref(level->branches);
        g_array_set_size(path, path->len - 1);
        if (path->len && visitor->leave)
            visitor->leave(data);
    }
}

const char *frame_kind_name(FrameKind kind)
{
    static const char *const names[] = {
        [FRAME_FUNCTION] = "function", [FRAME_INLINED] = "inlined", [FRAME_KERNEL] = "kernel",
        [FRAME_JIT] = "jit",           [FRAME_PLT] = "plt",         [FRAME_FOLDED] = "folded",
        [FRAME_UNKNOWN] = "unknown"};
    return names[kind];
}

Figure format_percent(double percent, bool sign)
{
    Figure figure;
    g_ascii_formatd(figure.text, sizeof figure.text, sign ? "%+.1f" : "%.1f", percent);
    return figure;
}
