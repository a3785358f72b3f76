#include "sampler/probes/planner.h"

#include "sampler/error.h"
#include "sampler/probes/image.h"
#include "symbols/names.h"

#include <inttypes.h>
#include <string.h>

#define refuse(error, ...) sampler_fail(error, SAMPLER_ERROR_FAILED, __VA_ARGS__)

NodePlan *node_plan_new(const char *location, const char *value)
{
    NodePlan *plan = g_new0(NodePlan, 1);
    plan->location = g_intern_string(location);
    plan->value = g_intern_string(value);
    plan->tasks = g_array_new(false, false, sizeof(Task));
    return plan;
}

void node_plan_free(NodePlan *plan)
{
    if (!plan)
        return;
    g_array_unref(plan->tasks);
    g_clear_pointer(&plan->code, g_array_unref);
    g_clear_pointer(&plan->tids, g_array_unref);
    g_free(plan);
}

void blueprint_free(Blueprint *blueprint)
{
    node_plan_free(blueprint->from);
    node_plan_free(blueprint->to);
    g_free(blueprint);
}

NodeId find_serving_node(const Measurements *measurements, const char *location, const char *value)
{
    for (NodeId id = 0; id < measurements->nodes->len; id++) {
        const Node *node = measurements_node(measurements, id);
        if (node->state != NODE_REMOVED && g_str_equal(node->location, location) &&
            (!value || g_strcmp0(node->value, value) == 0))
            return id;
    }
    return NO_ID;
}

// A node that was disarmed is planned anew, which is how the user arms it again.
static bool is_served(const Planner *planner, const NodePlan *plan)
{
    NodeId id = find_serving_node(planner->existing, plan->location, plan->value);
    return id != NO_ID && measurements_node(planner->existing, id)->state != NODE_OVER_BUDGET;
}

static void add_note(NodePlan *plan, const char *note)
{
    if (plan->note && strstr(plan->note, note))
        return;
    g_autofree char *both =
        g_strjoin("; ", plan->note ? plan->note : note, plan->note ? note : NULL, NULL);
    plan->note = g_intern_string(both);
}

static Placement placement_for(const Planner *planner, const Place *place, bool reads_value)
{
    if (!planner->uprobes)
        return PLACE_EXACTLY;
    return reads_value || place->shared_code ? PLACE_KEEPING_VALUES : PLACE_CHEAPLY;
}

static bool find_value(const Planner *planner, const NodePlan *plan, Task *task, GError **error)
{
    Scope scope = {planner->resolver, plan->module, task->meant, &task->site, plan->on_goroutine};
    if (!value_find(&scope, plan->value, &task->value, error))
        return false;
    uint32_t size;
    task->has_value = true;
    return planner->uprobes || !task->value.load_count || value_stack_size(&task->value, &size) ||
           refuse(error,
                  "%s is in memory, which only a uprobe can read at the moment of a hit; "
                  "run ptop with sudo",
                  plan->value);
}

static bool add_task(const Planner *planner, NodePlan *plan, Task task, GError **error)
{
    if (planner->uprobes && !task.site.uprobe_safe)
        return refuse(error,
                      "the kernel cannot safely probe the instruction at 0x%" PRIx64 " in %s",
                      task.site.address, short_module_name(plan->module));
    bool reads =
        task.kind == TASK_PASS || (task.kind == TASK_LEAVE && task.site.kind == SITE_RETURN);
    if (plan->value && reads && !find_value(planner, plan, &task, error))
        return false;
    g_array_append_val(plan->tasks, task);
    return true;
}

static bool add_instruction(const Planner *planner, NodePlan *plan, const Place *place,
                            uint64_t address, GError **error)
{
    Task task = {.kind = TASK_PASS, .meant = address};
    return find_site(place->module, address, placement_for(planner, place, plan->value != NULL),
                     &task.site, error) &&
           add_task(planner, plan, task, error);
}

static bool is_clone(const Place *place, uint64_t address)
{
    for (guint i = 0; i < place->function->pieces->len; i++) {
        const Piece *piece = &g_array_index(place->function->pieces, Piece, i);
        if (piece->start == address)
            return piece->kind != PIECE_MAIN;
    }
    return false;
}

