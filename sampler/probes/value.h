// The integer that a node histograms, and how it is had at a hit.
#pragma once

#include "sampler/registers_x86_64.h"
#include "symbols/code/sites.h"
#include "symbols/lookup.h"

// What a probe saw of its thread.
typedef struct {
    Registers registers;
    uint64_t flags;
    uint64_t return_address; // at a function's entry
    // With a uprobe, the kernel reads a value in memory, and the pointer that leads to it. With a
    // breakpoint there is only a copy of the stack, from the stack pointer up.
    bool fetched;
    uint64_t value, pointer;
    const uint8_t *stack;
    size_t stack_size;
} Sight;

#define RETURN_VALUE "return"

// Where an expression is evaluated.
typedef struct {
    LineResolver *resolver;
    Module *module;
    uint64_t address; // as debug information knows the place
    const Site *site; // the same, or later with no register changed
    bool on_goroutine;
} Scope;

// Finds "arg1", "return", a register or a variable. Its base is a register or a constant.
bool value_find(const Scope *scope, const char *expression, Variable *value, GError **error);
// Whether it is "arg1" or the like.
bool value_is_argument(const char *expression);
// The kernel's fetch argument for the value's first `loads` loads. The caller frees it.
char *value_fetch_text(const Variable *value, unsigned loads);
// How much of the stack a breakpoint must copy for it; false if it does not lie there.
bool value_stack_size(const Variable *value, uint32_t *size);
// False if it could not be read.
bool value_read(const Variable *value, const Sight *sight, int64_t *result);
