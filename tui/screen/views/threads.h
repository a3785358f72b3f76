// What the Threads view and its columns share.
#pragma once

#include "tui/screen/columns.h"

// What a row stands for: one thread, or several that lie side by side in the list.
typedef struct {
    const ThreadTally *first;
    guint count;
    ThreadTally sum;
    guint chosen;      // by the user
    uint64_t *history; // NULL until it is drawn
    size_t history_length;
} Crew;

typedef struct {
    View view;
    GArray *threads; // of ThreadTally, pool by pool
    GPtrArray *crews;
    GStringChunk *labels;
    GHashTable *pool_ids, *toggled_pools; // ids by name, and those opened or closed
    GHashTable *chosen;                   // tids
    GArray *waits;                        // of ThreadWait, or NULL
    GHashTable *wait_of, *futex_crowds;   // the ThreadWait by tid, and the count of them by futex
    bool by_process, many_processes;
} Threads;

extern const Column *const thread_columns[];
extern const Column thread_cpu_column;

// What a row's threads wait on now, or "". The caller frees it.
char *describe_wait(const Threads *threads, const Crew *crew);
