#include "sampler/unwind/expression.h"

#include <dwarf.h>

#define MOST_STEPS 1000

typedef struct {
    Cursor whole, code; // any failure fails `code`
    const Registers *registers;
    StackReader *memory;
    uint64_t stack[32];
    size_t depth;
} Machine;

static void push(Machine *machine, uint64_t value)
{
    if (machine->depth < G_N_ELEMENTS(machine->stack))
        machine->stack[machine->depth++] = value;
    else
        cursor_fail(&machine->code);
}

static uint64_t peek(Machine *machine, size_t below_top)
{
    if (below_top < machine->depth)
        return machine->stack[machine->depth - 1 - below_top];
    cursor_fail(&machine->code);
    return 0;
}

static uint64_t pop(Machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static void push_register(Machine *machine, uint64_t number)
{
    uint64_t offset = (uint64_t)cursor_sleb(&machine->code);
    if (number < REGISTER_COUNT && machine->registers->known >> number & 1)
        push(machine, machine->registers->value[number] + offset);
    else
        cursor_fail(&machine->code);
}

static void dereference(Machine *machine, uint8_t size)
{
    uint64_t address = pop(machine), word = 0;
    if (machine->code.failed || size - 1U >= 8 || !stack_read(machine->memory, address, &word))
        cursor_fail(&machine->code);
    else
        push(machine, word & UINT64_MAX >> (64 - 8 * size));
}

static void jump(Machine *machine, bool taken)
{
    int64_t offset = cursor_signed(&machine->code, 2) + (machine->code.at - machine->whole.at);
    if ((uint64_t)offset > cursor_left(&machine->whole))
        cursor_fail(&machine->code);
    else if (taken && !machine->code.failed)
        machine->code.at = machine->whole.at + offset;
}

// Moves the top of the stack down by `distance` places.
static void sink(Machine *machine, size_t distance)
{
    uint64_t top = peek(machine, 0);
    peek(machine, distance);
    if (machine->code.failed)
        return;
    uint64_t *place = &machine->stack[machine->depth - 1 - distance];
    memmove(place + 1, place, distance * sizeof *place);
    *place = top;
}

static uint64_t combine(Machine *machine, uint8_t opcode, uint64_t left, uint64_t right)
{
    switch (opcode) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)left >> MIN(right, 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        cursor_fail(&machine->code);
        return 0;
    }
}

// From DW_OP_const1u to DW_OP_const8s, the size doubles with each unsigned and signed pair.
static uint64_t read_constant(Cursor *code, unsigned variant)
{
    size_t size = (size_t)1 << variant / 2;
    return variant % 2 ? (uint64_t)cursor_signed(code, size) : cursor_unsigned(code, size);
}

static void run_operation(Machine *machine)
{
    Cursor *code = &machine->code;
    uint8_t opcode = cursor_byte(code);
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(machine, opcode - (unsigned)DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_const8s:
        push(machine, read_constant(code, opcode - (unsigned)DW_OP_const1u));
        break;
    case DW_OP_constu:
        push(machine, cursor_uleb(code));
        break;
    case DW_OP_consts:
        push(machine, (uint64_t)cursor_sleb(code));
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(machine, opcode - (unsigned)DW_OP_breg0);
        break;
    case DW_OP_bregx:
        push_register(machine, cursor_uleb(code));
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        dereference(machine, opcode == DW_OP_deref ? 8 : cursor_byte(code));
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(machine, peek(machine, opcode == DW_OP_over));
        break;
    case DW_OP_pick:
        push(machine, peek(machine, cursor_byte(code)));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink(machine, opcode == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_neg:
        push(machine, -pop(machine));
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    case DW_OP_plus_uconst: {
        uint64_t value = pop(machine);
        push(machine, value + cursor_uleb(code));
        break;
    }
    case DW_OP_skip:
    case DW_OP_bra:
        jump(machine, opcode == DW_OP_skip || pop(machine) != 0);
        break;
    case DW_OP_nop:
        break;
    default: {
        uint64_t right = pop(machine), left = pop(machine);
        push(machine, combine(machine, opcode, left, right));
    }
    }
}

bool expression_evaluate(const CfiCell *cell, const Registers *registers, StackReader *memory,
                         const uint64_t *initial, uint64_t *result)
{
    Cursor code = cursor_over(cell->expression, cell->expression_size);
    Machine machine = {.whole = code, .code = code, .registers = registers, .memory = memory};
    if (initial)
        push(&machine, *initial);
    for (size_t steps = 0; cursor_left(&machine.code) && steps < MOST_STEPS; steps++)
        run_operation(&machine);
    *result = pop(&machine);
    return !machine.code.failed && cursor_left(&machine.code) == 0;
}
