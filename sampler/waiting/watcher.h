// Samples waiting threads through /proc, without stopping any. The scheduler's own account says how
// long each has waited, and looking at it now and then says where.
//
// One thread at a time may use a watcher.
#pragma once

#include "sampler/collector.h"
#include "sampler/waiting/blocked_call.h"

typedef struct Watcher Watcher;

// Looks at a busy thread at most every `period_ns`.
Watcher *watcher_new(Collector *collector, uint64_t period_ns);
void watcher_free(Watcher *watcher);

// When to call watcher_take_turn(), which returns within about a millisecond.
uint64_t watcher_due_ns(const Watcher *watcher);
void watcher_take_turn(Watcher *watcher);
// Books every thread's waiting up to now.
void watcher_settle(Watcher *watcher);

// Appends a BlockedThread for each thread that was blocked when last seen.
void watcher_list_blocked(Watcher *watcher, GArray *list);