// Unoptimised code stores its parameters in the prologue, so they are read after it.
static bool add_entry(const Planner *planner, NodePlan *plan, const Place *place, Task task,
                      GError **error)
{
    if (plan->value && value_is_argument(plan->value) && is_clone(place, task.meant))
        return refuse(error,
                      "the compiler made a copy of %s with other arguments; name the parameter",
                      place->name);
    Task trial = task;
    bool in_place =
        !plan->value || (find_value(planner, plan, &trial, NULL) &&
                         (!trial.value.load_count || trial.value.dwarf_register != REGISTER_SP ||
                          trial.value.offset + trial.value.loads[0] > 0) &&
                         (!trial.value.load_count || trial.value.dwarf_register != REGISTER_FP));
    uint64_t body = in_place || value_is_argument(plan->value)
                        ? task.meant
                        : line_resolver_skip_prologue(planner->resolver, place->module, task.meant);
    return body == task.meant ? add_task(planner, plan, task, error)
                              : add_instruction(planner, plan, place, body, error);
}

static bool find_sites(const Planner *planner, const Place *place, Placement placement, bool follow,
                       FunctionSites *found, GError **error)
{
    g_auto(FunctionCode) code = place_code(place);
    if (follow && find_function_sites(&code, placement, true, found, NULL) &&
        (planner->uprobes || found->sites->len <= planner->free_breakpoints))
        return true;
    function_sites_clear(found);
    return find_function_sites(&code, placement, false, found, error);
}

static bool plan_entries(const Planner *planner, NodePlan *plan, const Place *place, GError **error)
{
    g_auto(FunctionSites) found = {0};
    g_auto(FunctionCode) code = place_code(place);
    if (!find_sites(planner, place, placement_for(planner, place, plan->value != NULL), false,
                    &found, error))
        return false;
    plan->on_goroutine = found.on_goroutine;
    for (guint i = 0; i < found.sites->len; i++) {
        Site site = g_array_index(found.sites, Site, i);
        if (site.kind == SITE_ENTRY &&
            !add_entry(planner, plan, place, (Task){TASK_PASS, site, .meant = code.entries[i]},
                       error))
            return false;
        if (site.kind == SITE_LOOP &&
            !add_task(planner, plan, (Task){TASK_LOOP, site, .meant = site.address}, error))
            return false;
    }
    return true;
}

static bool plan_return(const Planner *planner, NodePlan *plan, const Place *place, GError **error)
{
    if (!place->function)
        return refuse(error, "only a function that is not inlined has a return; count it with "
                             "--node, or time it between two lines with --leg");
    // It shares the entry's site with the entry's own node.
    g_autofree char *entry_location =
        g_strndup(plan->location, strlen(plan->location) - strlen(RETURN_SUFFIX));
    NodeId entry = find_serving_node(planner->existing, entry_location, NULL);
    bool entry_reads = entry != NO_ID && measurements_node(planner->existing, entry)->value;
    g_auto(FunctionSites) found = {0};
    g_auto(FunctionCode) code = place_code(place);
    if (!find_sites(planner, place, placement_for(planner, place, entry_reads), true, &found,
                    error))
        return false;
    plan->on_goroutine = found.on_goroutine;
    plan->code = g_array_ref(found.code);
    static const TaskKind kinds[] = {[SITE_ENTRY] = TASK_ENTER,
                                     [SITE_LOOP] = TASK_LOOP,
                                     [SITE_RETURN] = TASK_LEAVE,
                                     [SITE_TAIL_CALL] = TASK_LEAVE};
    for (guint i = 0; i < found.sites->len; i++) {
        Site site = g_array_index(found.sites, Site, i);
        bool returns_own = site.kind == SITE_RETURN && g_strcmp0(plan->value, RETURN_VALUE) == 0;
        Task task = {kinds[site.kind], site, .meant = site.address};
        if (site.kind == SITE_ENTRY || returns_own)
            task.meant = code.entries[returns_own ? 0 : i];
        if (site.kind == SITE_TAIL_CALL)
            add_note(plan, "a call that leaves by a tail call ends there");
        if (!add_task(planner, plan, task, error))
            return false;
    }
    return true;
}

static bool plan_place(const Planner *planner, NodePlan *plan, const Place *place, GError **error)
{
    plan->module = place->module;
    if (plan->tids)
        add_note(plan, "only in the chosen threads");
    if (place->may_miss)
        add_note(plan,
                 "the compiler split or duplicated this line, and only its first part counts");
    plan->bias = place->bias;
    if (g_str_has_suffix(plan->location, RETURN_SUFFIX))
        return plan_return(planner, plan, place, error);
    if (place->function) {
        plan->function = g_intern_string(place->function->name);
        if (!g_str_equal(place->name, place->function->name)) {
            g_autofree char *note =
                g_strdup_printf("probed as %s, the implementation in use", place->function->name);
            add_note(plan, note);
        }
        if (!plan_entries(planner, plan, place, error))
            return false;
        // Go resumes a preempted goroutine in a way that makes the CPU trap at the same place
        // again.
        if (plan->on_goroutine && !planner->uprobes)
            add_note(plan, "a hit at which Go preempts is seen twice");
    }
    for (guint i = 0; i < place->addresses->len; i++)
        if (!add_instruction(planner, plan, place, g_array_index(place->addresses, uint64_t, i),
                             error))
            return false;
    return true;
}

