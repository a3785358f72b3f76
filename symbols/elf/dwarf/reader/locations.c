#include "symbols/elf/dwarf/reader/locations.h"

#include "symbols/elf/dwarf/reader/lists.h"

#define OPTIMISED_OUT "is optimised out here"
#define TOO_INTRICATE "is not stored here, but would have to be computed"

typedef struct {
    Unit *unit;
    const Scope *function; // the out-of-line one; NULL for a global, and inside a frame base
    uint64_t address;
} Context;

static bool evaluate(const Context *context, Cursor *expression, Place *place, GError **error);

bool place_load(Place *place, GError **error)
{
    if (place->path.load_count == MOST_VARIABLE_LOADS)
        return symbols_fail(error, "goes through more than %d pointers", MOST_VARIABLE_LOADS - 1);
    place->path.loads[place->path.load_count++] = place->offset;
    place->offset = 0;
    return true;
}

static Place based_on(VariableBase base, uint64_t dwarf_register, uint64_t offset)
{
    return (Place){.path = {.base = base, .dwarf_register = (uint16_t)dwarf_register},
                   .offset = (int64_t)offset,
                   .is_in_memory = true};
}

static bool push_frame_base(const Context *context, int64_t offset, Place *place, GError **error)
{
    if (!context->function)
        return symbols_fail(error, TOO_INTRICATE);
    g_auto(Die) function = scope_die(context->unit, context->function);
    Cursor base =
        location_at(context->unit, die_value(&function, DW_AT_frame_base), context->address);
    if (!evaluate(&(Context){context->unit, NULL, context->address}, &base, place, error))
        return false;
    place->offset = (int64_t)((uint64_t)place->offset + (uint64_t)offset);
    place->is_in_memory = true;
    return true;
}

// The operations that start a value. Any other leaves `*is_known` false.
static Place read_operand(const Context *context, unsigned operation, Cursor *cursor,
                          bool *is_known)
{
    *is_known = true;
    switch (operation) {
    case DW_OP_addr:
        return based_on(BASE_MODULE, 0, cursor_unsigned(cursor, sizeof(uint64_t)));
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return based_on(BASE_MODULE, 0, unit_indexed_address(context->unit, cursor_uleb(cursor)));
    case DW_OP_lit0 ... DW_OP_lit31:
        return based_on(BASE_CONSTANT, 0, operation - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_const8s: {
        unsigned kind = operation - DW_OP_const1u;
        size_t size = (size_t)1 << (kind / 2);
        return based_on(BASE_CONSTANT, 0,
                        kind % 2 ? (uint64_t)cursor_signed(cursor, size)
                                 : cursor_unsigned(cursor, size));
    }
    case DW_OP_constu:
    case DW_OP_constx:
    case DW_OP_GNU_const_index: // these two come only before a thread-local lookup
        return based_on(BASE_CONSTANT, 0, cursor_uleb(cursor));
    case DW_OP_consts:
        return based_on(BASE_CONSTANT, 0, (uint64_t)cursor_sleb(cursor));
    case DW_OP_reg0 ... DW_OP_reg31:
    case DW_OP_regx: {
        Place place =
            based_on(BASE_REGISTER,
                     operation == DW_OP_regx ? cursor_uleb(cursor) : operation - DW_OP_reg0, 0);
        place.is_in_memory = false;
        return place;
    }
    case DW_OP_breg0 ... DW_OP_breg31:
        return based_on(BASE_REGISTER, operation - DW_OP_breg0, (uint64_t)cursor_sleb(cursor));
    case DW_OP_call_frame_cfa:
        return based_on(BASE_CFA, 0, 0);
    default:
        *is_known = false;
        return (Place){0};
    }
}

static bool apply(unsigned operation, Cursor *cursor, Place *place, GError **error)
{
    switch (operation) {
    case DW_OP_plus_uconst:
        place->offset = (int64_t)((uint64_t)place->offset + cursor_uleb(cursor));
        return true;
    case DW_OP_deref:
        return place_load(place, error);
    case DW_OP_stack_value:
        place->is_in_memory = false;
        return true;
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        return symbols_fail(error, "is thread-local, and a probe cannot reach those");
    default:
        return symbols_fail(error, TOO_INTRICATE);
    }
}

static bool is_at_piece_end(const Cursor *expression)
{
    return cursor_left(expression) == 0 || *expression->at == DW_OP_piece;
}

// Evaluates one piece: a start and then changes to it, which needs no stack.
static bool evaluate(const Context *context, Cursor *expression, Place *place, GError **error)
{
    if (is_at_piece_end(expression))
        return symbols_fail(error, OPTIMISED_OUT);
    unsigned operation = cursor_byte(expression);
    bool is_known;
    *place = read_operand(context, operation, expression, &is_known);
    if (operation == DW_OP_entry_value || operation == DW_OP_GNU_entry_value) {
        cursor_take(expression, cursor_uleb(expression));
        return symbols_fail(error, OPTIMISED_OUT);
    }
    if (operation == DW_OP_fbreg) {
        if (!push_frame_base(context, cursor_sleb(expression), place, error))
            return false;
    } else if (!is_known) {
        cursor_fail(expression);
        return symbols_fail(error, TOO_INTRICATE);
    }
    while (!is_at_piece_end(expression)) {
        if (!apply(cursor_byte(expression), expression, place, error)) {
            cursor_fail(expression);
            return false;
        }
    }
    return !expression->failed || symbols_fail(error, TOO_INTRICATE);
}

static bool locate_constant(Value constant, uint64_t bit_offset, Place *place, GError **error)
{
    if (constant.block.at) {
        cursor_take(&constant.block, bit_offset / 8);
        bit_offset %= 8;
        constant.number = cursor_unsigned(
            &constant.block, CLAMP(cursor_left(&constant.block), 1U, sizeof(uint64_t)));
    }
    *place = (Place){.offset = (int64_t)constant.number, .bit_offset = bit_offset};
    return (constant.form && !constant.block.failed) || symbols_fail(error, OPTIMISED_OUT);
}

bool locate_variable(Unit *unit, Scope *scope, const Die *variable, uint64_t address,
                     uint64_t bit_offset, Place *place, GError **error)
{
    g_auto(Die) located = die_with(variable, DW_AT_location);
    if (!located.handle) {
        g_auto(Die) constant = die_with(variable, DW_AT_const_value);
        return locate_constant(die_value(&constant, DW_AT_const_value), bit_offset, place, error);
    }
    Context context = {unit, scope_host(scope), address};
    Cursor expression = location_at(unit, die_value(&located, DW_AT_location), address);
    // A structure may be spread over several registers, in pieces.
    for (;;) {
        g_autoptr(GError) failure = NULL;
        evaluate(&context, &expression, place, &failure);
        if (cursor_left(&expression) > 0 && *expression.at == DW_OP_stack_value)
            cursor_byte(&expression);
        uint64_t bits = cursor_byte(&expression) == DW_OP_piece ? 8 * cursor_uleb(&expression) : 0;
        if (bits > 0 && bit_offset >= bits) {
            bit_offset -= bits;
            continue;
        }
        place->bit_offset = bit_offset;
        if (place->path.base == BASE_MODULE && place->offset == 0 && !failure)
            return symbols_fail(error, OPTIMISED_OUT);
        return !failure || symbols_fail(error, "%s", failure->message);
    }
}
