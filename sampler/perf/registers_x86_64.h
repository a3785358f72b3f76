// The user-mode registers in a perf sample.
#pragma once

#include "sampler/registers_x86_64.h"
#include "symbols/unwind/cursor.h"

// For perf_event_attr.sample_regs_user: every general register, so REGISTER_COUNT of them.
uint64_t perf_register_mask(void);
// Reads a sample's PERF_SAMPLE_REGS_USER field. Of a 32-bit thread only the program counter is
// known.
void perf_read_registers(Cursor *sample, Registers *registers);
