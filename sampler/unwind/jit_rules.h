// Rules for instructions of JIT code, which may lie in a prologue or an epilogue. They come from
// the live process's code, and are kept only briefly, for it changes. For one thread at a time.
#pragma once

#include "sampler/capture.h"
#include "symbols/unwind/rule.h"

#define JIT_RULE_BITS 12

// It starts zeroed.
typedef struct {
    struct {
        uint64_t pc;
        pid_t pid;
        uint32_t second;
        Rule rule;
    } entries[1 << JIT_RULE_BITS];
} JitRules;

Rule jit_rule_at(JitRules *rules, const Capture *capture, uint64_t pc);
