#include "symbols/code/body.h"

#include "symbols/code/decoder_x86_64.h"
#include "symbols/names.h"
#include "symbols/unwind/rows.h"
#include "symbols/unwind/table.h"

#include <inttypes.h>

enum { MOST_TAIL_CALLS = 8, MOST_PIECES = 256 };

bool find_frame_address(Module *module, uint64_t address, unsigned *base, int32_t *offset)
{
    g_auto(Fde) fde = {0};
    if (!unwind_table_read_fde(module_unwind_table(module), address, &fde))
        return false;
    CfiRows rows;
    for (cfi_rows_begin(&rows, &fde); cfi_rows_next(&rows);) {
        if (address >= rows.start && address < rows.end) {
            *base = rows.row.cfa.column;
            *offset = rows.row.cfa.offset;
            return rows.row.cfa.kind == CELL_IS_REGISTER;
        }
    }
    return false;
}

bool body_may_leave_at(const Body *body, const Step *step)
{
    unsigned base;
    int32_t offset;
    return !find_frame_address(body->function->module, step->address, &base, &offset) ||
           (base == COLUMN_SP && offset == sizeof(uint64_t));
}

void body_clear(Body *body)
{
    g_clear_pointer(&body->steps, g_array_unref);
    g_clear_pointer(&body->code, g_array_unref);
    g_clear_pointer(&body->targets, g_hash_table_unref);
}

bool body_holds(const Body *body, uint64_t address)
{
    for (guint i = 0; i < body->code->len; i++) {
        CodeRange range = g_array_index(body->code, CodeRange, i);
        if (address - range.start < range.size)
            return true;
    }
    return false;
}

bool body_find_step(const Body *body, uint64_t address, guint *index)
{
    for (*index = 0; *index < body->steps->len; ++*index)
        if (body_step(body, *index)->address == address)
            return true;
    return false;
}

bool body_is_target(const Body *body, uint64_t address)
{
    return g_hash_table_contains(body->targets, GSIZE_TO_POINTER(address));
}

static bool add_piece(Body *body, CodeRange piece, GError **error)
{
    if (body_holds(body, piece.start))
        return true;
    if (body->code->len == MOST_PIECES) {
        g_set_error(error, CODE_ERROR, 0, "its code lies in over %d pieces", MOST_PIECES);
        return false;
    }
    if (!read_steps(body->function->module, piece, body->steps, error))
        return false;
    g_array_append_val(body->code, piece);
    return true;
}

static bool is_same_function(Module *module, uint64_t address, const Symbol *other)
{
    g_auto(Symbol) symbol = {0};
    module_symbol_at(module, address, &symbol);
    return g_str_equal(symbol.name, other->name) && symbol.variant == other->variant;
}

// Adds the pieces that the steps from `first` on jump to: those of the same function, and while
// `tail_calls` last, other functions.
static bool follow_jumps(Body *body, guint first, unsigned tail_calls, GError **error)
{
    Module *module = body->function->module;
    for (guint i = first; i < body->steps->len; i++) {
        Step jump = *body_step(body, i);
        if (!step_is_direct_jump(&jump) || body_holds(body, jump.target))
            continue;
        g_auto(Symbol) there = {0};
        module_symbol_at(module, jump.target, &there);
        if (there.kind == SYMBOL_PLT)
            continue;
        CodeRange piece = {there.start, there.size};
        if (is_same_function(module, jump.address, &there) || !body_may_leave_at(body, &jump)) {
            if (!add_piece(body, piece, error))
                return false;
        } else if (tail_calls && add_piece(body, piece, NULL)) {
            tail_calls--;
        }
    }
    return true;
}

// A jump into the middle of an instruction means that some of the bytes are data, or are read in
// two ways. A probe there would corrupt the program.
static bool collect_targets(Body *body, GError **error)
{
    g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < body->steps->len; i++)
        g_hash_table_add(starts, GSIZE_TO_POINTER(body_step(body, i)->address));
    for (guint i = 0; i < body->steps->len; i++) {
        const Step *step = body_step(body, i);
        if (!step_is_direct_jump(step) || !body_holds(body, step->target))
            continue;
        if (!g_hash_table_contains(starts, GSIZE_TO_POINTER(step->target))) {
            g_set_error(error, CODE_ERROR, 0,
                        "its code does not decode cleanly: the jump at 0x%" PRIx64
                        " lands inside an instruction",
                        step->address);
            return false;
        }
        g_hash_table_add(body->targets, GSIZE_TO_POINTER(step->target));
    }
    return true;
}

bool body_read(Body *body, const FunctionCode *function, bool follow_tail_calls, GError **error)
{
    *body = (Body){.function = function,
                   .steps = g_array_new(false, false, sizeof(Step)),
                   .code = g_array_new(false, false, sizeof(CodeRange)),
                   .targets = g_hash_table_new(NULL, NULL)};
    for (size_t i = 0; i < function->piece_count; i++)
        if (!add_piece(body, function->pieces[i], error))
            return false;
    if (!follow_jumps(body, 0, 0, error))
        return false;
    body->own_steps = body->steps->len;
    return (!follow_tail_calls || follow_jumps(body, 0, MOST_TAIL_CALLS, error)) &&
           collect_targets(body, error);
}
