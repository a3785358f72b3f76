// Weighs what probes cost against the CPU time of their target. One thread at a time may use one.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    bool children;
    double percent; // 0 for no limit
    // The window that is being weighed.
    uint64_t started_ns, started_cpu_ns, cost_ns;
} Budget;

// Adds some cost. True when that closes a window, in which probes might cost `*allowed_ns`.
bool budget_spend(Budget *budget, uint64_t cost_ns, uint64_t *allowed_ns);
// Opens a new window, as when probes have just been armed.
void budget_restart(Budget *budget);
