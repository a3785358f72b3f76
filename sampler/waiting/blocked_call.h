// The system call that a thread is blocked in, read from /proc without stopping it.
//
// Any thread may call these functions.
#pragma once

#include "sampler/capture.h"
#include "sampler/sampler.h"

typedef enum {
    THREAD_BLOCKED,
    THREAD_RUNNING,  // or waiting for a CPU, or gone
    THREAD_WITHHELD, // blocked, but the kernel does not say where
} ThreadState;

typedef struct {
    long number; // -1 outside any system call, as in a page fault
    uint64_t arguments[6];
    uint64_t stack_pointer, program_counter;
    const char *reason; // a marker such as "[futex]"; it lasts for ever
    bool hindered;      // it waits for a lock or a disk, not for work
} BlockedCall;

// Fills `call` unless the thread is running; a withheld one gets only a reason.
ThreadState blocked_call_read(pid_t pid, pid_t tid, BlockedCall *call);
// The capture from which such a thread is unwound.
Capture blocked_call_capture(pid_t pid, pid_t tid, const BlockedCall *call);
// The thread that holds the mutex which the call waits for, or 0.
pid_t blocked_call_lock_holder(pid_t pid, const BlockedCall *call);

typedef struct {
    pid_t pid, tid;
    BlockedCall call;
} BlockedThread;

// For an array of BlockedThread, one of ThreadWait in the same order, which the caller owns.
GArray *blocked_threads_describe(const GArray *threads);

// What to tell the user when a thread's state is withheld.
extern const char WITHHELD_STATE_NOTICE[];
