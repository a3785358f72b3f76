// Decodes a module's machine code, one instruction after another.
#pragma once

#include "symbols/module.h"

#include <Zydis/Zydis.h>

#define CODE_ERROR (code_error_quark())
GQuark code_error_quark(void);

typedef struct {
    uint64_t address;
    bool valid; // if not, one byte was skipped and the rest is unset
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Decoded;

// Calls `visit` for each instruction of a stretch of code. Fails if it cannot be read or is huge.
bool decode_code(Module *module, uint64_t start, uint64_t size,
                 void (*visit)(void *data, const Decoded *decoded), void *data, GError **error);
// The address that the first operand gives outright: a branch's target, or where it is stored.
bool decoded_address(const Decoded *decoded, uint64_t *address);
// True for a jump or call whose target is in the instruction.
bool decoded_is_direct_branch(const Decoded *decoded);
