#include "symbols/elf/dwarf/reader/line_program.h"

#include <dwarf.h>

typedef struct {
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    Cursor operand_counts; // of the standard opcodes, from 1
    LineRow initial, row;
    GArray *rows;
} Machine;

static Cursor read_header(Cursor section, Machine *machine)
{
    uint64_t length = cursor_unsigned(&section, 4);
    size_t offset_size = length == UINT32_MAX ? 8 : 4;
    Cursor table = cursor_take(&section, offset_size == 8 ? cursor_unsigned(&section, 8) : length);
    uint64_t version = cursor_unsigned(&table, 2);
    cursor_take(&table, version >= 5 ? 2 : 0); // the sizes of an address and a segment
    Cursor header = cursor_take(&table, cursor_unsigned(&table, offset_size));
    machine->instruction_size = cursor_byte(&header);
    cursor_take(&header, version >= 4 ? 1 : 0); // the operations in an instruction
    machine->initial = (LineRow){.line = 1, .file = 1, .is_statement = cursor_byte(&header) != 0};
    machine->line_base = (int8_t)cursor_signed(&header, 1);
    machine->line_range = cursor_byte(&header);
    machine->opcode_base = cursor_byte(&header);
    machine->operand_counts = header;
    if (header.failed || version < 2 || version > 5 || machine->line_range == 0)
        cursor_fail(&table);
    return table;
}

static void emit_row(Machine *machine)
{
    g_array_append_val(machine->rows, machine->row);
    machine->row.ends_prologue = false;
}

static void advance(Machine *machine, uint64_t instructions)
{
    machine->row.address += instructions * machine->instruction_size;
}

static void run_extended(Machine *machine, Cursor instruction)
{
    uint8_t opcode = cursor_byte(&instruction);
    if (opcode == DW_LNE_set_address) {
        machine->row.address = cursor_unsigned(&instruction, sizeof(uint64_t));
    } else if (opcode == DW_LNE_end_sequence) {
        machine->row.ends_sequence = true;
        emit_row(machine);
        machine->row = machine->initial;
    }
}

static void run_standard(Machine *machine, uint8_t opcode, Cursor *program)
{
    Cursor counts = machine->operand_counts;
    switch (opcode) {
    case DW_LNS_copy:
        emit_row(machine);
        break;
    case DW_LNS_advance_pc:
        advance(machine, cursor_uleb(program));
        break;
    case DW_LNS_advance_line:
        machine->row.line += (uint32_t)cursor_sleb(program);
        break;
    case DW_LNS_set_file:
        machine->row.file = cursor_uleb(program) % (1U << 19);
        break;
    case DW_LNS_set_column:
        machine->row.column = cursor_uleb(program) % (1U << 10);
        break;
    case DW_LNS_negate_stmt:
        machine->row.is_statement = !machine->row.is_statement;
        break;
    case DW_LNS_const_add_pc:
        advance(machine, (255U - machine->opcode_base) / machine->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->row.address += cursor_unsigned(program, 2);
        break;
    case DW_LNS_set_prologue_end:
        machine->row.ends_prologue = true;
        break;
    default:
        cursor_take(&counts, opcode - 1U);
        for (unsigned left = cursor_byte(&counts); left > 0; left--)
            cursor_uleb(program);
    }
}

bool run_line_program(Cursor section, GArray *rows)
{
    Machine machine = {.rows = rows};
    Cursor program = read_header(section, &machine);
    machine.row = machine.initial;
    while (cursor_left(&program) > 0) {
        uint8_t opcode = cursor_byte(&program);
        if (opcode == 0) {
            run_extended(&machine, cursor_take(&program, cursor_uleb(&program)));
        } else if (opcode < machine.opcode_base) {
            run_standard(&machine, opcode, &program);
        } else {
            unsigned step = (unsigned)opcode - machine.opcode_base;
            advance(&machine, step / machine.line_range);
            machine.row.line += (uint32_t)machine.line_base + step % machine.line_range;
            emit_row(&machine);
        }
    }
    return !program.failed;
}
