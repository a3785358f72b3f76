#include "symbols/unwind/flow_x86_64.h"

#define LARGEST_OFFSET (1 << 28)

static const Value unknown = {.base = BASE_UNKNOWN};

void flow_reader_init(FlowReader *reader, const CodeSource *source)
{
    reader->source = source;
    reader->address = reader->size = 0;
    ZydisDecoderInit(&reader->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

Flow flow_begin(uint64_t pc)
{
    return (Flow){.pc = pc, .sp.base = BASE_SP, .fp.base = BASE_FP};
}

static bool decode(FlowReader *reader, uint64_t pc, ZydisDecodedInstruction *instruction,
                   ZydisDecodedOperand *operands)
{
    uint64_t offset = pc - reader->address;
    if (offset > reader->size || reader->size - offset < ZYDIS_MAX_INSTRUCTION_LENGTH) {
        reader->size = code_read(reader->source, pc, reader->bytes, sizeof reader->bytes);
        reader->address = pc;
        offset = 0;
    }
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&reader->decoder, reader->bytes + offset,
                                               reader->size - offset, instruction, operands));
}

static Value plus(Value value, int64_t amount)
{
    if (!value_is_address(value) || amount > LARGEST_OFFSET - value.offset ||
        amount < -LARGEST_OFFSET - value.offset)
        return unknown;
    value.offset += (int32_t)amount;
    return value;
}

static Value register_value(const Flow *flow, ZydisRegister name)
{
    return name == ZYDIS_REGISTER_RSP ? flow->sp : name == ZYDIS_REGISTER_RBP ? flow->fp : unknown;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

static Value address_of(const Flow *flow, const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
        return unknown;
    return plus(register_value(flow, operand->mem.base), operand->mem.disp.value);
}

static Value load(const Flow *flow, Value address)
{
    if (same_value(address, flow->fp_slot))
        return flow->fp_in_slot;
    if (!value_is_address(address))
        return unknown;
    address.loaded = true;
    return address;
}

// Only the first store saves the caller's value.
static void store_fp(Flow *flow, Value address)
{
    if (flow->fp_slot.base == BASE_UNKNOWN) {
        flow->fp_slot = address;
        flow->fp_in_slot = flow->fp;
    }
}

// What an instruction leaves in its first operand.
static Value result_of(const Flow *flow, ZydisMnemonic mnemonic,
                       const ZydisDecodedOperand *operands)
{
    Value before = register_value(flow, operands[0].reg.value);
    const ZydisDecodedOperand *source = &operands[1];
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return source->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_value(flow, source->reg.value)
                                                           : load(flow, address_of(flow, source));
    case ZYDIS_MNEMONIC_LEA:
        return address_of(flow, source);
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (source->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return unknown;
        return plus(before,
                    mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s : -source->imm.value.s);
    default:
        return unknown;
    }
}

static void apply_writes(Flow *flow, const ZydisDecodedInstruction *instruction,
                         const ZydisDecodedOperand *operands)
{
    for (size_t i = 0; i < instruction->operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        ZydisRegister whole =
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
        if (whole != ZYDIS_REGISTER_RSP && whole != ZYDIS_REGISTER_RBP)
            continue;
        bool is_result = i == 0 && whole == operand->reg.value;
        Value value = is_result ? result_of(flow, instruction->mnemonic, operands) : unknown;
        *(whole == ZYDIS_REGISTER_RSP ? &flow->sp : &flow->fp) = value;
    }
}

static void pop(Flow *flow, bool into_fp)
{
    if (into_fp)
        flow->fp = load(flow, flow->sp);
    flow->sp = plus(flow->sp, 8);
}

static void apply(Flow *flow, const ZydisDecodedInstruction *instruction,
                  const ZydisDecodedOperand *operands)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        flow->sp = plus(flow->sp, -8);
        flow->pushed_back_from =
            is_register(&operands[0], flow->popped) ? flow->popped_from : unknown;
        if (is_register(&operands[0], ZYDIS_REGISTER_RBP))
            store_fp(flow, flow->sp);
        break;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        if (operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER) {
            flow->popped = operands[0].reg.value;
            flow->popped_from = flow->sp;
        }
        pop(flow, is_register(&operands[0], ZYDIS_REGISTER_RBP));
        if (instruction->operand_count_visible && is_register(&operands[0], ZYDIS_REGISTER_RSP))
            flow->sp = unknown;
        break;
    case ZYDIS_MNEMONIC_LEAVE:
        flow->sp = flow->fp;
        pop(flow, true);
        break;
    default:
        if (instruction->mnemonic == ZYDIS_MNEMONIC_MOV &&
            is_register(&operands[1], ZYDIS_REGISTER_RBP))
            store_fp(flow, address_of(flow, &operands[0]));
        apply_writes(flow, instruction, operands);
    }
}

// The first entry of a procedure linkage table pushes a slot before it jumps through the next, and
// the entry that led there pushed one word too.
static FlowStep jump_through_slot(const FlowReader *reader, Flow *flow, uint64_t jump)
{
    uint8_t before[2] = {0};
    code_read(reader->source, jump - 6, before, sizeof before);
    if (before[0] == 0xff && before[1] == 0x35)
        flow->sp = plus(flow->sp, 16);
    return FLOW_LEAVES;
}

FlowStep flow_step(FlowReader *reader, Flow *flow, uint64_t *target)
{
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint64_t pc = flow->pc;
    if (!decode(reader, pc, &instruction, operands))
        return FLOW_TRAPS;
    flow->pc += instruction.length;
    bool direct = instruction.raw.imm[0].is_relative;
    *target = flow->pc + instruction.raw.imm[0].value.u;

    if (instruction.mnemonic == ZYDIS_MNEMONIC_HLT || instruction.mnemonic == ZYDIS_MNEMONIC_UD2 ||
        instruction.mnemonic == ZYDIS_MNEMONIC_INT3)
        return FLOW_TRAPS;
    switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_RET:
        if (flow->sp.base == BASE_UNKNOWN)
            flow->sp = flow->pushed_back_from;
        return FLOW_LEAVES;
    case ZYDIS_CATEGORY_CALL:
        flow->sp_at_call = flow->sp;
        return FLOW_CALL;
    case ZYDIS_CATEGORY_COND_BR:
        return direct ? FLOW_BRANCH : FLOW_NEXT;
    case ZYDIS_CATEGORY_UNCOND_BR:
        if (direct) {
            flow->pc = *target;
            return FLOW_NEXT;
        }
        if (operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operands[0].mem.base == ZYDIS_REGISTER_RIP)
            return jump_through_slot(reader, flow, pc);
        return FLOW_LOST;
    default:
        apply(flow, &instruction, operands);
        return FLOW_NEXT;
    }
}
