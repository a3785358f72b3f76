// Defines uprobes as trace events. The definitions would outlive ptop, so they bear its PID, and
// each ptop clears those of dead ones. Any thread may call these functions.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Tracefs Tracefs;

// NULL without the privilege, or if the kernel has no uprobes. Mounts nothing that others can see.
Tracefs *tracefs_open(void);
void tracefs_free(Tracefs *tracefs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracefs, tracefs_free)

// Defines one event on all of `sites`, each "PATH:OFFSET ARGUMENTS", and gives its perf config.
// Returns its name, which the caller frees. It fires only in processes that it is opened on.
char *tracefs_define(Tracefs *tracefs, const GPtrArray *sites, uint64_t *id, GError **error);
// Once no perf event uses it.
void tracefs_undefine(Tracefs *tracefs, const char *name);
