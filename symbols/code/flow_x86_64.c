#include "symbols/code/flow_x86_64.h"

#include "symbols/code/decoder_x86_64.h"

#include <inttypes.h>

enum { GO_STACK_GUARD = 0x10 };

typedef struct {
    GArray *steps;
    bool failed;
    uint64_t failed_at;
    ZydisMnemonic previous;
} Reading;

static int8_t dwarf_register(ZydisRegister reg)
{
    static const int8_t low[] = {0, 2, 1, 3, 7, 6, 4, 5};
    int8_t id = ZydisRegisterGetId(reg);
    if (id < (int8_t)G_N_ELEMENTS(low))
        return low[id];
    return id;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value) == reg;
}

static Flow flow_of(const Decoded *decoded)
{
    bool direct = decoded_is_direct_branch(decoded);
    switch (decoded->instruction.meta.category) {
    case ZYDIS_CATEGORY_UNCOND_BR:
        if (decoded->instruction.mnemonic != ZYDIS_MNEMONIC_JMP)
            return FLOW_ON;
        return direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
    case ZYDIS_CATEGORY_COND_BR:
        return direct ? FLOW_BRANCH : FLOW_ON;
    case ZYDIS_CATEGORY_CALL:
        return direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    default:
        return decoded->instruction.mnemonic == ZYDIS_MNEMONIC_UD2 ||
                       decoded->instruction.mnemonic == ZYDIS_MNEMONIC_INT3
                   ? FLOW_TRAP
                   : FLOW_ON;
    }
}

static int8_t condition_of(const ZydisDecodedInstruction *branch)
{
    int family = branch->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70;
    if ((branch->opcode & 0xf0) != family)
        return ODD_CONDITION;
    return (int8_t)(branch->opcode & 0xf);
}

bool site_condition_holds(const Site *site, uint64_t flags)
{
    if (site->condition == NO_CONDITION)
        return true;
    bool carry = flags & 0x1, parity = flags & 0x4, zero = flags & 0x40, sign = flags & 0x80;
    bool overflow = flags & 0x800, less = sign != overflow;
    const bool tests[] = {overflow, carry, zero, carry || zero, sign, parity, less, less || zero};
    return tests[site->condition / 2] != site->condition % 2;
}

// The kernel refuses some prefixes, takes some VEX and EVEX opcodes for jumps, turns long no-ops
// into calls that overwrite the red zone, and single-steps the rest in another place.
static bool is_uprobe_safe(const ZydisDecodedInstruction *instruction)
{
    for (int i = 0; i < instruction->raw.prefix_count; i++)
        if (strchr("\x26\x2e\x36\x3e\xf0", instruction->raw.prefixes[i].value))
            return false;
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
    case ZYDIS_CATEGORY_STRINGOP:
        return false;
    case ZYDIS_CATEGORY_WIDENOP:
        return instruction->length % 5 != 0;
    default:
        return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
               instruction->opcode_map <= ZYDIS_OPCODE_MAP_0F &&
               !(instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) &&
               instruction->mnemonic != ZYDIS_MNEMONIC_PUSHFQ &&
               instruction->mnemonic != ZYDIS_MNEMONIC_POPFQ &&
               instruction->mnemonic != ZYDIS_MNEMONIC_XBEGIN &&
               instruction->mnemonic != ZYDIS_MNEMONIC_UD2;
    }
}

static bool is_inert(const Decoded *decoded)
{
    for (int i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            return false;
        ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
        if ((class >= ZYDIS_REGCLASS_GPR8 && class <= ZYDIS_REGCLASS_GPR64) ||
            class == ZYDIS_REGCLASS_IP)
            return false;
    }
    return decoded->instruction.meta.category != ZYDIS_CATEGORY_INTERRUPT;
}

