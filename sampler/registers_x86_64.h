// A thread's registers, numbered as DWARF numbers them.
#pragma once

#include <stdint.h>

enum {
    REGISTER_RAX,
    REGISTER_RDX,
    REGISTER_RCX,
    REGISTER_RBX,
    REGISTER_RSI,
    REGISTER_RDI,
    REGISTER_FP,
    REGISTER_SP,
    REGISTER_R8, // to R15
    REGISTER_PC = 16,
    REGISTER_COUNT,
};

#define ALL_REGISTERS ((1U << REGISTER_COUNT) - 1)

typedef struct {
    uint64_t value[REGISTER_COUNT];
    uint32_t known; // one bit per register
} Registers;
