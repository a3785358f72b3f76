// Unwind rules from machine code, for where no table gives one. Any thread may call these. They
// are slow, so keep what they return.
#pragma once

#include "symbols/unwind/rule.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t (*read)(void *data, uint64_t address, void *buffer, size_t size); // gives the count
    void *data;
} CodeSource;

static inline size_t code_read(const CodeSource *code, uint64_t address, void *buffer, size_t size)
{
    return code->read(code->data, address, buffer, size);
}

// The rule for a frame that will go on at `pc`, found by following the code until it returns.
// `entry` is where the program starts, or 0.
Rule infer_rule(const CodeSource *code, uint64_t pc, bool is_return_address, uint64_t entry);
// For code that keeps frame pointers: what holds at `pc`, which may lie in a prologue or epilogue.
Rule infer_frame_pointer_rule(const CodeSource *code, uint64_t pc);
// For a return address that no call pushed: a signal handler's, or a context's. Else RULE_NONE.
Rule infer_trampoline_rule(const CodeSource *code, uint64_t pc);
// How far the frame pointer lies above the stack pointer at `pc`, in the function at `start`.
bool infer_frame_size(const CodeSource *code, uint64_t start, uint64_t pc, int32_t *size);
bool follows_call(const CodeSource *code, uint64_t address);
