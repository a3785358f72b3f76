#include "symbols/elf/dwarf/reader/outline.h"

enum { HIGHEST_CODE = 1 << 20, VARIABLE_SIZE = -1 };

// Skip so many bytes, and then a value of a form whose size varies. Form 0 ends an entry.
typedef struct {
    uint32_t bytes, form;
} Skip;

typedef struct {
    uint32_t first_skip;
    uint16_t tag;
    bool has_children, has_code;
} Abbreviation;

typedef struct {
    Dwarf_Half version, offset_size, address_size;
    GArray *abbreviations; // by code
    GArray *skips;
} Layout;

static int size_of_form(const Layout *layout, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_flag:
    case DW_FORM_data1:
    case DW_FORM_ref1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
        return 2;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_strx1 ... DW_FORM_strx4:
        return (int)form - DW_FORM_strx1 + 1;
    case DW_FORM_addrx1 ... DW_FORM_addrx4:
        return (int)form - DW_FORM_addrx1 + 1;
    case DW_FORM_addr:
        return layout->address_size;
    case DW_FORM_ref_addr:
        return layout->version == 2 ? layout->address_size : layout->offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return layout->offset_size;
    default:
        return VARIABLE_SIZE;
    }
}

static void skip_value(const Layout *layout, Cursor *cursor, uint64_t form)
{
    if (form == DW_FORM_indirect)
        form = cursor_uleb(cursor);
    switch (form) {
    case DW_FORM_udata:
    case DW_FORM_sdata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        cursor_uleb(cursor);
        break;
    case DW_FORM_exprloc:
    case DW_FORM_block:
        cursor_take(cursor, cursor_uleb(cursor));
        break;
    case DW_FORM_block1:
    case DW_FORM_block2:
    case DW_FORM_block4:
        cursor_take(cursor, cursor_unsigned(cursor, form == DW_FORM_block1   ? 1
                                                    : form == DW_FORM_block2 ? 2
                                                                             : 4));
        break;
    case DW_FORM_string:
        cursor_take(cursor, strnlen((const char *)cursor->at, cursor_left(cursor)) + 1);
        break;
    default: // an unknown form is too long for any cursor
        cursor_take(cursor, (uint64_t)size_of_form(layout, form));
    }
}

static bool is_scope(unsigned tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static Abbreviation read_abbreviation(Layout *layout, Cursor *cursor)
{
    Abbreviation abbreviation = {layout->skips->len, (uint16_t)cursor_uleb(cursor), false, false};
    abbreviation.has_children = cursor_byte(cursor) == DW_CHILDREN_yes;
    Skip skip = {0};
    do {
        uint64_t attribute = cursor_uleb(cursor);
        skip.form = (uint32_t)cursor_uleb(cursor);
        if (skip.form == DW_FORM_implicit_const)
            cursor_sleb(cursor);
        if (attribute == DW_AT_high_pc || attribute == DW_AT_ranges)
            abbreviation.has_code = is_scope(abbreviation.tag);
        int size = size_of_form(layout, skip.form);
        if (size == VARIABLE_SIZE)
            g_array_append_val(layout->skips, skip);
        skip.bytes = size == VARIABLE_SIZE ? 0 : skip.bytes + (uint32_t)size;
    } while (skip.form != 0);
    return abbreviation;
}

static void read_abbreviations(Layout *layout, Cursor cursor)
{
    for (uint64_t code; (code = cursor_uleb(&cursor)) != 0 && code <= HIGHEST_CODE;) {
        if (code >= layout->abbreviations->len)
            g_array_set_size(layout->abbreviations, (guint)code + 1);
        g_array_index(layout->abbreviations, Abbreviation, code) =
            read_abbreviation(layout, &cursor);
    }
}

// Returns NULL for the mark that ends a list of children, and on failure.
static const Abbreviation *skip_entry(const Layout *layout, Cursor *cursor)
{
    uint64_t code = cursor_uleb(cursor);
    if (code == 0)
        return NULL;
    const Abbreviation *all = (const Abbreviation *)layout->abbreviations->data;
    if (code >= layout->abbreviations->len || all[code].tag == 0) {
        cursor_fail(cursor);
        return NULL;
    }
    for (const Skip *skip = &g_array_index(layout->skips, Skip, all[code].first_skip);; skip++) {
        cursor_take(cursor, skip->bytes);
        if (skip->form == 0)
            return &all[code];
        skip_value(layout, cursor, skip->form);
    }
}

// While an entry is open, its `end` holds its depth.
static void close_entries(GArray *outline, GArray *open, uint32_t depth)
{
    for (; open->len > 0; g_array_set_size(open, open->len - 1)) {
        OutlineEntry *entry =
            &g_array_index(outline, OutlineEntry, g_array_index(open, guint, open->len - 1));
        if (entry->end < depth)
            return;
        entry->end = outline->len;
    }
}

static bool skim(const Layout *layout, Cursor cursor, uint64_t offset, GArray *outline)
{
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(guint));
    const uint8_t *first = cursor.at;
    uint32_t depth = 0;
    do {
        const uint8_t *start = cursor.at;
        const Abbreviation *entry = skip_entry(layout, &cursor);
        if (!entry) {
            close_entries(outline, open, depth -= depth > 0);
            continue;
        }
        if (entry->has_code) {
            if (entry->has_children)
                g_array_append_val(open, outline->len);
            OutlineEntry found = {offset + (uint64_t)(start - first),
                                  entry->has_children ? depth : outline->len + 1, entry->tag};
            g_array_append_val(outline, found);
        }
        depth += entry->has_children;
    } while (depth > 0 && cursor_left(&cursor) > 0);
    close_entries(outline, open, 0);
    return !cursor.failed;
}

GArray *read_outline(const Die *root, uint64_t abbreviations_base, char **problem)
{
    GArray *outline = g_array_new(FALSE, FALSE, sizeof(OutlineEntry));
    UnitHeader header;
    if (!die_unit_header(root, &header))
        return outline;
    bool is_split = elf_file_debug_section(dwarf_file_elf(root->file), ".debug_info.dwo");
    const char *info = is_split ? ".debug_info.dwo" : ".debug_info";
    Cursor rest = dwarf_file_section(root->file, info, header.offset);
    Cursor unit = cursor_take(&rest, header.size), fields = unit;
    // The length, the version, and from DWARF 5 on the unit's type and the size of an address.
    cursor_take(&fields, (header.offset_size == 8 ? 12U : 4U) + (header.version >= 5 ? 4U : 2U));
    uint64_t abbreviations_at = abbreviations_base + cursor_unsigned(&fields, header.offset_size);

    g_autoptr(GArray) abbreviations = g_array_new(FALSE, TRUE, sizeof(Abbreviation));
    g_autoptr(GArray) skips = g_array_new(FALSE, FALSE, sizeof(Skip));
    Layout layout = {header.version, header.offset_size, header.address_size, abbreviations, skips};
    read_abbreviations(&layout, dwarf_file_section(root->file,
                                                   is_split ? ".debug_abbrev.dwo" : ".debug_abbrev",
                                                   abbreviations_at));
    cursor_take(&unit, die_offset(root) - header.offset);
    if (!skim(&layout, unit, die_offset(root), outline))
        note_problem(problem, "inlined functions are missing, as its debug information is corrupt");
    return outline;
}
