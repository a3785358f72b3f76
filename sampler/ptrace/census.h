// Keeps track of the target's threads through /proc, and says which of them are worth stopping.
// It tells the collector of births, exits, names and exec. One thread at a time may use it.
#pragma once

#include "sampler/collector.h"

typedef struct Census Census;

typedef struct {
    pid_t pid, tid;
    int cpu; // where it last ran
} RunningThread;

// CPU time counts from now. With `before_exec`, `pid` is left alone until it has called exec.
Census *census_new(Collector *collector, pid_t pid, bool children, bool before_exec);
void census_free(Census *census);

// Looks at the threads, and calls `stop` for each one that is running, right after seeing that.
void census_take(Census *census, void (*stop)(void *data, const RunningThread *thread), void *data);
// For a thread that is stopped: its process, and the CPU time that it has used since the last call.
bool census_weigh(Census *census, pid_t tid, pid_t *pid, uint64_t *weight_ns);
// Reads a process's mappings again, unless that was done a moment ago. Says whether it did.
bool census_refresh_mappings(Census *census, pid_t pid, AddressSpace *space);
// Changes whenever any mappings are read again.
uint64_t census_mappings_version(const Census *census);
