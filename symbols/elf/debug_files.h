// Finding the files that hold a module's debug information. Any thread may call these functions.
#pragma once

#include "symbols/elf/module_private.h"

// The module's separate debug file on this machine, by build-id or debuglink, or NULL. The module
// owns it.
const ElfFile *module_local_debug_file(Module *module);
// The same, or else one from debuginfod if the set allows that. It may block on the network.
const ElfFile *module_debug_file(Module *module);
// The module's own file or its debug file, whichever has DWARF; or NULL.
const ElfFile *module_dwarf_file(Module *module);
// The file to which dwz moved part of that DWARF, or NULL. The module owns it.
const ElfFile *module_dwz_file(Module *module);
