// All the code that can run between a function's entry and its return, apart from what it calls.
#pragma once

#include "symbols/code/flow_x86_64.h"

typedef struct {
    const FunctionCode *function;
    GArray *steps;       // of Step, piece after piece
    GArray *code;        // of CodeRange
    guint own_steps;     // the first ones; the rest are those of functions that it tail-calls
    GHashTable *targets; // the addresses that direct jumps lead to
} Body;

void body_clear(Body *body);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Body, body_clear)

// Fails unless every piece decodes, and every jump lands on the start of an instruction.
bool body_read(Body *body, const FunctionCode *function, bool follow_tail_calls, GError **error);

static inline const Step *body_step(const Body *body, guint index)
{
    return &g_array_index(body->steps, Step, index);
}

static inline bool step_is_direct_jump(const Step *step)
{
    return step->flow == FLOW_JUMP || step->flow == FLOW_BRANCH;
}

bool body_holds(const Body *body, uint64_t address);
// Finds the instruction that starts at `address`.
bool body_find_step(const Body *body, uint64_t address, guint *index);
bool body_is_target(const Body *body, uint64_t address);
// False if the function is known to have a frame on the stack at this step.
bool body_may_leave_at(const Body *body, const Step *step);
