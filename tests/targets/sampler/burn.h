// What the targets share: burning a known amount of CPU time in the calling function itself.
#pragma once

#include <stdio.h>
#include <time.h>

#define OWN_FRAME __attribute__((noinline, used))
// After a call, this keeps it from becoming a jump.
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static inline long clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// A macro, so that no inlined function takes the time.
#define SPIN(rounds)                                                                               \
    for (long spun = 0; spun < (rounds); spun++)                                                   \
    __asm__ volatile("" : "+r"(spun))

// It asks for its CPU time seldom, for that is a system call, and those draw ptrace's samples.
#define BURN_US(microseconds)                                                                      \
    for (long left = (microseconds), until = clock_us(CLOCK_THREAD_CPUTIME_ID) + left; left > 0;   \
         left = until - clock_us(CLOCK_THREAD_CPUTIME_ID))                                         \
        for (long soonest = clock_us(CLOCK_MONOTONIC) + left;                                      \
             clock_us(CLOCK_MONOTONIC) < soonest;)                                                 \
    SPIN(50000)

static inline void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}
