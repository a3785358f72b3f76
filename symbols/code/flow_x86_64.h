// Machine code reduced to what decides where a probe may go.
#pragma once

#include "symbols/code/sites.h"

typedef enum {
    FLOW_ON, // to the next instruction
    FLOW_JUMP,
    FLOW_BRANCH, // a jump with a condition
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_TRAP,
} Flow;

// The condition of a branch that depends on more than the flags.
#define ODD_CONDITION (-2)

typedef struct {
    uint64_t address;
    uint64_t target; // of a direct jump or call; for an indirect one, its fixed slot or 0
    Flow flow;
    int8_t condition;       // as in Site
    int8_t target_register; // as in Site
    int32_t pushed;         // the bytes that a push or a trivial step adds to the stack
    bool trivial;           // takes next to no time, and moves the stack pointer only by `pushed`
    bool inert;             // changes no integer register and no memory
    bool atomic;            // has the lock prefix, which a uprobe cannot go on
    bool padding;
    bool emulated, uprobe_safe;
    bool indexed;     // an indirect jump through an array
    bool switches;    // an indirect jump that is surely a switch
    bool stack_check; // compares with a goroutine's stack limit
} Step;

// Appends the Steps of a stretch of code. Fails, adding none, unless all of it decodes.
bool read_steps(Module *module, CodeRange range, GArray *steps, GError **error);
