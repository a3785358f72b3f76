// Finds the FDE for an address. Any thread may search an index.
#pragma once

#include "symbols/unwind/entries.h"

typedef struct FdeIndex FdeIndex;

// The sorted table in .eh_frame_hdr, in the module's own addresses.
typedef struct {
    uint64_t base, address, size;
} SearchTable;

// Each gives NULL if the module has no such section. The caller owns the result.
FdeIndex *fde_index_of_eh_frame(Module *module);
FdeIndex *fde_index_of_debug_frame(Module *module);
void fde_index_free(FdeIndex *index);

// False if the module has no sound table of its own.
bool fde_index_search_table(const FdeIndex *index, SearchTable *table);
// The last FDE that starts at or before `address`, which may also end before it. Reads no file.
bool fde_index_search(const FdeIndex *index, uint64_t address, uint64_t *start, uint64_t *offset);
// Reads the FDE that covers `address`.
bool fde_index_read(const FdeIndex *index, uint64_t address, Fde *fde);
