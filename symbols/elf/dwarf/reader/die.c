#include "symbols/elf/dwarf/reader/die.h"

typedef struct Dwarf_Attribute_s Attribute;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Attribute, dwarf_dealloc_attribute)

void die_clear(Die *die)
{
    g_clear_pointer(&die->handle, dwarf_dealloc_die);
}

// libdwarf may leave something in an output even when it fails.
static Die die_if(int status, Dwarf_Die *handle, DwarfFile *file)
{
    return (Die){status == DW_DLV_OK ? *handle : NULL, file};
}

static Die die_in_section(DwarfFile *file, uint64_t offset, Dwarf_Bool is_info)
{
    Dwarf_Die handle;
    if (!file || !dwarf_file_handle(file))
        return (Die){0};
    Dwarf_Error error = NULL;
    int status = dwarf_offdie_b(dwarf_file_handle(file), offset, is_info, &handle, &error);
    if (status == DW_DLV_ERROR && error)
        dwarf_file_take_error(error, file);
    return die_if(status, &handle, file);
}

Die die_at(DwarfFile *file, uint64_t offset)
{
    return die_in_section(file, offset, true);
}

Die die_copy(const Die *die)
{
    if (!die->handle)
        return *die;
    return die_in_section(die->file, die_offset(die), dwarf_get_die_infotypes_flag(die->handle));
}

Die die_of_next_unit(DwarfFile *file)
{
    Dwarf_Debug debug = dwarf_file_handle(file);
    Dwarf_Unsigned length, type_offset, next;
    Dwarf_Half version, address_size, offset_size, extension_size, type;
    Dwarf_Off abbreviations;
    Dwarf_Sig8 signature;
    Dwarf_Die handle;
    Dwarf_Error error = NULL;
    int status;
    while ((status = dwarf_next_cu_header_d(
                debug, true, &length, &version, &abbreviations, &address_size, &offset_size,
                &extension_size, &signature, &type_offset, &next, &type, &error)) == DW_DLV_OK) {
        if (dwarf_siblingof_b(debug, NULL, true, &handle, NULL) == DW_DLV_OK)
            return (Die){handle, file};
    }
    if (status == DW_DLV_ERROR && error)
        dwarf_file_take_error(error, file);
    return (Die){0};
}

Die die_first_child(const Die *die)
{
    Dwarf_Die handle;
    return die->handle ? die_if(dwarf_child(die->handle, &handle, NULL), &handle, die->file) : *die;
}

void die_advance(Die *die)
{
    Dwarf_Die handle;
    int status = dwarf_siblingof_b(dwarf_file_handle(die->file), die->handle,
                                   dwarf_get_die_infotypes_flag(die->handle), &handle, NULL);
    die_clear(die);
    *die = die_if(status, &handle, die->file);
}

unsigned die_tag(const Die *die)
{
    Dwarf_Half tag = 0;
    return die->handle && dwarf_tag(die->handle, &tag, NULL) == DW_DLV_OK ? tag : 0;
}

uint64_t die_offset(const Die *die)
{
    Dwarf_Off offset = 0;
    return die->handle && dwarf_dieoffset(die->handle, &offset, NULL) == DW_DLV_OK ? offset : 0;
}

bool die_unit_header(const Die *die, UnitHeader *header)
{
    Dwarf_Half extension_size;
    Dwarf_Bool is_info, is_split;
    Dwarf_Sig8 *signature = NULL;
    *header = (UnitHeader){0};
    if (!die->handle ||
        dwarf_cu_header_basics(die->handle, &header->version, &is_info, &is_split,
                               &header->offset_size, &header->address_size, &extension_size,
                               &signature, &header->offset, &header->size, NULL) != DW_DLV_OK)
        return false;
    if (signature)
        memcpy(&header->split_id, signature, sizeof header->split_id);
    return header->offset_size == 4 || header->offset_size == 8;
}

static Attribute *find_attribute(const Die *die, unsigned name, unsigned *form)
{
    Dwarf_Attribute attribute;
    Dwarf_Half found_form = 0;
    if (!die->handle || dwarf_attr(die->handle, (Dwarf_Half)name, &attribute, NULL) != DW_DLV_OK)
        return NULL;
    dwarf_whatform(attribute, &found_form, NULL);
    *form = found_form;
    return attribute;
}

static int read_block(const Die *die, Attribute *attribute, Cursor *bytes)
{
    Dwarf_Block *block;
    int status = dwarf_formblock(attribute, &block, NULL);
    if (status == DW_DLV_OK) {
        *bytes = cursor_over(block->bl_data, block->bl_len);
        dwarf_dealloc(dwarf_file_handle(die->file), block, DW_DLA_BLOCK);
    }
    return status;
}

