// The modules that a process has mapped, and the functions that the loader has bound in it. One
// thread at a time may use an image.
#pragma once

#include "symbols/address_space.h"
#include "symbols/lookup.h"

typedef struct {
    Module *module;
    uint64_t bias;
} Loaded;

typedef struct {
    pid_t pid;
    AddressSpace *space;
    GArray *modules; // of Loaded: each file once
} Image;

bool image_read(Image *image, ModuleSet *modules, pid_t pid, GError **error);
void image_clear(Image *image);

// The last part of a module's path.
const char *short_module_name(const Module *module);
// Whether a user who writes `name` means this module: "libc", "libc.so.6" or its whole path.
bool module_answers_to(const Module *module, const char *name);

// The function whose address is stored in a slot now, and its module; NULL if there is none.
FoundFunction *image_read_slot(const Image *image, const Loaded *owner, uint64_t slot,
                               Loaded *where);
// The same for the first of the slots that module_find_slots() gives that is bound.
FoundFunction *image_find_bound(const Image *image, const Loaded *user, const char *name,
                                uint64_t resolver, Loaded *where);
// The implementation that the process uses for an ifunc, which it knows as `name`.
FoundFunction *image_resolve_ifunc(const Image *image, const Loaded *owner,
                                   const FoundFunction *ifunc, const char *name, Loaded *where);
