#include "symbols/elf/dwarf/reader/lists.h"

#include "symbols/elf/dwarf/reader/range_index.h"

enum { ADDRESS_SIZE = 8 };

typedef struct {
    const Unit *unit;
    Cursor cursor;
    bool has_locations, is_split;
    uint64_t base;
    // The last entry read.
    uint64_t start, end;
    Cursor expression;
} List;

uint64_t unit_indexed_address(const Unit *unit, uint64_t index)
{
    Cursor table = dwarf_file_section(unit->program->file, ".debug_addr",
                                      unit->addresses_base + index * ADDRESS_SIZE);
    return cursor_unsigned(&table, ADDRESS_SIZE);
}

uint64_t unit_address(const Unit *unit, Value value)
{
    if (value.form == DW_FORM_addrx)
        return unit_indexed_address(unit, value.number);
    return value.form == DW_FORM_addr ? value.number : 0;
}

static Cursor find_modern_list(const List *list, Value value)
{
    static const char *const names[2][2] = {{".debug_rnglists", ".debug_rnglists.dwo"},
                                            {".debug_loclists", ".debug_loclists.dwo"}};
    const Unit *unit = list->unit;
    const char *name = names[list->has_locations][list->is_split];
    DwarfFile *file = list->is_split ? unit->split_file : unit->program->file;
    uint64_t start = 0,
             table = list->has_locations ? unit->location_lists_base : unit->range_lists_base;
    if (list->is_split) {
        start = list->has_locations ? unit->split_locations : unit->split_ranges;
        table = start + (unit->offset_size == 8 ? 20 : 12); // past the header
    }
    if (value.form != DW_FORM_rnglistx && value.form != DW_FORM_loclistx)
        return dwarf_file_section(file, name, start + value.number);
    Cursor slot = dwarf_file_section(file, name, table + value.number * unit->offset_size);
    uint64_t offset = cursor_unsigned(&slot, unit->offset_size);
    return slot.failed ? slot : dwarf_file_section(file, name, table + offset);
}

static List open_list(const Unit *unit, Value value, bool has_locations, bool is_split)
{
    List list = {
        .unit = unit, .has_locations = has_locations, .is_split = is_split, .base = unit->low_pc};
    DwarfFile *file = unit->program->file;
    if (unit->version >= 5)
        list.cursor = find_modern_list(&list, value);
    else if (!has_locations)
        list.cursor = dwarf_file_section(file, ".debug_ranges",
                                         value.number + (is_split ? unit->split_ranges : 0));
    else if (is_split)
        list.cursor = dwarf_file_section(unit->split_file, ".debug_loc.dwo",
                                         value.number + unit->split_locations);
    else
        list.cursor = dwarf_file_section(file, ".debug_loc", value.number);
    return list;
}

static uint64_t read_address(List *list)
{
    return cursor_unsigned(&list->cursor, ADDRESS_SIZE);
}

static uint64_t read_indexed(List *list)
{
    return unit_indexed_address(list->unit, cursor_uleb(&list->cursor));
}

typedef enum { ENTRY_RANGE, ENTRY_OTHER, ENTRY_END } EntryKind;

static EntryKind read_pair(List *list)
{
    uint64_t first = read_address(list), second = read_address(list);
    if (first == UINT64_MAX) {
        list->base = second;
        return ENTRY_OTHER;
    }
    list->start = list->base + first;
    list->end = list->base + second;
    return first == 0 && second == 0 ? ENTRY_END : ENTRY_RANGE;
}

// Location lists have one more kind than range lists, in the middle of the numbering.
static EntryKind read_tagged(List *list)
{
    Cursor *cursor = &list->cursor;
    unsigned kind = cursor_byte(cursor);
    switch (!list->has_locations && kind >= DW_LLE_default_location ? kind + 1 : kind) {
    case DW_LLE_base_addressx:
        list->base = read_indexed(list);
        return ENTRY_OTHER;
    case DW_LLE_base_address:
        list->base = read_address(list);
        return ENTRY_OTHER;
    case DW_LLE_startx_endx:
        list->start = read_indexed(list);
        list->end = read_indexed(list);
        return ENTRY_RANGE;
    case DW_LLE_startx_length:
        list->start = read_indexed(list);
        list->end = list->start +
                    (list->unit->version >= 5 ? cursor_uleb(cursor) : cursor_unsigned(cursor, 4));
        return ENTRY_RANGE;
    case DW_LLE_offset_pair:
        list->start = list->base + cursor_uleb(cursor);
        list->end = list->base + cursor_uleb(cursor);
        return ENTRY_RANGE;
    case DW_LLE_default_location:
        list->start = 0;
        list->end = UINT64_MAX;
        return ENTRY_RANGE;
    case DW_LLE_start_end:
        list->start = read_address(list);
        list->end = read_address(list);
        return ENTRY_RANGE;
    case DW_LLE_start_length:
        list->start = read_address(list);
        list->end = list->start + cursor_uleb(cursor);
        return ENTRY_RANGE;
    default:
        return ENTRY_END;
    }
}

static bool next_entry(List *list)
{
    bool is_modern = list->unit->version >= 5;
    bool is_tagged = is_modern || (list->has_locations && list->is_split);
    EntryKind kind = ENTRY_OTHER;
    while (kind == ENTRY_OTHER)
        kind = is_tagged ? read_tagged(list) : read_pair(list);
    if (kind == ENTRY_RANGE && list->has_locations)
        list->expression =
            cursor_take(&list->cursor,
                        is_modern ? cursor_uleb(&list->cursor) : cursor_unsigned(&list->cursor, 2));
    return kind == ENTRY_RANGE && !list->cursor.failed;
}

static bool index_range(const Unit *unit, uint64_t start, uint64_t end, GArray *index, void *owner)
{
    bool is_code = start < end && program_has_code_at(unit->program, start);
    if (is_code)
        range_index_add(index, start, end, owner);
    return is_code;
}

uint64_t index_code_ranges(const Unit *unit, const Die *die, GArray *index, void *owner)
{
    Value high = die_value(die, DW_AT_high_pc);
    if (high.form) {
        uint64_t start = unit_address(unit, die_value(die, DW_AT_low_pc));
        bool is_length = high.form != DW_FORM_addr && high.form != DW_FORM_addrx;
        uint64_t end = is_length ? start + high.number : unit_address(unit, high);
        return index_range(unit, start, end, index, owner) ? start : 0;
    }
    Value ranges = die_value(die, DW_AT_ranges);
    if (!ranges.form)
        return 0;
    uint64_t first = 0;
    for (List list = open_list(unit, ranges, false, die->file == unit->split_file);
         next_entry(&list);) {
        if (index_range(unit, list.start, list.end, index, owner) && first == 0)
            first = list.start;
    }
    return first;
}

Cursor location_at(const Unit *unit, Value location, uint64_t address)
{
    if (!location.form || location.block.at)
        return location.block;
    for (List list = open_list(unit, location, true, unit->split_file != NULL);
         next_entry(&list);) {
        if (list.start <= address && address < list.end)
            return list.expression;
    }
    return (Cursor){0};
}
