// A module's functions by address, at 16 bytes each: the names stay in their files.
//
// One thread adds to a table and finishes it. After that any thread may read it.
#pragma once

#include "symbols/elf/elf_file.h"

// In the order in which aliases are preferred.
typedef enum { BINDING_GLOBAL, BINDING_WEAK, BINDING_LOCAL, BINDING_LABEL } Binding;

typedef enum {
    ROLE_FUNCTION,
    ROLE_IFUNC,    // the resolver of one
    ROLE_STAND_IN, // lends a public name to the code that does that function's work
    ROLE_PIECE,
} Role;

enum { MOST_STRING_SOURCES = 4, LARGEST_FUNCTION = (1 << 26) - 1 };

// The unit of a function that is visible in all source files, or whose own is not recorded.
#define NO_UNIT 0

typedef struct {
    uint32_t start; // from the table's base
    uint32_t name;  // in its source of strings
    union {
        uint32_t unit;    // until the table is finished: a hash of a static function's source file
        uint32_t variant; // then, of all but a piece
        uint32_t head;    // of a piece: the start of its function
    };
    uint32_t size : 26; // 0 when unknown
    uint32_t source : 2, binding : 2, role : 2;
} SymbolEntry;

typedef struct {
    PooledFile *file;
    const ElfFile *elf; // that must be intact, or NULL
    uint64_t offset;
} StringSource;

typedef struct {
    uint64_t base;
    GArray *entries; // by start, once finished
    StringSource sources[MOST_STRING_SOURCES];
    unsigned source_count;
    bool has_local_symbols;
    bool lacks_units; // every static function has a made-up unit of its own
} SymbolTable;

void symbol_table_init(SymbolTable *table, uint64_t base);
void symbol_table_clear(SymbolTable *table);
// The entries added from now on have their names here.
void symbol_table_add_source(SymbolTable *table, StringSource source);
// Fills in the entry's start, size and source. Code over 4 GB from the base is left out.
void symbol_table_add(SymbolTable *table, uint64_t address, uint64_t size, SymbolEntry entry);
// Joins pieces to their functions, tells apart functions of one name, and sorts.
void symbol_table_finish(SymbolTable *table);
// Sorts again, after stand-ins were added.
void symbol_table_sort(SymbolTable *table);

bool symbol_table_is_intact(const SymbolTable *table);

// The entries that share a start, which are aliases.
typedef struct {
    const SymbolEntry *first, *end;
    uint64_t start, size;
} Aliases;

// The last aliases at or before `address`; false if there are none.
bool symbol_table_find(const SymbolTable *table, uint64_t address, Aliases *aliases);

// The caller frees it; NULL if it cannot be read.
char *symbol_table_raw_name(const SymbolTable *table, const SymbolEntry *entry);
// Visits every entry with its raw name, reading the strings in order.
void symbol_table_foreach(const SymbolTable *table,
                          void (*visit)(void *data, const SymbolEntry *entry, const char *raw),
                          void *data);

static inline bool entry_is_local(const SymbolEntry *entry)
{
    return entry->binding >= BINDING_LOCAL;
}
