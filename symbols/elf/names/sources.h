// The places that function names come from. Each adds at most one source of strings to a table.
#pragma once

#include "symbols/elf/names/symbol_table.h"

// Where an array of ELF symbols and its strings lie in a file.
typedef struct {
    uint64_t symbols, count;
    uint64_t strings, strings_size;
} SymbolArray;

// .symtab; false if `elf`, which may be NULL, has none.
bool find_static_symbols(const ElfFile *elf, SymbolArray *array);
// .dynsym, also in a file without section headers.
bool find_dynamic_symbols(const ElfFile *elf, SymbolArray *array);
// Adds the symbols of `elf` that lie in the code of `module`. False if the array is corrupt.
bool add_elf_symbols(SymbolTable *table, const ElfFile *module, const ElfFile *elf,
                     const SymbolArray *array);
// The value of a tag in the dynamic section, or 0.
uint64_t dynamic_value(const ElfFile *elf, int64_t tag);

// The base for a table of kernel symbols: the kernel and its modules lie in the top 2 GB.
#define KERNEL_BASE UINT64_C(0xffffffff80000000)
// Returns the file in memory that holds the names, which the caller owns.
PooledFile *add_kernel_symbols(SymbolTable *table, FilePool *pool, GError **error);
