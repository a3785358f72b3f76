#include "symbols/code/sites.h"

#include "symbols/code/body.h"
#include "symbols/code/decoder_x86_64.h"
#include "symbols/names.h"

#include <inttypes.h>

enum { MOST_SKIPPED = 8, GO_PROLOGUE_STEPS = 5 };

void function_sites_clear(FunctionSites *found)
{
    g_clear_pointer(&found->sites, g_array_unref);
    g_clear_pointer(&found->code, g_array_unref);
}

static Site site_on(const Step *step, SiteKind kind)
{
    bool jumps = kind == SITE_LOOP || kind == SITE_TAIL_CALL;
    return (Site){.address = step->address,
                  .kind = kind,
                  .condition = (int8_t)(jumps ? step->condition : NO_CONDITION),
                  .target_register = (int8_t)(jumps ? step->target_register : NO_REGISTER),
                  .emulated = step->emulated,
                  .uprobe_safe = step->uprobe_safe};
}

// Whether some code is reached in a way that the instructions do not show, such as by a switch.
static bool has_hidden_targets(const Body *body)
{
    bool reached = true;
    for (guint i = 0; i < body->steps->len; i++) {
        const Step *step = body_step(body, i);
        reached |= body_is_target(body, step->address);
        for (size_t j = 0; j < body->function->entry_count; j++)
            reached |= step->address == body->function->entries[j];
        if (!reached && !step->padding)
            return true;
        reached &= step->flow != FLOW_JUMP && step->flow != FLOW_INDIRECT_JUMP &&
                   step->flow != FLOW_RETURN;
    }
    return false;
}

static bool has_indirect_jump(const Body *body)
{
    for (guint i = 0; i < body->steps->len; i++)
        if (body_step(body, i)->flow == FLOW_INDIRECT_JUMP)
            return true;
    return false;
}

typedef enum { TO_EMULATED, TO_SAFE, TO_SAFE_KEEPING_VALUES } Move;

static bool may_pass(const Step *step, Move move)
{
    if (move == TO_EMULATED)
        return step->trivial;
    return step->inert || (move == TO_SAFE && step->atomic);
}

// Moves on from a step, within its basic block.
static bool move_site(const Body *body, guint index, Move move, Site *site)
{
    int32_t pushed = 0;
    for (guint i = index; i < body->steps->len && i <= index + MOST_SKIPPED; i++) {
        const Step *step = body_step(body, i);
        if (i > index && (body_is_target(body, step->address) ||
                          step->address - step[-1].address > ZYDIS_MAX_INSTRUCTION_LENGTH))
            break;
        if (move == TO_EMULATED ? step->emulated : step->uprobe_safe) {
            *site = site_on(step, site->kind);
            site->pushed = pushed;
            return true;
        }
        if (step->flow != FLOW_ON || !may_pass(step, move))
            break;
        pushed += step->pushed;
    }
    return false;
}

static Site place_site(const Body *body, guint index, SiteKind kind, Placement placement)
{
    Site site = site_on(body_step(body, index), kind);
    // A switch may jump to any instruction but those of a prologue.
    bool may_move = placement == PLACE_CHEAPLY && (kind == SITE_ENTRY || !has_indirect_jump(body));
    if (!(may_move && move_site(body, index, TO_EMULATED, &site)) && placement != PLACE_EXACTLY)
        move_site(body, index, may_move ? TO_SAFE : TO_SAFE_KEEPING_VALUES, &site);
    return site;
}

// A Go function starts again after growing its stack, but passes its stack check once per call.
static bool skip_stack_check(const Body *body, guint *index)
{
    Extent section;
    for (guint i = *index; i < *index + GO_PROLOGUE_STEPS && i + 2 < body->steps->len; i++) {
        if (body_step(body, i)->stack_check && body_step(body, i + 1)->flow == FLOW_BRANCH &&
            module_find_section(body->function->module, ".go.buildinfo", &section)) {
            *index = i + 2;
            return true;
        }
    }
    return false;
}

