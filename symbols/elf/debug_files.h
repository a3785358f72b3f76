// Finding the files that hold a module's debug information. Any thread may call these functions.
#pragma once

#include "symbols/elf/module_private.h"

// The module's separate debug file on this machine, by build-id or debuglink, or NULL. The module
// owns it.
const ElfFile *module_local_debug_file(Module *module);
// The same, or else one from debuginfod if the set allows that. It may block on the network.
const ElfFile *module_debug_file(Module *module);
// The file to which dwz moved part of `dwarf`, which the caller owns. NULL if there is none; the
// error is set if there should be one.
ElfFile *module_open_dwz_file(Module *module, const ElfFile *dwarf, GError **error);
