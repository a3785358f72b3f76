// Runs an FDE's instructions to get its rows: for a range of addresses, how to find the canonical
// frame address (CFA) and the caller's registers.
#pragma once

#include "symbols/unwind/columns_x86_64.h"
#include "symbols/unwind/entries.h"

typedef enum {
    CELL_UNCHANGED,
    CELL_UNDEFINED,
    CELL_AT_CFA,        // saved at CFA + offset
    CELL_IS_CFA,        // equal to CFA + offset
    CELL_IS_REGISTER,   // equal to another register + offset
    CELL_AT_EXPRESSION, // saved at the address that an expression gives
    CELL_IS_EXPRESSION,
} CellKind;

typedef struct {
    const uint8_t *expression; // in the FDE's or the CIE's bytes
    int32_t offset;
    uint16_t expression_size;
    uint8_t kind, column;
} CfiCell;

typedef struct {
    CfiCell cfa, columns[COLUMN_COUNT];
} CfiRow;

typedef struct {
    CfiRow row;
    uint64_t start, end; // the addresses that `row` is for

    const Fde *fde;
    Cursor instructions;
    CfiRow initial, remembered[8];
    size_t remembered_count;
} CfiRows;

// `fde` must outlive `rows`.
void cfi_rows_begin(CfiRows *rows, const Fde *fde);
// Moves to the next row. False after the last one, and at an unsound instruction.
bool cfi_rows_next(CfiRows *rows);
