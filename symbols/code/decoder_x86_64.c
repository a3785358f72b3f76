#include "symbols/code/decoder_x86_64.h"

enum { MAX_CODE_SIZE = 4 << 20 };

G_DEFINE_QUARK(ptop_code_error, code_error)

bool decode_code(Module *module, uint64_t start, uint64_t size,
                 void (*visit)(void *data, const Decoded *decoded), void *data, GError **error)
{
    if (size > MAX_CODE_SIZE) {
        g_set_error(error, CODE_ERROR, 0, "the function has over %d MB of code",
                    MAX_CODE_SIZE >> 20);
        return false;
    }
    g_autofree uint8_t *code = g_malloc(size);
    if (size == 0 || module_read(module, start, code, size) != size) {
        g_set_error(error, CODE_ERROR, 0, "cannot read the code at 0x%" G_GINT64_MODIFIER "x in %s",
                    start, module_path(module));
        return false;
    }
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    Decoded decoded;
    for (uint64_t at = 0; at < size; at += decoded.valid ? decoded.instruction.length : 1) {
        decoded.address = start + at;
        decoded.valid = ZYAN_SUCCESS(ZydisDecoderDecodeFull(
            &decoder, code + at, size - at, &decoded.instruction, decoded.operands));
        visit(data, &decoded);
    }
    return true;
}

bool decoded_address(const Decoded *decoded, uint64_t *address)
{
    ZyanU64 result = 0;
    bool found = decoded->instruction.operand_count_visible > 0 &&
                 ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded->instruction, &decoded->operands[0],
                                                       decoded->address, &result));
    *address = result;
    return found;
}

bool decoded_is_direct_branch(const Decoded *decoded)
{
    return decoded->instruction.operand_count_visible > 0 &&
           decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
           decoded->operands[0].imm.is_relative;
}
