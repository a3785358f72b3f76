// Which module lies at each address of one process. One thread at a time may use a space.
#pragma once

#include "symbols/module.h"

typedef struct AddressSpace AddressSpace;

// A mapping, and what lies there.
typedef struct {
    Mapping mapping;
    Module *module;
    uint64_t bias; // a run-time address, less this, is the module's own
    uint32_t id;   // the module's
    bool jit;
} Region;

// An empty space; `modules` must outlive it.
AddressSpace *address_space_new(ModuleSet *modules, pid_t pid);
// What the child `pid` has just after `parent` forks.
AddressSpace *address_space_fork(const AddressSpace *parent, pid_t pid);
void address_space_free(AddressSpace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressSpace, address_space_free)

// Replaces all mappings with the process's present ones, also if its main thread has exited.
bool address_space_read_maps(AddressSpace *space, GError **error);
// The same, and says whether they differ from before.
bool address_space_update(AddressSpace *space, bool *changed, GError **error);
// Adds an executable mapping in place of whatever it overlaps. Anonymous ones are JIT code.
void address_space_map(AddressSpace *space, const Mapping *mapping);
// The module at a run-time address, and that address in the module's own terms; NULL if unmapped.
Module *address_space_resolve(AddressSpace *space, uint64_t address, uint64_t *module_address);
// The region that holds a run-time address, or NULL. It lasts until the space next changes.
const Region *address_space_find(const AddressSpace *space, uint64_t address);

// Calls `visit` for each mapping, in address order.
void address_space_foreach(AddressSpace *space,
                           void (*visit)(void *data, const Mapping *mapping, Module *module),
                           void *data);
