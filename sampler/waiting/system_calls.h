// The system calls that block, by this CPU's numbers.
#pragma once

#include <stdbool.h>

typedef struct {
    const char *marker;
    bool takes_descriptor; // as its first argument
    bool only_sleeps;      // it never waits for a disk
} SystemCall;

// NULL for a call that is not known to block.
const SystemCall *system_call_find(long number);
