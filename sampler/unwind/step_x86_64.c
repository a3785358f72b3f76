#include "sampler/unwind/step.h"

#include "sampler/unwind/expression.h"

#include <ucontext.h>

static bool read_register(const Registers *registers, size_t number, uint64_t *value)
{
    if (number >= REGISTER_COUNT || !(registers->known & REGISTER_BIT(number)))
        return false;
    *value = registers->value[number];
    return true;
}

static bool read_saved(const Registers *registers, size_t number, uint64_t slot,
                       StackReader *memory, uint64_t *value)
{
    if (number == REGISTER_PC)
        return stack_read_return_address(memory, slot, value);
    if (already_restored(registers, slot))
        return read_register(registers, number, value);
    return stack_read(memory, slot, value);
}

static bool restore(const Registers *registers, const CfiCell *cell, size_t number, uint64_t cfa,
                    StackReader *memory, uint64_t *value)
{
    uint64_t slot = cfa + (uint64_t)(int64_t)cell->offset;
    switch (cell->kind) {
    case CELL_UNCHANGED:
        *value = cfa;
        return number == REGISTER_SP || (PRESERVED_COLUMNS & REGISTER_BIT(number) &&
                                         read_register(registers, number, value));
    case CELL_AT_CFA:
        return read_saved(registers, number, slot, memory, value);
    case CELL_IS_CFA:
        *value = slot;
        return true;
    case CELL_IS_REGISTER:
        return read_register(registers, cell->column, value);
    case CELL_AT_EXPRESSION:
        return expression_evaluate(cell, registers, memory, &cfa, &slot) &&
               read_saved(registers, number, slot, memory, value);
    case CELL_IS_EXPRESSION:
        return expression_evaluate(cell, registers, memory, &cfa, value);
    default:
        return false;
    }
}

static bool find_cfa(const Registers *registers, const CfiCell *cell, StackReader *memory,
                     uint64_t *cfa)
{
    if (cell->kind == CELL_IS_EXPRESSION)
        return expression_evaluate(cell, registers, memory, NULL, cfa);
    if (cell->kind != CELL_IS_REGISTER || !read_register(registers, cell->column, cfa))
        return false;
    *cfa += (uint64_t)(int64_t)cell->offset;
    return true;
}

// GCC's epilogue for a realigned stack pops the frame pointer, but leaves the rows that find saved
// registers through it. The CFA has moved to a scratch register by then, and all are restored.
static bool is_stale(const CfiRow *row, const CfiCell *cell, const Registers *registers,
                     uint64_t cfa)
{
    return cell->kind == CELL_AT_EXPRESSION && row->cfa.kind == CELL_IS_REGISTER &&
           registers->value[REGISTER_FP] - registers->value[REGISTER_SP] >=
               cfa - registers->value[REGISTER_SP];
}

bool step_by_row(Registers *registers, const CfiRow *row, StackReader *memory)
{
    uint64_t cfa;
    if (!find_cfa(registers, &row->cfa, memory, &cfa))
        return false;
    static const CfiCell unchanged = {.kind = CELL_UNCHANGED};
    Registers caller = {0};
    for (size_t number = 0; number < REGISTER_COUNT; number++) {
        const CfiCell *cell = &row->columns[number];
        if (PRESERVED_COLUMNS & REGISTER_BIT(number) && is_stale(row, cell, registers, cfa))
            cell = &unchanged;
        if (restore(registers, cell, number, cfa, memory, &caller.value[number]))
            caller.known |= REGISTER_BIT(number);
    }
    if (~caller.known & (REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC)))
        return false;
    *registers = caller;
    return true;
}

bool step_by_signal_context(Registers *registers, StackReader *memory)
{
    static const uint8_t places[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    uint64_t saved = registers->value[REGISTER_SP] + offsetof(ucontext_t, uc_mcontext.gregs);
    Registers interrupted = {.known = ALL_REGISTERS};
    for (size_t number = 0; number < REGISTER_COUNT; number++) {
        if (!read_saved(registers, number, saved + places[number] * sizeof(greg_t), memory,
                        &interrupted.value[number]))
            return false;
    }
    *registers = interrupted;
    return true;
}
