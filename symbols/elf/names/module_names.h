// A module's symbol table, gathered from all its sources. Any thread may call these functions.
#pragma once

#include "symbols/elf/module_private.h"
#include "symbols/elf/names/symbol_table.h"

// Loads it on first use. NULL if the module has none, or its files have changed since.
const SymbolTable *module_symbol_table(Module *module);
// The aliases of the function piece that holds `address`, with the size filled in if anything
// tells it.
bool module_find_aliases(Module *module, const SymbolTable *table, uint64_t address,
                         Aliases *aliases);
// The aliases of the function that these are a piece of; if they are none, the same.
Aliases aliases_of_head(const SymbolTable *table, const Aliases *aliases);
// The readable form of the most public name, which the caller frees; NULL if none can be read.
char *aliases_best_name(const SymbolTable *table, const Aliases *aliases, uint64_t *variant);
