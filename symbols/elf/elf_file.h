// One 64-bit ELF file: its headers, and checked reads of the rest. Any thread may call these.
#pragma once

#include "symbols/elf/file_pool.h"

#include <elf.h>
#include <sys/stat.h>

// Its fields never change once it is open.
typedef struct {
    PooledFile *file;
    struct stat status;
    Elf64_Ehdr header;
    Elf64_Phdr *segments;
    size_t segment_count;
    Elf64_Shdr *sections;
    size_t section_count;
    char *section_names;
    size_t section_names_size;
    char *build_id;            // lower-case hex, or ""
    uint64_t build_id_offset;  // of its bytes in the file
    bool has_damaged_sections; // so it is read as if it had none
    bool is_copy;              // of what a process had loaded
} ElfFile;

// Takes over `fd`, even on failure. `path` is as for file_pool_add().
ElfFile *elf_file_open(FilePool *pool, int fd, const char *path, GError **error);
void elf_file_free(ElfFile *elf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

// False once the file has been cut, overwritten or lost, so that reads no longer mean anything.
bool elf_file_is_intact(const ElfFile *elf);
// A new descriptor that the caller closes, or -1.
int elf_file_dup(const ElfFile *elf);

bool elf_file_holds(const ElfFile *elf, uint64_t offset, uint64_t size);
// Reads all `size` bytes, or fails.
bool elf_file_read(const ElfFile *elf, uint64_t offset, void *buffer, size_t size);
// The same, into memory that the caller frees, with a zero byte after them.
void *elf_file_load(const ElfFile *elf, uint64_t offset, uint64_t size);
// Reads at one of the file's own addresses, up to the end of its segment; returns the count.
size_t elf_file_read_at(const ElfFile *elf, uint64_t address, void *buffer, size_t size);

// Each returns NULL if there is none. Sections without contents do not count.
const Elf64_Phdr *elf_file_segment_of_type(const ElfFile *elf, uint32_t type);
const Elf64_Phdr *elf_file_segment_at(const ElfFile *elf, uint64_t address);
const Elf64_Shdr *elf_file_section_of_type(const ElfFile *elf, uint32_t type);
const Elf64_Shdr *elf_file_section(const ElfFile *elf, const char *name);
// Also finds ".debug_x" under its old compressed name, ".zdebug_x".
const Elf64_Shdr *elf_file_debug_section(const ElfFile *elf, const char *name);
const char *elf_file_section_name(const ElfFile *elf, const Elf64_Shdr *section);
// Whether `address` lies in an executable segment, even if the file leaves out its bytes.
bool elf_file_is_code(const ElfFile *elf, uint64_t address);

// What to subtract from an address in code that is mapped at `start` from `file_offset`.
uint64_t elf_file_load_bias(const ElfFile *elf, uint64_t start, uint64_t file_offset);

// The lower-case hex of some bytes, which the caller frees.
char *hex_of_bytes(const uint8_t *bytes, size_t size);
