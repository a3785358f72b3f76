// Machine code as text. Any thread may call these functions.
#pragma once

#include "symbols/module.h"

typedef struct {
    uint64_t address;
    uint8_t size;
    char *text; // with the names of branch targets; "(bad)" for a byte that does not decode
} Instruction;

// The Instructions of the function piece that holds `address`; the caller owns the array, which
// frees their text. NULL if the module's code cannot be read.
GArray *disassemble_function(Module *module, uint64_t address, GError **error);
