#include "symbols/disassembly.h"

#include "symbols/code/decoder_x86_64.h"
#include "symbols/names.h"

#include <inttypes.h>

typedef struct {
    Module *module;
    const Symbol *function;
    ZydisFormatter formatter;
    GArray *instructions;
} Listing;

static void init_formatter(ZydisFormatter *formatter)
{
    ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    const ZydisFormatterProperty paddings[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                               ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                               ZYDIS_FORMATTER_PROP_IMM_PADDING};
    for (size_t i = 0; i < G_N_ELEMENTS(paddings); i++)
        ZydisFormatterSetProperty(formatter, paddings[i], ZYDIS_PADDING_DISABLED);
}

static void append_target(const Listing *listing, uint64_t target, GString *text)
{
    if (target - listing->function->start < listing->function->size) {
        g_string_append_printf(text, " <+0x%" PRIx64 ">", target - listing->function->start);
        return;
    }
    g_auto(Symbol) symbol = {0};
    module_symbol_at(listing->module, target, &symbol);
    g_string_append_printf(text, " <%s", symbol.name);
    if (target != symbol.start)
        g_string_append_printf(text, "+0x%" PRIx64, target - symbol.start);
    g_string_append_c(text, '>');
}

static void list_instruction(void *data, const Decoded *decoded)
{
    Listing *listing = data;
    char plain[256] = "(bad)";
    if (decoded->valid)
        ZydisFormatterFormatInstruction(&listing->formatter, &decoded->instruction,
                                        decoded->operands,
                                        decoded->instruction.operand_count_visible, plain,
                                        sizeof plain, decoded->address, NULL);
    GString *text = g_string_new(plain);
    uint64_t target;
    if (decoded->valid && decoded_is_direct_branch(decoded) && decoded_address(decoded, &target))
        append_target(listing, target, text);
    Instruction instruction = {.address = decoded->address,
                               .size = decoded->valid ? decoded->instruction.length : 1,
                               .text = g_string_free(text, false)};
    g_array_append_val(listing->instructions, instruction);
}

static void clear_instruction(void *instruction)
{
    g_free(((Instruction *)instruction)->text);
}

GArray *disassemble_function(Module *module, uint64_t address, GError **error)
{
    g_auto(Symbol) function = {0};
    module_symbol_at(module, address, &function);
    g_autoptr(GArray) instructions = g_array_new(false, false, sizeof(Instruction));
    g_array_set_clear_func(instructions, clear_instruction);
    Listing listing = {.module = module, .function = &function, .instructions = instructions};
    init_formatter(&listing.formatter);
    if (!decode_code(module, function.start, function.size, list_instruction, &listing, error))
        return NULL;
    return g_steal_pointer(&instructions);
}
