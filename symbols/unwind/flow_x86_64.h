// Follows machine code to learn what it does to the stack and frame pointers.
#pragma once

#include "symbols/unwind/inference.h"

#include <Zydis/Zydis.h>

typedef enum {
    BASE_UNKNOWN,
    BASE_SP, // the register's value where the flow began
    BASE_FP,
} Base;

// A base plus an offset, or with `loaded`, the word stored there.
typedef struct {
    int32_t offset;
    uint8_t base;
    bool loaded;
} Value;

typedef struct {
    uint64_t pc;
    Value sp, fp;
    Value fp_slot, fp_in_slot; // where the frame pointer was last stored, and what it was
    Value sp_at_call;          // at the last call that was passed over
    // A callee that drops its arguments pops the return address, and pushes it back after.
    ZydisRegister popped;
    Value popped_from, pushed_back_from;
} Flow;

typedef enum {
    FLOW_NEXT,
    FLOW_BRANCH, // goes on, or to the target
    FLOW_CALL,
    FLOW_LEAVES, // returns, or jumps through a fixed slot to another function
    FLOW_LOST,   // jumps to a computed address
    FLOW_TRAPS,
} FlowStep;

typedef struct {
    const CodeSource *source;
    ZydisDecoder decoder;
    uint64_t address;
    size_t size;
    uint8_t bytes[256];
} FlowReader;

void flow_reader_init(FlowReader *reader, const CodeSource *source);
Flow flow_begin(uint64_t pc);
// Applies one instruction. A direct jump is followed, and a call is passed over.
FlowStep flow_step(FlowReader *reader, Flow *flow, uint64_t *target);

static inline bool value_is_address(Value value)
{
    return value.base != BASE_UNKNOWN && !value.loaded;
}

static inline bool same_value(Value a, Value b)
{
    return a.base != BASE_UNKNOWN && a.base == b.base && a.loaded == b.loaded &&
           a.offset == b.offset;
}
