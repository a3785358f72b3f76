#include "sampler/unwind/jit_rules.h"

#include "sampler/unwind/stack_reader.h"
#include "symbols/unwind/inference.h"

static size_t read_code(void *tid, uint64_t address, void *buffer, size_t size)
{
    return read_process(GPOINTER_TO_INT(tid), address, buffer, size);
}

Rule jit_rule_at(JitRules *rules, const Capture *capture, uint64_t pc)
{
    typeof(*rules->entries) *entry =
        &rules->entries[(pc ^ pc >> JIT_RULE_BITS) % G_N_ELEMENTS(rules->entries)];
    uint32_t second = (uint32_t)(capture->time_ns / NS_PER_SECOND);
    if (entry->pc != pc || entry->pid != capture->pid || entry->second != second) {
        CodeSource code = {read_code, GINT_TO_POINTER(capture->tid)};
        *entry = (typeof(*entry)){pc, capture->pid, second, infer_frame_pointer_rule(&code, pc)};
    }
    return entry->rule;
}
