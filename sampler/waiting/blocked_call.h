// The system call that a thread is blocked in, read from /proc without stopping it.
//
// Any thread may call these functions.
#pragma once

#include "sampler/collector.h"
#include "sampler/process.h"
#include "sampler/sampler.h"

typedef struct {
    long number; // -1 outside any system call, as in a page fault
    uint64_t arguments[6];
    uint64_t stack_pointer, program_counter;
    const char *reason; // a marker such as "[futex]"; it lasts for ever
    bool hindered;      // it waits for a lock or a disk, not for work
} BlockedCall;

// If the thread is blocked and has not run since `times` were read, fills `call` and has the
// collector keep its stack. Where the kernel withholds that, the call has only a reason.
bool blocked_thread_locate(Collector *collector, pid_t pid, pid_t tid, const ThreadTimes *times,
                           int schedstat_fd, BlockedCall *call);
// The thread that holds the mutex which the call waits for, or 0.
pid_t blocked_call_lock_holder(pid_t pid, const BlockedCall *call);

typedef struct {
    pid_t pid, tid;
    BlockedCall call;
} BlockedThread;

// For an array of BlockedThread, one of ThreadWait in the same order, which the caller owns.
GArray *blocked_threads_describe(const GArray *threads);
