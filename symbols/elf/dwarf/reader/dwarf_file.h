// One file opened in libdwarf. Everything in this folder runs in the child, on its one thread.
//
// libdwarf gets its sections from here, not from the file: its older versions know no zstd, refuse
// sections that compress well, and copy what can be mapped.
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/unwind/cursor.h"

#include <dwarf.h>
#include <libdwarf.h>

typedef struct DwarfFile DwarfFile;

// Takes over `elf`. The first thing that goes wrong with the file, now or later, is described in
// `*problem` unless that is set. So libdwarf's calls need no error pointer.
DwarfFile *dwarf_file_open(ElfFile *elf, char **problem);
void dwarf_file_free(DwarfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DwarfFile, dwarf_file_free)

// Calls that may come to a new unit do need an error pointer, as libdwarf 20210528 crashes
// otherwise. This takes the error of such a call; `data` is the DwarfFile.
void dwarf_file_take_error(Dwarf_Error error, Dwarf_Ptr data);

Dwarf_Debug dwarf_file_handle(const DwarfFile *file);
const ElfFile *dwarf_file_elf(const DwarfFile *file);
// A section from `offset` on; failed if there is no such place.
Cursor dwarf_file_section(DwarfFile *file, const char *name, uint64_t offset);

// Makes `file` look for the strings and entries that dwz moved in `dwz`, which must outlive it.
void dwarf_file_tie(DwarfFile *file, DwarfFile *dwz);
// NULL if none was tied.
DwarfFile *dwarf_file_dwz(const DwarfFile *file);

// Sets `*problem`, unless it is set.
void note_problem(char **problem, const char *format, ...) G_GNUC_PRINTF(2, 3);
