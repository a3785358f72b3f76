// Finding the file that a process really maps, whatever is at its path now.
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/module.h"

// `tid` is a thread of the process, which may be gone; `root` is its root folder, and the mapping's
// path has no " (deleted)". Any thread may call it. The caller owns the result.
ElfFile *mapped_file_open(FilePool *pool, pid_t tid, int root, const Mapping *mapping,
                          GError **error);
// Whether a mapping's device and inode are enough to tell that it is of this file.
bool mapped_file_has_identity(const ElfFile *elf, const Mapping *mapping);
