// The system calls that block, by this CPU's numbers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *marker;
    bool takes_descriptor; // as its first argument
    bool only_sleeps;      // it never waits for a disk
} SystemCall;

// NULL for a call that is not known to block.
const SystemCall *system_call_find(long number);
// A call that a stop interrupted goes on as restart_syscall. This tells which it was from the code
// just before the thread's program counter, or else gives restart_syscall's own number.
long system_call_restarted(const uint8_t *code, size_t size);