// `place` is NULL to look the location up.
static NodePlan *plan_node(const Planner *planner, const ProbeRequest *request, const char *text,
                           const Place *place, GError **error)
{
    g_autoptr(NodePlan) plan =
        node_plan_new(text, request->kind == PROBE_VALUE ? request->detail : NULL);
    plan->shape = request->shape;
    plan->tids = request->tids ? g_array_copy(request->tids) : NULL;
    if (is_served(planner, plan))
        return g_steal_pointer(&plan);
    g_auto(Location) location = {0};
    g_autoptr(Place) found = NULL;
    if (!place && location_parse(text, &location, error)) {
        bool inlined = !location.at_return && !(plan->value && value_is_argument(plan->value));
        place = found = locator_find(planner->locator, &location, inlined, error);
    }
    return place && plan_place(planner, plan, place, error) ? g_steal_pointer(&plan) : NULL;
}

static Blueprint *plan_leg(const Planner *planner, const ProbeRequest *request, const char *from,
                           const char *to, const Place *place, GError **error)
{
    g_autoptr(Blueprint) blueprint = g_new0(Blueprint, 1);
    blueprint->kind = place ? LEG_CALL : LEG_NAMED;
    blueprint->shape = request->shape;
    blueprint->from = plan_node(planner, request, from, place, error);
    if (blueprint->from)
        blueprint->to = plan_node(planner, request, to, place, error);
    return blueprint->to ? g_steal_pointer(&blueprint) : NULL;
}

Blueprint *plan_timing(const Planner *planner, const ProbeRequest *request, const Place *place,
                       const char *location, GError **error)
{
    g_autofree char *end = g_strconcat(location, RETURN_SUFFIX, NULL);
    return plan_leg(planner, request, location, end, place, error);
}

Place *plan_find_function(const Planner *planner, const ProbeRequest *request, GError **error)
{
    g_auto(Location) location = {0};
    g_autoptr(Place) place = NULL;
    if (request->frame.module)
        place = locator_find_frame(planner->locator, request->frame, request->location, error);
    else if (location_parse(request->location, &location, error))
        place = locator_find(planner->locator, &location, false, error);
    if (!place || (place->function && !location.at_return))
        return g_steal_pointer(&place);
    g_set_error(error, SAMPLER_ERROR, SAMPLER_ERROR_FAILED,
                "it is %s; count it with --node, or time it between two lines with --leg",
                location.line || location.has_offset || location.at_return
                    ? "not a whole function"
                    : "inlined wherever it is used, so it has no return");
    return NULL;
}

char *plan_name_function(const Planner *planner, const Place *place)
{
    const char *module = short_module_name(place->module);
    if (place->function->variant)
        return g_strdup_printf("%s+0x%" PRIx64, module,
                               g_array_index(place->function->pieces, Piece, 0).start);
    NodeId id = find_serving_node(planner->existing, place->name, NULL);
    if (id != NO_ID && g_strcmp0(measurements_node(planner->existing, id)->module, module) != 0)
        return g_strdup_printf("%s:%s", module, place->name);
    return g_strdup(place->name);
}

static bool is_timing(const ProbeRequest *request)
{
    if (request->kind != PROBE_LEG)
        return request->kind == PROBE_TIME;
    return g_str_has_prefix(request->detail, request->location) &&
           g_str_equal(request->detail + strlen(request->location), RETURN_SUFFIX);
}

Blueprint *plan_request(const Planner *planner, const ProbeRequest *request, GError **error)
{
    if (is_timing(request)) {
        g_autoptr(Place) place = plan_find_function(planner, request, error);
        if (!place)
            return NULL;
        g_autofree char *location = request->frame.module ? plan_name_function(planner, place)
                                                          : g_strdup(request->location);
        return plan_timing(planner, request, place, location, error);
    }
    if (request->kind == PROBE_LEG)
        return plan_leg(planner, request, request->location, request->detail, NULL, error);

    bool at_return = g_strcmp0(request->detail, RETURN_VALUE) == 0 &&
                     !g_str_has_suffix(request->location, RETURN_SUFFIX);
    g_autofree char *location =
        g_strconcat(request->location, at_return ? RETURN_SUFFIX : "", NULL);
    g_autoptr(Blueprint) blueprint = g_new0(Blueprint, 1);
    blueprint->from = plan_node(planner, request, location, NULL, error);
    return blueprint->from ? g_steal_pointer(&blueprint) : NULL;
}