static int read_value(const Die *die, Attribute *attribute, Value *value)
{
    Dwarf_Unsigned number = 0;
    Dwarf_Bool flag = false;
    Dwarf_Ptr bytes = NULL;
    int status;
    switch (value->form) {
    case DW_FORM_addr:
        status = dwarf_formaddr(attribute, &number, NULL);
        break;
    case DW_FORM_addrx:
    case DW_FORM_addrx1 ... DW_FORM_addrx4:
    case DW_FORM_GNU_addr_index:
        status = dwarf_get_debug_addr_index(attribute, &number, NULL);
        value->form = DW_FORM_addrx;
        break;
    case DW_FORM_sec_offset:
        status = dwarf_global_formref(attribute, &number, NULL);
        break;
    case DW_FORM_sdata:
    case DW_FORM_implicit_const:
        status = dwarf_formsdata(attribute, (Dwarf_Signed *)&number, NULL);
        break;
    case DW_FORM_flag:
    case DW_FORM_flag_present:
        status = dwarf_formflag(attribute, &flag, NULL);
        number = flag != 0;
        break;
    case DW_FORM_exprloc:
        status = dwarf_formexprloc(attribute, &number, &bytes, NULL);
        value->block = bytes ? cursor_over(bytes, number) : value->block;
        break;
    case DW_FORM_block:
    case DW_FORM_block1:
    case DW_FORM_block2:
    case DW_FORM_block4:
        return read_block(die, attribute, &value->block);
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_udata:
    case DW_FORM_rnglistx:
    case DW_FORM_loclistx:
        status = dwarf_formudata(attribute, &number, NULL);
        break;
    default:
        return DW_DLV_NO_ENTRY;
    }
    value->number = number;
    return status;
}

Value die_value(const Die *die, unsigned attribute)
{
    Value value = {0};
    g_autoptr(Attribute) found = find_attribute(die, attribute, &value.form);
    return found && read_value(die, found, &value) == DW_DLV_OK ? value : (Value){0};
}

const char *die_string(const Die *die, unsigned attribute)
{
    unsigned form;
    g_autoptr(Attribute) found = find_attribute(die, attribute, &form);
    if (!found)
        return NULL;
    // Without the dwz file libdwarf would give a placeholder, and no error.
    if ((form == DW_FORM_GNU_strp_alt || form == DW_FORM_strp_sup) && !dwarf_file_dwz(die->file))
        return NULL;
    char *text;
    return dwarf_formstring(found, &text, NULL) == DW_DLV_OK ? text : NULL;
}

static Die type_with_signature(DwarfFile *file, Attribute *attribute)
{
    Dwarf_Sig8 signature;
    Dwarf_Die handle;
    Dwarf_Bool is_info;
    if (dwarf_formsig8(attribute, &signature, NULL) != DW_DLV_OK)
        return (Die){0};
    return die_if(
        dwarf_find_die_given_sig8(dwarf_file_handle(file), &signature, &handle, &is_info, NULL),
        &handle, file);
}

Die die_reference(const Die *die, unsigned attribute)
{
    unsigned form;
    Dwarf_Off offset;
    g_autoptr(Attribute) found = find_attribute(die, attribute, &form);
    if (found && form == DW_FORM_ref_sig8)
        return type_with_signature(die->file, found);
    if (!found || dwarf_global_formref(found, &offset, NULL) != DW_DLV_OK)
        return (Die){0};
    if (form == DW_FORM_GNU_ref_alt || form == DW_FORM_ref_sup4 || form == DW_FORM_ref_sup8)
        return die_at(dwarf_file_dwz(die->file), offset);
    return die_in_section(die->file, offset,
                          form == DW_FORM_ref_addr || dwarf_get_die_infotypes_flag(die->handle));
}

Die die_origin(const Die *die)
{
    Die origin = die_reference(die, DW_AT_abstract_origin);
    return origin.handle ? origin : die_reference(die, DW_AT_specification);
}

static bool has_attribute(const Die *die, unsigned attribute)
{
    Dwarf_Bool has = false;
    return die->handle &&
           dwarf_hasattr(die->handle, (Dwarf_Half)attribute, &has, NULL) == DW_DLV_OK && has;
}

Die die_with(const Die *die, unsigned attribute)
{
    if (has_attribute(die, attribute))
        return die_copy(die);
    Die holder = die_origin(die);
    for (int i = 0; holder.handle && !has_attribute(&holder, attribute); i++) {
        g_auto(Die) previous = holder;
        holder = i < MOST_ORIGINS ? die_origin(&previous) : (Die){0};
    }
    return holder;
}

static const char *inherited_string(const Die *die, unsigned attribute)
{
    const char *own = die_string(die, attribute);
    g_auto(Die) holder = own ? (Die){0} : die_with(die, attribute);
    return own ? own : die_string(&holder, attribute);
}

const char *die_name(const Die *die)
{
    return inherited_string(die, DW_AT_name);
}

const char *die_linkage_name(const Die *die)
{
    const char *name = inherited_string(die, DW_AT_linkage_name);
    return name ? name : inherited_string(die, DW_AT_MIPS_linkage_name);
}
