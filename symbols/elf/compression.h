// The contents of ELF sections that may be compressed. Any thread may call these functions.
#pragma once

#include "symbols/elf/elf_file.h"

bool elf_section_is_compressed(const ElfFile *elf, const Elf64_Shdr *section);
// A section's whole contents, which the caller owns; zlib and zstd are undone.
GBytes *elf_section_load(const ElfFile *elf, const Elf64_Shdr *section, GError **error);
// The small ELF file of symbols that a stripped file may carry in .gnu_debugdata, or NULL. The
// error is set only if there is one and it is damaged.
ElfFile *elf_open_mini_debug_info(const ElfFile *elf, FilePool *pool, GError **error);
