// Finds the threads and processes that a target starts, without tracing it.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct Newcomers Newcomers;

// `found` may be told of a thread more than once. `processes` has the pids of the target's
// processes as its keys, and `found` must keep it so.
Newcomers *newcomers_new(GHashTable *processes, bool children,
                         void (*found)(void *data, pid_t pid, pid_t tid), void *data);
void newcomers_free(Newcomers *newcomers);
// Reports all threads of `pid`, and of its descendants if children are followed.
void newcomers_scan(Newcomers *newcomers, pid_t pid);
// Call this often: it keeps its own cost down.
void newcomers_poll(Newcomers *newcomers, pid_t pid);
