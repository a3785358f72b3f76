// Debugging information entries and their attributes.
#pragma once

#include "symbols/elf/dwarf/reader/dwarf_file.h"

// Each function takes a missing entry, whose handle is NULL, and finds nothing in it.
typedef struct {
    Dwarf_Die handle;
    DwarfFile *file;
} Die;

void die_clear(Die *die);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Die, die_clear)

// The caller clears every Die that it is given.
Die die_at(DwarfFile *file, uint64_t offset);
Die die_copy(const Die *die);
// The root of the file's next unit. After the last comes a missing one, and then the first again.
Die die_of_next_unit(DwarfFile *file);
Die die_first_child(const Die *die);
// Replaces `die` with its next sibling.
void die_advance(Die *die);

unsigned die_tag(const Die *die);
uint64_t die_offset(const Die *die);

typedef struct {
    Dwarf_Half version, offset_size, address_size;
    Dwarf_Unsigned offset, size; // of the whole unit in its section
    uint64_t split_id;           // that pairs a DWARF 5 skeleton and split unit
} UnitHeader;

// Of the unit that the entry lies in.
bool die_unit_header(const Die *die, UnitHeader *header);

typedef struct {
    unsigned form; // 0 if the attribute is not there
    // A constant, flag, address or offset; for the indexed forms, the index.
    uint64_t number;
    Cursor block; // of an expression or block; otherwise `at` is NULL
} Value;

Value die_value(const Die *die, unsigned attribute);
// It lasts as long as the file; NULL if it is not there.
const char *die_string(const Die *die, unsigned attribute);
Die die_reference(const Die *die, unsigned attribute);

// A longer chain of origins is a loop.
enum { MOST_ORIGINS = 8 };
// What `die` is an instance or the definition of.
Die die_origin(const Die *die);
// `die`, or the nearest of its origins, that has the attribute.
Die die_with(const Die *die, unsigned attribute);
// These two also look in the origins.
const char *die_name(const Die *die);
const char *die_linkage_name(const Die *die);
