// One perf event that fires at some instructions: any number of them with uprobes, and one with a
// hardware breakpoint. One thread at a time may use a trap.
#pragma once

#include "sampler/perf/event_group.h"
#include "sampler/probes/tracefs.h"
#include "sampler/probes/value.h"

// The CPU's debug registers.
enum { BREAKPOINT_COUNT = 4 };

// One instruction, and what must be seen there.
typedef struct {
    Module *module;
    uint64_t bias;
    Site site;
    uint32_t registers; // one bit each, beyond those that every trap sees
    Variable fetched;   // a value in memory, if it has loads
} Lookout;

// Whether a trap for `have` sees all that `want` needs.
bool lookout_serves(const Lookout *have, const Lookout *want);

// The kernel's side of a trap: how to open it, and how to read its records.
typedef struct {
    struct perf_event_attr attr;
    Tracefs *tracefs; // NULL for a breakpoint
    char *name;       // of the definition in tracefs
    EventGroup *group;
    GArray *own_fds; // of int: where it is open on a thread of ptop itself
} Trap;

// A disabled trap that is on no thread yet. `tracefs` must outlive it.
Trap *trap_new(Tracefs *tracefs, const Lookout *lookouts, size_t count, GError **error);
// Puts it on every thread of a process. `rings` must outlive it.
bool trap_open(Trap *trap, const RingSet *rings, pid_t pid, bool children, GError **error);
// Takes it out of the target, which takes the kernel tens of milliseconds.
void trap_free(Trap *trap);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trap, trap_free)

// Reads a sample record of the trap: at which of its lookouts it was, and what was seen.
bool trap_read(const Trap *trap, const Record *record, uint32_t *lookout, Sight *sight);
