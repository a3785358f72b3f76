// Function names from symbol tables, kallsyms and perf maps.
//
// Any thread may call these functions. The first call on a module loads its table, so the thread
// that drains the rings never does.
#pragma once

#include "symbols/module.h"

typedef enum { SYMBOL_FUNCTION, SYMBOL_PLT, SYMBOL_UNNAMED } SymbolKind;

typedef struct {
    char *name; // demangled, valid UTF-8; "module+0xSTART" when unnamed
    SymbolKind kind;
    // Tells apart different functions of one name in a module; 0 when the name is unique. All
    // pieces of a function (.cold, .isra, .part) share their name and variant.
    uint64_t variant;
    uint64_t start, size; // of the piece that holds the address
} Symbol;

void symbol_clear(Symbol *symbol);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Symbol, symbol_clear)

// Always fills `symbol`; the caller clears it.
void module_symbol_at(Module *module, uint64_t address, Symbol *symbol);

// Reads what a JIT module's perf map has gained. True if unnamed addresses may now have names.
bool module_reload_jit_names(Module *module);
// A JIT reuses addresses. This returns a form of `address` that module_symbol_at() will always
// resolve to the code that is there now, or that the map first puts there.
uint64_t module_pin_jit_address(Module *module, uint64_t address);
