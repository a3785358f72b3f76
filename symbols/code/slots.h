// The slots that the loader fills with the addresses of functions. Any thread may call this.
#pragma once

#include "symbols/module.h"

// The caller's array of the module's own addresses (uint64_t) of the slots for the dynamic symbol
// `name`, and of those that get what the ifunc resolver at `resolver` returns (0 for none).
GArray *module_find_slots(Module *module, const char *name, uint64_t resolver);
