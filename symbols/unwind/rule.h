// How to get from a frame to its caller, in the few forms that nearly all code needs.
#pragma once

#include <stdint.h>

typedef enum {
    RULE_NONE,
    // The CFA is a register plus cfa_offset, and the return address lies just below it.
    RULE_FROM_SP,
    RULE_FROM_FP,
    RULE_FULL_ROW,      // only the whole row of call-frame information can say
    RULE_SIGNAL_RETURN, // the kernel's signal context lies at the stack pointer
    RULE_GO_SWITCH,     // a frame pointer that may lead to another stack
    RULE_ROOT,
} RuleKind;

enum {
    RULE_INFERRED = 1 << 0, // from the code or by convention, so the result needs checking
    RULE_LOSES_FP = 1 << 1,
    RULE_PREEMPTS = 1 << 2,   // its caller made no call, and goes on at the very address
    RULE_TRAMPOLINE = 1 << 3, // it made no call: its first instruction is the return address
    RULE_GO = 1 << 4,
    RULE_HIDES_CALLER = 1 << 5, // the frame pointer is still its caller's, so leads past that
};

typedef struct {
    int32_t cfa_offset;
    int16_t fp_offset; // the caller's frame pointer is at CFA + this; 0 if still in its register
    uint8_t kind, flags;
} Rule;

// The conventional frame: the frame pointer points at its own saved value, below the return
// address.
static inline Rule frame_pointer_rule(RuleKind kind, uint8_t flags)
{
    return (Rule){.kind = (uint8_t)kind, .flags = flags, .cfa_offset = 16, .fp_offset = -16};
}
