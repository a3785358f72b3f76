// What an engine takes from a thread, before it is unwound.
#pragma once

#include "model/types.h"
#include "sampler/registers_x86_64.h"

#include <sys/types.h>
#include <time.h>

typedef struct {
    pid_t pid, tid;
    uint64_t time_ns; // on monotonic_ns()'s clock
    Registers registers;
    // A copy of the stack from the stack pointer up.
    const uint8_t *stack;
    size_t stack_size;
    // The PC, then the return addresses that the kernel found by frame pointers; may be empty.
    const uint64_t *frame_chain;
    size_t frame_chain_size;
    // The thread is stopped or blocked, so memory past the copy can be read with no doubt.
    bool at_rest;
} Capture;

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}
