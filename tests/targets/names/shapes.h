#pragma once

#define KEPT __attribute__((noinline))

extern volatile unsigned long sink;

static inline __attribute__((always_inline)) void inlined_leaf(unsigned long count)
{
    for (unsigned long i = 0; i < count; i++)
        sink += i; // line: leaf
}

void call_other_twin(unsigned long count);
