// Stops threads for a moment. A thread is traced only from the request until it is let go, so at
// other times its signals, job control, exec and debuggers work as if ptop were not there.
//
// The thread that makes a tracer is the only one to use it, but for tracer_bury_dead(). When that
// thread exits, the kernel lets go of whatever it still traces.
#pragma once

#include "sampler/registers_x86_64.h"

#include <stdbool.h>
#include <sys/types.h>

typedef struct Tracer Tracer;

typedef struct {
    pid_t tid;
    int signal; // one that the thread was about to get, or 0
    bool released;
    Registers registers;
} Stop;

typedef void StopHandler(void *data, Stop *stop);

// `own_child` is a process whose exit status another thread will collect, or 0. `handle` is called
// with each thread that has stopped, which is let go when it returns, if not before.
Tracer *tracer_new(pid_t own_child, StopHandler *handle, void *data);
// Any thread may call this, once the tracer's thread is done with it.
void tracer_free(Tracer *tracer);

// Asks a thread to stop. False with errno on failure, which is EBUSY if too many are awaited.
bool tracer_request(Tracer *tracer, pid_t tid);
bool tracer_awaits(Tracer *tracer, pid_t tid);
// Handles stops until `tid`'s, or with 0 until none is awaited, or else until the deadline. To
// `spin` ends a stop sooner than to sleep, but is of use only if the thread is on another CPU.
void tracer_serve(Tracer *tracer, pid_t tid, uint64_t deadline_ns, bool spin);
void stop_release(Stop *stop);

// A request waits while the process is in exec, and exec waits until the tracer has collected the
// threads that it killed. Another thread must call this now and then, to end that deadlock.
void tracer_bury_dead(Tracer *tracer);

// Whether a thread can be traced: 0, or the errno. Any thread may call it; nothing is stopped.
int tracer_try(pid_t tid);
