// Code that only leads to other code: PLT stubs, ifunc resolvers and thunks. Any thread may call
// these functions.
#pragma once

#include "symbols/elf/elf_file.h"

typedef struct {
    uint64_t start, size;
    char *target;      // the raw name that it calls, which the caller frees; or NULL
    uint64_t resolver; // if it calls an ifunc of its own module instead, that one's address
} PltStub;

bool plt_holds(const ElfFile *elf, uint64_t address);
// `address` must be in a PLT. The part that calls the loader has no target.
PltStub read_plt_stub(const ElfFile *elf, uint64_t address);
// Appends, as uint64_t, the addresses of the implementations that a resolver chooses from.
void find_ifunc_choices(const ElfFile *elf, uint64_t start, uint64_t size, GArray *choices);
// Where a function jumps to, if it does nothing else; otherwise 0.
uint64_t find_thunk_target(const ElfFile *elf, uint64_t start);
