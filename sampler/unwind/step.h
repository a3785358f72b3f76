// One step from a frame's registers to its caller's. Each leaves them unchanged if it fails.
#pragma once

#include "sampler/unwind/stack_reader.h"
#include "symbols/unwind/rows.h"
#include "symbols/unwind/rule.h"

#define REGISTER_BIT(number) (1U << (number))

// An epilogue's rows still say where a register was saved after it has been popped. That slot lies
// just below the stack pointer, outside the copy.
static inline bool already_restored(const Registers *registers, uint64_t slot)
{
    enum { RED_ZONE = 128 };
    return registers->value[REGISTER_SP] - 1 - slot < RED_ZONE;
}

// The fast step, which follows the stack pointer, the frame pointer and the PC alone.
static inline bool step_by_rule(Registers *registers, Rule rule, uint64_t cfa, StackReader *memory)
{
    uint64_t *value = registers->value;
    uint64_t pc, fp = value[REGISTER_FP], fp_slot = cfa + (uint64_t)(int64_t)rule.fp_offset;
    uint32_t fp_known =
        rule.flags & RULE_LOSES_FP ? 0 : registers->known & REGISTER_BIT(REGISTER_FP);
    if (rule.fp_offset && !already_restored(registers, fp_slot)) {
        if (!stack_read(memory, fp_slot, &fp))
            return false;
        fp_known = REGISTER_BIT(REGISTER_FP);
    }
    if (!stack_read_return_address(memory, cfa - 8, &pc))
        return false;
    value[REGISTER_SP] = cfa;
    value[REGISTER_FP] = fp;
    value[REGISTER_PC] = pc;
    registers->known = fp_known | REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
    return true;
}

// The slow step, which restores every register that it can.
bool step_by_row(Registers *registers, const CfiRow *row, StackReader *memory);
// From a signal handler's return to the code that the signal interrupted.
bool step_by_signal_context(Registers *registers, StackReader *memory);
