#include "sampler/perf/registers_x86_64.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>

uint64_t perf_register_mask(void)
{
    uint64_t up_to_pc = (UINT64_C(1) << (PERF_REG_X86_IP + 1)) - 1;
    uint64_t numbered = UINT64_C(0xff) << PERF_REG_X86_R8;
    return up_to_pc | numbered;
}

void perf_read_registers(Cursor *sample, Registers *registers)
{
    static const uint8_t in_sample_order[REGISTER_COUNT] = {
        REGISTER_RAX,    REGISTER_RBX,    REGISTER_RCX,    REGISTER_RDX,    REGISTER_RSI,
        REGISTER_RDI,    REGISTER_FP,     REGISTER_SP,     REGISTER_PC,     REGISTER_R8,
        REGISTER_R8 + 1, REGISTER_R8 + 2, REGISTER_R8 + 3, REGISTER_R8 + 4, REGISTER_R8 + 5,
        REGISTER_R8 + 6, REGISTER_R8 + 7,
    };
    uint64_t abi = cursor_word(sample);
    registers->known = 0;
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers->value[in_sample_order[i]] = cursor_word(sample);
    registers->known = abi == PERF_SAMPLE_REGS_ABI_64 ? ALL_REGISTERS : 1U << REGISTER_PC;
}
