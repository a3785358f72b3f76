// Turns a capture into frames: unwinds its copy of the stack, and goes on in the live process when
// the stack is deeper than the copy. One thread at a time may use a walker.
#pragma once

#include "sampler/capture.h"
#include "symbols/address_space.h"

typedef struct Walker Walker;

typedef enum {
    WALK_COMPLETE,
    WALK_JOINED,     // complete, with its outer part read from the running process
    WALK_TOO_LATE,   // deeper than the copy, and the rest had changed or was read too late to trust
    WALK_UNREADABLE, // deeper than the copy, and the process may not be read
    WALK_STUCK,      // no trustworthy way to the next caller
    WALK_TOO_DEEP,   // cut at the walker's limit
} WalkEnd;

typedef struct {
    const Frame *frames; // innermost first; the walker's, until its next walk
    size_t depth;
    WalkEnd end;
    bool left_mappings; // it ended at an address in no mapping, so the space may be out of date
} Walk;

Walker *walker_new(size_t max_depth);
void walker_free(Walker *walker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Walker, walker_free)

// A frame's module is its module_id(). An address in no mapping gives the "[unknown]" marker.
Walk walker_walk(Walker *walker, AddressSpace *space, const Capture *capture);
// Whether a stack ends at `pc`, which is a return address unless it is `exact`.
bool walker_is_root(Walker *walker, const Region *region, uint64_t pc, bool exact);