static bool find_instruction(const Body *body, uint64_t address, guint *index, GError **error)
{
    if (body_find_step(body, address, index))
        return true;
    g_set_error(error, CODE_ERROR, 0, "no instruction starts at 0x%" PRIx64, address);
    return false;
}

static bool add_entries(const Body *body, Placement placement, FunctionSites *found, GError **error)
{
    for (size_t i = 0; i < body->function->entry_count; i++) {
        guint index;
        if (!find_instruction(body, body->function->entries[i], &index, error))
            return false;
        found->on_goroutine = skip_stack_check(body, &index);
        Site site = place_site(body, index, SITE_ENTRY, placement);
        g_array_append_val(found->sites, site);
    }
    return true;
}

static bool is_entry(const FunctionCode *function, uint64_t address)
{
    for (size_t i = 0; i < function->entry_count; i++)
        if (function->entries[i] == address)
            return true;
    return false;
}

// SITE_PLAIN for a step that needs no probe.
static SiteKind kind_of_step(const Body *body, guint index, bool hidden_targets)
{
    const Step *step = body_step(body, index);
    if (step->flow == FLOW_RETURN)
        return SITE_RETURN;
    if (step_is_direct_jump(step) && is_entry(body->function, step->target))
        return index < body->own_steps ? SITE_LOOP : SITE_TAIL_CALL;
    if (step_is_direct_jump(step))
        return body_holds(body, step->target) ? SITE_PLAIN : SITE_TAIL_CALL;
    if (step->flow != FLOW_INDIRECT_JUMP || ((step->switches || step->indexed) && hidden_targets))
        return SITE_PLAIN;
    return body_may_leave_at(body, step) ? SITE_TAIL_CALL : SITE_PLAIN;
}

static bool add_exits(const Body *body, FunctionSites *found, GError **error)
{
    bool hidden_targets = has_hidden_targets(body);
    for (guint i = 0; i < body->steps->len; i++) {
        SiteKind kind = kind_of_step(body, i, hidden_targets);
        if (kind == SITE_PLAIN || (kind == SITE_LOOP && found->on_goroutine))
            continue;
        Site site = site_on(body_step(body, i), kind);
        if (site.condition == ODD_CONDITION) {
            g_set_error(error, CODE_ERROR, 0, "the jump at 0x%" PRIx64 " cannot be followed",
                        site.address);
            return false;
        }
        g_array_append_val(found->sites, site);
    }
    return true;
}

bool find_function_sites(const FunctionCode *function, Placement placement, bool follow_tail_calls,
                         FunctionSites *found, GError **error)
{
    g_auto(Body) body = {0};
    if (!body_read(&body, function, follow_tail_calls, error))
        return false;
    *found = (FunctionSites){.sites = g_array_new(false, false, sizeof(Site)),
                             .code = g_array_ref(body.code)};
    return add_entries(&body, placement, found, error) && add_exits(&body, found, error);
}

bool find_site(Module *module, uint64_t address, Placement placement, Site *site, GError **error)
{
    g_auto(Symbol) symbol = {0};
    module_symbol_at(module, address, &symbol);
    CodeRange piece = {symbol.start, symbol.size};
    FunctionCode function = {module, &symbol.start, 1, &piece, 1};
    g_auto(Body) body = {0};
    guint index;
    if (!body_read(&body, &function, false, error) ||
        !find_instruction(&body, address, &index, error))
        return false;
    if (address == symbol.start)
        skip_stack_check(&body, &index);
    *site = place_site(&body, index, SITE_PLAIN, placement);
    return true;
}

GArray *find_callees(const FunctionCode *function, GError **error)
{
    g_auto(Body) body = {0};
    if (!body_read(&body, function, false, error))
        return NULL;
    GArray *callees = g_array_new(false, false, sizeof(Callee));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < body.steps->len; i++) {
        const Step *step = body_step(&body, i);
        Callee callee = {step->target,
                         step->flow == FLOW_INDIRECT_CALL || step->flow == FLOW_INDIRECT_JUMP};
        if (callee.address && !body_holds(&body, callee.address) &&
            g_hash_table_add(seen, GSIZE_TO_POINTER(callee.address)))
            g_array_append_val(callees, callee);
    }
    return callees;
}
