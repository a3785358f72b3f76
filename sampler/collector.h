// The collector knows the target's processes and threads, unwinds their captures, and keeps the
// samples until the recorder takes them.
//
// Any thread may call these functions. They share one short lock, and never take the profile's.
#pragma once

#include "sampler/roster.h"
#include "sampler/unwind/walker.h"

typedef struct Collector Collector;

typedef struct {
    ModuleSet *modules;
    uint32_t max_depth;
    void (*notice)(void *data, const char *message);
    void *notice_data;
} CollectorOptions;

Collector *collector_new(const CollectorOptions *options);
void collector_free(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)

// Tells the user something, unless the same text has been told before.
void collector_notice(Collector *collector, const char *format, ...) G_GNUC_PRINTF(2, 3);

// What engines report of the target. Each may be told more than once. A process or thread that the
// collector has not heard of is looked up in /proc.

// Forgets all processes and threads, and reads them anew: `pid`, and with `children`, all below it.
void collector_scan(Collector *collector, pid_t pid, bool children);
void collector_note_birth(Collector *collector, const Birth *birth);
void collector_note_exit(Collector *collector, pid_t tid);
void collector_note_name(Collector *collector, pid_t pid, pid_t tid, const char *name);
// Empties the process's address space.
void collector_note_exec(Collector *collector, pid_t pid, const char *name);
void collector_note_mapping(Collector *collector, pid_t pid, const Mapping *mapping);
// Its mappings may have changed unseen: reads them again before the next sample.
void collector_note_stale_mappings(Collector *collector, pid_t pid);
// Records were dropped, so every process's mappings are stale.
void collector_note_lost(Collector *collector, uint64_t count);
// A uprobe is at this run-time address from now on.
void collector_note_uprobe(Collector *collector, uint64_t address);

// Samples.

typedef struct {
    Capture capture; // without known registers if the thread has no user-mode state
    uint64_t weight_ns;
    const uint64_t *kernel_frames; // innermost first
    size_t kernel_depth;
    // Optional: unwinds in place of walker_walk(). It runs under the collector's lock.
    Walk (*walk)(void *data, Walker *walker, AddressSpace *space, const Capture *capture);
    void *walk_data;
} RunningSample;

WalkEnd collector_add_sample(Collector *collector, const RunningSample *sample);

// Unwinds a blocked thread, and keeps the stack for collector_add_wait().
void collector_keep_blocked_stack(Collector *collector, const Capture *capture);
// Goes back to the stack before that one.
void collector_drop_blocked_stack(Collector *collector, pid_t tid);
// Books waiting that ended at `time_ns` under `reason`, a marker such as "[futex]", on top of the
// kept stack. Time spent `runnable` goes on top of the stack that the thread was last seen in, and
// is refused until there is one.
bool collector_add_wait(Collector *collector, pid_t tid, uint64_t time_ns, uint64_t weight_ns,
                        const char *reason, bool runnable);
void collector_note_never_idle(Collector *collector, pid_t tid);
// Books CPU time that no sample covers, spread over the `span_ns` up to now. A `tid` of 0 stands
// for the threads that have exited.
void collector_add_unsampled(Collector *collector, pid_t pid, pid_t tid, uint64_t weight_ns,
                             uint64_t span_ns);

// What run control and the recorder need.

typedef struct {
    pid_t pid, tid;
    uint64_t born_ns;    // 0 if unknown
    uint64_t covered_ns; // the CPU time booked to it since the last scan
} LiveThread;

// An array of LiveThread that the caller owns.
GArray *collector_list_threads(Collector *collector);
uint32_t collector_thread_count(Collector *collector);
// All the CPU time ever booked.
uint64_t collector_covered_ns(Collector *collector);
// Calls `use` under the collector's lock; false if the process is unknown.
bool collector_with_address_space(Collector *collector, pid_t pid,
                                  void (*use)(void *data, AddressSpace *space), void *data);

// While waiting is sampled, running threads count in wall-clock time too.
void collector_set_waiting(Collector *collector, bool waiting);
// The profile's clock runs only between these two.
void collector_run_clock(Collector *collector);
void collector_stop_clock(Collector *collector);
void collector_set_clock(Collector *collector, uint64_t profile_ns);
// Exchanges the caller's batch, which it empties, for the samples so far. With `restart_clock` the
// profile's clock goes to zero in the same step.
void collector_swap_batch(Collector *collector, Batch *batch, bool restart_clock);
