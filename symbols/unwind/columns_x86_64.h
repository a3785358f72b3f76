// The columns of a call-frame table, which are DWARF's register numbers.
#pragma once

enum { COLUMN_FP = 6, COLUMN_SP = 7, COLUMN_RETURN = 16, COLUMN_COUNT };

// Registers that a callee preserves: RBX, RBP and R12 to R15.
#define PRESERVED_COLUMNS 0xf048U
