#include "symbols/unwind/rows.h"

#include <dwarf.h>

static int32_t scaled(CfiRows *rows, uint64_t number, int64_t factor)
{
    int32_t offset = 0;
    if (__builtin_mul_overflow((int64_t)number, factor, &offset))
        cursor_fail(&rows->instructions);
    return offset;
}

static uint64_t read_operand(CfiRows *rows, bool is_signed)
{
    Cursor *cursor = &rows->instructions;
    return is_signed ? (uint64_t)cursor_sleb(cursor) : cursor_uleb(cursor);
}

static int32_t read_factored(CfiRows *rows, bool is_signed)
{
    return scaled(rows, read_operand(rows, is_signed), rows->fde->cie->data_alignment);
}

// Registers that no frame is found by, such as the vector ones, all become COLUMN_COUNT.
static uint8_t read_column(CfiRows *rows)
{
    uint64_t column = cursor_uleb(&rows->instructions);
    return (uint8_t)MIN(column, COLUMN_COUNT);
}

static CfiCell read_expression(CfiRows *rows, CellKind kind)
{
    uint64_t size = cursor_uleb(&rows->instructions);
    if (size > UINT16_MAX)
        cursor_fail(&rows->instructions);
    return (CfiCell){.kind = (uint8_t)kind,
                     .expression = cursor_take(&rows->instructions, size).at,
                     .expression_size = (uint16_t)size};
}

static CfiCell read_cell(CfiRows *rows, uint8_t opcode, uint8_t column)
{
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return (CfiCell){.kind = CELL_AT_CFA,
                         .offset = read_factored(rows, opcode == DW_CFA_offset_extended_sf)};
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return (CfiCell){.kind = CELL_IS_CFA,
                         .offset = read_factored(rows, opcode == DW_CFA_val_offset_sf)};
    case DW_CFA_restore_extended:
        return column < COLUMN_COUNT ? rows->initial.columns[column] : (CfiCell){0};
    case DW_CFA_undefined:
        return (CfiCell){.kind = CELL_UNDEFINED};
    case DW_CFA_same_value:
        return (CfiCell){.kind = CELL_UNCHANGED};
    case DW_CFA_register:
        return (CfiCell){.kind = CELL_IS_REGISTER, .column = read_column(rows)};
    case DW_CFA_expression:
        return read_expression(rows, CELL_AT_EXPRESSION);
    case DW_CFA_val_expression:
        return read_expression(rows, CELL_IS_EXPRESSION);
    default:
        cursor_fail(&rows->instructions);
        return (CfiCell){0};
    }
}

static void set_column(CfiRows *rows, uint8_t opcode, uint8_t column)
{
    CfiCell cell = read_cell(rows, opcode, column);
    if (column < COLUMN_COUNT)
        rows->row.columns[column] = cell;
}

static void set_cfa(CfiRows *rows, uint8_t opcode)
{
    CfiCell *cfa = &rows->row.cfa;
    if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf) {
        cfa->kind = CELL_IS_REGISTER;
        cfa->column = read_column(rows);
    }
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        cfa->offset = scaled(rows, read_operand(rows, false), 1);
    else if (opcode != DW_CFA_def_cfa_register)
        cfa->offset = read_factored(rows, true);
}

static void set_cfa_expression(CfiRows *rows)
{
    // Hand-written tables go back to a register and count on the old offset.
    int32_t offset = rows->row.cfa.offset;
    rows->row.cfa = read_expression(rows, CELL_IS_EXPRESSION);
    rows->row.cfa.offset = offset;
}

static void remember(CfiRows *rows)
{
    if (rows->remembered_count < G_N_ELEMENTS(rows->remembered))
        rows->remembered[rows->remembered_count++] = rows->row;
    else
        cursor_fail(&rows->instructions);
}

static void recall(CfiRows *rows)
{
    if (rows->remembered_count > 0)
        rows->row = rows->remembered[--rows->remembered_count];
    else
        cursor_fail(&rows->instructions);
}

// Returns how far the instruction moves on, in units of the code alignment.
static uint64_t run_instruction(CfiRows *rows)
{
    Cursor *cursor = &rows->instructions;
    uint8_t opcode = cursor_byte(cursor), packed_operand = opcode & 0x3f;
    switch (opcode & 0xc0 ? opcode & 0xc0 : opcode) {
    case DW_CFA_advance_loc:
        return packed_operand;
    case DW_CFA_advance_loc1:
        return cursor_unsigned(cursor, 1);
    case DW_CFA_advance_loc2:
        return cursor_unsigned(cursor, 2);
    case DW_CFA_advance_loc4:
        return cursor_unsigned(cursor, 4);
    case DW_CFA_offset:
        set_column(rows, DW_CFA_offset_extended, packed_operand);
        break;
    case DW_CFA_restore:
        set_column(rows, DW_CFA_restore_extended, packed_operand);
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        set_cfa(rows, opcode);
        break;
    case DW_CFA_def_cfa_expression:
        set_cfa_expression(rows);
        break;
    case DW_CFA_remember_state:
        remember(rows);
        break;
    case DW_CFA_restore_state:
        recall(rows);
        break;
    case DW_CFA_GNU_args_size:
        cursor_uleb(cursor);
        break;
    case DW_CFA_nop:
        break;
    default:
        set_column(rows, opcode, read_column(rows));
    }
    return 0;
}

void cfi_rows_begin(CfiRows *rows, const Fde *fde)
{
    rows->row = rows->initial = (CfiRow){.cfa.kind = CELL_UNDEFINED};
    rows->fde = fde;
    rows->remembered_count = 0;
    rows->start = rows->end = fde->start;
    rows->instructions = fde->cie->instructions;
    while (cursor_left(&rows->instructions))
        run_instruction(rows);
    rows->initial = rows->row;
    if (!rows->instructions.failed)
        rows->instructions = fde->instructions;
}

bool cfi_rows_next(CfiRows *rows)
{
    rows->start = rows->end;
    uint64_t left = rows->fde->end - rows->start, advance = 0;
    while (advance == 0 && cursor_left(&rows->instructions))
        advance = run_instruction(rows) * rows->fde->cie->code_alignment;
    rows->end += advance ? MIN(advance, left) : left;
    return left > 0 && !rows->instructions.failed;
}
