// Types, as far as it takes to find an integer in them.
#pragma once

#include "symbols/elf/dwarf/reader/die.h"
#include "symbols/lookup.h"

// The type of a variable, member or function, or what a pointer points to, without typedefs and
// qualifiers. Missing for void.
Die type_of(const Die *die);
// Enumerations, booleans and pointers count as integers. The size is 0 for any other type.
IntegerType type_as_integer(const Die *type);
bool type_is_floating(const Die *type);
bool type_is_reference(const Die *type);

typedef struct {
    Die type;
    uint64_t bit_offset; // from the start of the structure
    uint64_t bit_size;   // 0 unless it is a bit-field
} Member;

// Also looks in base classes and nameless members. The names that it passes are added to `others`.
bool type_find_member(const Die *type, const char *name, Member *member, GPtrArray *others);
