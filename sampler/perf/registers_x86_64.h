// The user-mode registers in a perf sample.
#pragma once

#include "sampler/registers_x86_64.h"

#include <stddef.h>

// For perf_event_attr.sample_regs_user: every general register, so REGISTER_COUNT of them.
uint64_t perf_register_mask(void);
// Reads a sample's PERF_SAMPLE_REGS_USER field, and returns what follows it. Of a 32-bit thread
// only the program counter is known.
const uint64_t *perf_read_registers(const uint64_t *field, Registers *registers);
