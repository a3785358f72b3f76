// Modules that exist only in a process's memory. Any thread may call these functions.
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/module.h"

// The vDSO, which is the same in every 64-bit process; NULL if the kernel has none.
ElfFile *process_image_of_vdso(FilePool *pool);
// The loaded parts of the file in `mapping`, copied from the process of a live thread; or NULL.
ElfFile *process_image_copy(FilePool *pool, pid_t tid, const Mapping *mapping);

typedef enum { IMAGE_SAME, IMAGE_DIFFERENT, IMAGE_UNKNOWN } ImageMatch;

// Whether the process has `elf`'s build-id where that file would put it.
ImageMatch process_image_compare(pid_t tid, const Mapping *mapping, const ElfFile *elf);
