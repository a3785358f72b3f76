// All the debug information of one module, as compilation units.
#pragma once

#include "symbols/elf/dwarf/reader/die.h"

typedef struct Scope Scope;
typedef struct LineTable LineTable;

typedef struct {
    DwarfFile *file, *dwz;
    DwarfFile *package; // of split units, a .dwp file
    bool has_sought_package;
    GPtrArray *units;
    GArray *unit_ranges;
    char *problem; // the first, for the module's notice

    // Where to look for split units.
    FilePool *pool;
    int root;
    char *path;
    char **debug_dirs;
} Program;

typedef struct {
    Program *program;
    uint64_t offset; // of its root in the program's file
    unsigned version, offset_size;
    uint64_t low_pc, addresses_base, range_lists_base, location_lists_base;

    // A split unit's entries are in another file, and so are its lists, from these offsets on.
    bool is_loaded;
    DwarfFile *split_file;
    uint64_t split_offset, split_abbreviations, split_ranges, split_locations;

    // Each is empty until it is wanted.
    LineTable *lines;
    UnitHeader entries;
    const char *source_path;
    GArray *outline;
    Scope *scope;
    GHashTable *functions;
} Unit;

// Takes over the descriptors, which but for the first may be -1, and `debug_dirs`. Never NULL.
Program *program_open(FilePool *pool, int dwarf, int dwz, int root, const char *path,
                      char **debug_dirs);
void program_free(Program *program);
// NULL if no unit has code there.
Unit *program_unit_at(const Program *program, uint64_t address);
// False for what linkers leave in place of the address of code that they dropped.
bool program_has_code_at(const Program *program, uint64_t address);

// The root of the unit's entries, which loads a split unit.
Die unit_root(Unit *unit);
// The file that has them, once they are loaded.
DwarfFile *unit_file(const Unit *unit);
