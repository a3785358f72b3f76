// Working out from names which entries of a symbol table are one function.
#pragma once

#include "symbols/elf/names/symbol_table.h"

// Turns each entry's unit into its variant or, if it is a piece, the start of its function.
void join_pieces(SymbolTable *table);
