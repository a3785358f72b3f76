#include "symbols/elf/dwarf/reader/types.h"

enum { DEEPEST_TYPE = 64 };

static bool is_alias(unsigned tag)
{
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

Die type_of(const Die *die)
{
    g_auto(Die) holder = die_with(die, DW_AT_type);
    Die type = die_reference(&holder, DW_AT_type);
    for (int depth = 0; depth < DEEPEST_TYPE; depth++) {
        // With type units, a stub names the real type by its signature.
        Die next = die_reference(&type, is_alias(die_tag(&type)) ? DW_AT_type : DW_AT_signature);
        if (!next.handle && !is_alias(die_tag(&type)))
            break;
        die_clear(&type);
        type = next;
    }
    return type;
}

bool type_is_reference(const Die *type)
{
    return die_tag(type) == DW_TAG_reference_type || die_tag(type) == DW_TAG_rvalue_reference_type;
}

bool type_is_floating(const Die *type)
{
    return die_value(type, DW_AT_encoding).number == DW_ATE_float;
}

IntegerType type_as_integer(const Die *type)
{
    unsigned tag = die_tag(type);
    if (tag == DW_TAG_pointer_type || type_is_reference(type))
        return (IntegerType){.size = sizeof(uint64_t)};
    g_auto(Die) underlying = tag == DW_TAG_enumeration_type ? type_of(type) : (Die){0};
    uint64_t encoding = die_value(underlying.handle ? &underlying : type, DW_AT_encoding).number;
    uint64_t size = die_value(type, DW_AT_byte_size).number;
    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    bool is_unsigned = encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
                       encoding == DW_ATE_boolean || encoding == DW_ATE_UTF;
    if (size > sizeof(uint64_t) || !(is_signed || is_unsigned || tag == DW_TAG_enumeration_type))
        return (IntegerType){0};
    return (IntegerType){(uint8_t)size, !is_unsigned};
}

// False for a static member or a virtual base, which have no fixed place.
static bool place_member(const Die *die, Member *member)
{
    Value location = die_value(die, DW_AT_data_member_location);
    if (location.block.at) {
        if (cursor_byte(&location.block) != DW_OP_plus_uconst)
            return false;
        location.number = cursor_uleb(&location.block);
    }
    if (die_value(die, DW_AT_declaration).number)
        return false;
    member->bit_size = die_value(die, DW_AT_bit_size).number;
    member->bit_offset = 8 * location.number + die_value(die, DW_AT_data_bit_offset).number;
    // The older attribute counts from the top bit of the storage unit.
    Value from_top = die_value(die, DW_AT_bit_offset);
    if (from_top.form)
        member->bit_offset +=
            8 * die_value(die, DW_AT_byte_size).number - from_top.number - member->bit_size;
    member->type = type_of(die);
    return true;
}

static bool find_member(const Die *type, const char *name, Member *member, GPtrArray *others,
                        int depth)
{
    bool is_found = false;
    for (g_auto(Die) child = die_first_child(type); child.handle; die_advance(&child)) {
        unsigned tag = die_tag(&child);
        Member own;
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || !place_member(&child, &own))
            continue;
        const char *own_name = die_name(&child);
        if (g_strcmp0(own_name, name) == 0) {
            // It hides a base class's member of this name.
            if (is_found)
                die_clear(&member->type);
            *member = own;
            return true;
        }
        if (own_name) {
            g_ptr_array_add(others, (void *)own_name);
        } else if (!is_found && depth < DEEPEST_TYPE &&
                   find_member(&own.type, name, member, others, depth + 1)) {
            member->bit_offset += own.bit_offset;
            is_found = true;
        }
        die_clear(&own.type);
    }
    return is_found;
}

bool type_find_member(const Die *type, const char *name, Member *member, GPtrArray *others)
{
    return find_member(type, name, member, others, 0);
}