// Memory elsewhere may miss the cache or fault, which is time that a leg must see.
static bool touches_only_near_memory(const Decoded *decoded)
{
    for (int i = 0; i < decoded->instruction.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && operand->mem.base != ZYDIS_REGISTER_RSP &&
            operand->mem.base != ZYDIS_REGISTER_RIP && operand->mem.segment != ZYDIS_REGISTER_FS)
            return false;
    }
    return true;
}

static bool is_trivial(const Decoded *decoded, int32_t *pushed)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    if (instruction->operand_count_visible && is_register(decoded->operands, ZYDIS_REGISTER_RSP)) {
        bool reserves = instruction->mnemonic == ZYDIS_MNEMONIC_SUB &&
                        decoded->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        *pushed = reserves ? (int32_t)decoded->operands[1].imm.value.s : 0;
        return reserves;
    }
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_NOP:
        return true;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_PXOR:
        return !(instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK) &&
               touches_only_near_memory(decoded);
    default:
        return false;
    }
}

static void describe_indirect(const Reading *reading, const Decoded *decoded, Step *step)
{
    const ZydisDecodedOperand *operand = decoded->operands;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        step->target_register = dwarf_register(operand->reg.value);
    else if (operand->mem.index != ZYDIS_REGISTER_NONE)
        step->indexed = true;
    else if (!decoded_address(decoded, &step->target))
        step->target = 0;
    // Position-independent code adds a table's entry to the table's address.
    step->switches =
        (decoded->instruction.attributes & ZYDIS_ATTRIB_HAS_NOTRACK) ||
        (step->target_register != NO_REGISTER && reading->previous == ZYDIS_MNEMONIC_ADD &&
         g_array_index(reading->steps, Step, reading->steps->len - 1).trivial);
}

static void read_step(void *data, const Decoded *decoded)
{
    Reading *reading = data;
    if (!decoded->valid) {
        reading->failed_at = reading->failed ? reading->failed_at : decoded->address;
        reading->failed = true;
        return;
    }
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const ZydisDecodedOperand *operands = decoded->operands;
    Step step = {.address = decoded->address,
                 .flow = flow_of(decoded),
                 .condition = NO_CONDITION,
                 .target_register = NO_REGISTER,
                 .inert = is_inert(decoded),
                 .atomic = (instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0,
                 .uprobe_safe = is_uprobe_safe(instruction)};
    step.trivial = is_trivial(decoded, &step.pushed);
    step.padding =
        instruction->mnemonic == ZYDIS_MNEMONIC_NOP || instruction->mnemonic == ZYDIS_MNEMONIC_INT3;
    step.stack_check = instruction->mnemonic == ZYDIS_MNEMONIC_CMP &&
                       operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY &&
                       operands[1].mem.base == ZYDIS_REGISTER_R14 &&
                       operands[1].mem.disp.value == GO_STACK_GUARD;
    if (step.flow == FLOW_BRANCH)
        step.condition = condition_of(instruction);
    if (decoded_is_direct_branch(decoded))
        step.emulated = decoded_address(decoded, &step.target) && step.condition != ODD_CONDITION;
    else if (step.flow == FLOW_INDIRECT_JUMP || step.flow == FLOW_INDIRECT_CALL)
        describe_indirect(reading, decoded, &step);
    else if (instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && instruction->length <= 2)
        step.emulated = (instruction->opcode & 0xf8) == 0x50 || step.padding; // a push
    step.emulated &= step.uprobe_safe;
    reading->previous = instruction->mnemonic;
    g_array_append_val(reading->steps, step);
}

bool read_steps(Module *module, CodeRange range, GArray *steps, GError **error)
{
    guint before = steps->len;
    Reading reading = {.steps = steps};
    if (!decode_code(module, range.start, range.size, read_step, &reading, error))
        return false;
    if (reading.failed) {
        g_array_set_size(steps, before);
        g_set_error(error, CODE_ERROR, 0, "the code at 0x%" PRIx64 " does not decode",
                    reading.failed_at);
    }
    return !reading.failed;
}
