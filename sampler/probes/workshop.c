#include "sampler/probes/workshop.h"

#include "sampler/error.h"

// The kernel takes some 60 ms to disarm each.
enum { MOST_CALLEES = 64 };

static Planner planner_for(const Workshop *workshop, const Measurements *existing)
{
    return (Planner){workshop->locator, workshop->resolver, existing, workshop->uprobes,
                     workshop->free_breakpoints(workshop->data)};
}

static bool can_return(const NodePlan *plan)
{
    for (guint i = 0; i < plan->tasks->len; i++)
        if (g_array_index(plan->tasks, Task, i).kind == TASK_LEAVE)
            return true;
    return plan->tasks->len == 0;
}

static bool time_callee(const Workshop *workshop, const ProbeRequest *request, const Place *callee,
                        GError **error)
{
    g_autoptr(Measurements) existing = probes_read(workshop->probes);
    Planner planner = planner_for(workshop, existing);
    g_autofree char *location = plan_name_function(&planner, callee);
    g_autoptr(Blueprint) blueprint = plan_timing(&planner, request, callee, location, error);
    if (blueprint &&
        (!can_return(blueprint->to) || workshop->add(workshop->data, blueprint, error)))
        return true;
    g_prefix_error(error, "%s: ", callee->name);
    return false;
}

static bool time_callees(const Workshop *workshop, const Planner *planner,
                         const ProbeRequest *request, GError **error)
{
    g_autoptr(Place) place = plan_find_function(planner, request, error);
    g_autoptr(GPtrArray) callees =
        place ? locator_find_callees(workshop->locator, place, error) : NULL;
    if (!callees)
        return false;
    if (callees->len == 0)
        return sampler_fail(error, SAMPLER_ERROR_FAILED, "it calls no function directly");
    if (callees->len > MOST_CALLEES)
        return sampler_fail(error, SAMPLER_ERROR_FAILED,
                            "it has %u, and at most %d are timed at once; time them one by one",
                            callees->len, MOST_CALLEES);
    g_autoptr(GError) first = NULL;
    guint refused = 0;
    for (guint i = 0; i < callees->len; i++)
        refused += !time_callee(workshop, request, callees->pdata[i], first ? NULL : &first);
    if (first) {
        g_autofree char *message =
            g_strdup_printf("%u of the %u callees of %s are not timed; %s", refused, callees->len,
                            place->name, first->message);
        workshop->notice(workshop->data, message);
    }
    return true;
}

static void name_request(const ProbeRequest *request, GError **error)
{
    static const struct {
        const char *verb, *joint;
    } words[] = {[PROBE_NODE] = {"count", ""},
                 [PROBE_VALUE] = {"read", "="},
                 [PROBE_LEG] = {"time", ".."},
                 [PROBE_TIME] = {"time", ""},
                 [PROBE_CALLEES] = {"time the callees of", ""}};
    g_prefix_error(error, "cannot %s %s%s%s: ", words[request->kind].verb, request->location,
                   words[request->kind].joint, request->detail ? request->detail : "");
}

static bool serve_request(const Workshop *workshop, const ProbeRequest *request, GError **error)
{
    g_autoptr(Measurements) existing = probes_read(workshop->probes);
    Planner planner = planner_for(workshop, existing);
    if (request->kind == PROBE_CALLEES)
        return time_callees(workshop, &planner, request, error);
    g_autoptr(Blueprint) blueprint = plan_request(&planner, request, error);
    return blueprint && workshop->add(workshop->data, blueprint, error);
}

bool serve_requests(const Workshop *workshop, const GPtrArray *requests, GError **error)
{
    // Values come first, so that one node serves all that is asked of a location.
    for (int values = 1; values >= 0; values--) {
        for (guint i = 0; i < requests->len; i++) {
            const ProbeRequest *request = requests->pdata[i];
            if ((request->kind == PROBE_VALUE) == values &&
                !serve_request(workshop, request, error)) {
                name_request(request, error);
                return false;
            }
        }
    }
    return true;
}
