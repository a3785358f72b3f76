// The contents of ELF sections that may be compressed. Any thread may call these functions.
#pragma once

#include "symbols/elf/elf_file.h"

bool elf_section_is_compressed(const ElfFile *elf, const Elf64_Shdr *section);
// These two take the bytes of a compressed section, and give 0 or NULL if it is corrupt.
uint64_t elf_section_plain_size(const Elf64_Shdr *section, const uint8_t *bytes);
GBytes *elf_section_decompress(const Elf64_Shdr *section, const uint8_t *bytes);
// A section's whole contents, which the caller owns, or NULL. zlib and zstd are undone.
GBytes *elf_section_load(const ElfFile *elf, const Elf64_Shdr *section);
// The small ELF file of symbols that a stripped file may carry in .gnu_debugdata, or NULL. The
// error is set only if there is one and it is damaged.
ElfFile *elf_open_mini_debug_info(const ElfFile *elf, FilePool *pool, GError **error);
