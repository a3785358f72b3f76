// Symbols that were looked up lately. Most new addresses lie in a function that has been named
// before, and this spares them the reads and the demangling. Any thread may call these functions.
#pragma once

#include "symbols/names.h"

typedef struct SymbolCache SymbolCache;

SymbolCache *symbol_cache_new(void);
void symbol_cache_free(SymbolCache *cache);
// Both copy the symbol.
bool symbol_cache_find(SymbolCache *cache, uint64_t address, Symbol *symbol);
void symbol_cache_add(SymbolCache *cache, const Symbol *symbol);
