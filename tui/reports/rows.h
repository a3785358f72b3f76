// The rows that every format draws on: sorted counters and walks of the tree.
#pragma once

#include "tui/options.h"
#include "tui/text.h"

// The least weight that a row needs, given --cutoff or else `default_percent`. At least 1.
uint64_t least_weight(Query *query, const Options *options, double default_percent);

// The caller's array of Counter, heaviest first by total or by self.
GPtrArray *sorted_counters(Query *query, bool by_total);

// The caller's array of ThreadTally: the threads that have weight under the whole filter.
GArray *chosen_threads(Query *query);

typedef struct {
    // Depths count from 0.
    void (*enter)(void *data, const Branch *branch, size_t depth);
    void (*leave)(void *data); // may be NULL
    // Orders the children of one branch, if not NULL; by default the heaviest is first.
    GCompareDataFunc compare;
} TreeVisitor;

// Visits every branch of at least `least` weight, each before its children, at any depth.
void walk_tree(Query *query, TreeShape shape, uint64_t least, const TreeVisitor *visitor,
               void *data);

// How much has no name, where, and the remedy; NULL if it is little. The caller frees it.
char *unnamed_hint(Query *query);

const char *frame_kind_name(FrameKind kind);
// "23.1", whatever the locale. With `sign`, "+23.1".
Figure format_percent(double percent, bool sign);
