// Pairs hits into traversals. It knows no process and no kernel: hits go in, in the order of their
// time, and figures come out. Hold probes_lock() around every call but the first two.
#pragma once

#include "model/probes/probes.h"

typedef struct Tracker Tracker;

typedef enum { LEGS_EXPLICIT, LEGS_AUTO, LEGS_NONE } LegsMode;

typedef struct {
    LegsMode legs;
    bool successor; // a leg is cancelled when another node comes between its ends
} TrackerOptions;

// A thread's arrival at a probe.
typedef struct {
    int32_t pid, tid;
    uint64_t time_ns;
} Hit;

// What tells one call of a function from all others that are under way in the process.
typedef struct {
    uint64_t stack_pointer; // as it was at the function's entry
    // Where the runtime moves stacks, the goroutine; else 0. Its calls may share a stack pointer,
    // and then pair last in, first out.
    uint64_t task;
} CallFrame;

Tracker *tracker_new(Probes *probes, const TrackerOptions *options);
void tracker_free(Tracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracker, tracker_free)

// Call it after adding or removing nodes or legs.
void tracker_reload(Tracker *tracker);
// A node begins to see every hit: traversals that started earlier may have passed it unseen.
void tracker_watch_from(Tracker *tracker, NodeId node, uint64_t time_ns);

// The kernel's way to a probe is slower after an interrupt, and there is one within about this
// long.
#define COOLING_NS NS_PER_MS
// First, for each hit: takes out as much of `cold_ns` as the time since the thread's last one
// warrants.
void tracker_arrive(Tracker *tracker, const Hit *hit, uint64_t cold_ns);

// Counts a hit of a node, and ends and starts its legs.
void tracker_pass(Tracker *tracker, const Hit *hit, NodeId node);
// A call begins, which will end at the node `exit`. `caller` is interned, or NULL if unknown.
void tracker_enter(Tracker *tracker, const Hit *hit, NodeId exit, CallFrame frame,
                   const char *caller);
// A call ends, and passes `exit`. False, with nothing counted, if it was not seen to begin.
bool tracker_leave(Tracker *tracker, const Hit *hit, NodeId exit, CallFrame frame);
// After the above, once for each hit: what it cost, to be taken out of every open traversal.
void tracker_charge(Tracker *tracker, const Hit *hit, uint64_t cost_ns);

// Counts open traversals as ignored: those that end at one node, or with NO_ID, all.
void tracker_abandon(Tracker *tracker, NodeId end);
// The same for the legs of a thread that has exited, except calls, which may go on in another.
void tracker_end_thread(Tracker *tracker, int32_t tid);
