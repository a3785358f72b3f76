#include "model/probes/measurements.h"

enum { FEWEST_SAMPLES_FOR_A_SHARE = 20 };

static void clear_node(void *node)
{
    histogram_free(((Node *)node)->values);
}

static void clear_leg(void *data)
{
    Leg *leg = data;
    histogram_free(leg->times);
    g_hash_table_unref(leg->calls);
}

static GHashTable *new_calls(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

Measurements *measurements_new(void)
{
    Measurements *measurements = g_new0(Measurements, 1);
    measurements->nodes = g_array_new(false, false, sizeof(Node));
    measurements->legs = g_array_new(false, false, sizeof(Leg));
    g_array_set_clear_func(measurements->nodes, clear_node);
    g_array_set_clear_func(measurements->legs, clear_leg);
    return measurements;
}

void measurements_free(Measurements *measurements)
{
    if (!measurements)
        return;
    g_array_unref(measurements->nodes);
    g_array_unref(measurements->legs);
    g_free(measurements);
}

void leg_add_calls(Leg *leg, const char *caller, uint64_t count, uint64_t total_ns)
{
    Call *call = g_hash_table_lookup(leg->calls, caller);
    if (!call) {
        call = g_new0(Call, 1);
        call->caller = caller;
        g_hash_table_insert(leg->calls, (void *)caller, call);
    }
    call->count += count;
    call->total_ns += total_ns;
}

static void add_calls_to_leg(void *caller, void *data, void *leg)
{
    const Call *call = data;
    leg_add_calls(leg, caller, call->count, call->total_ns);
}

static Node copy_node(const Node *node)
{
    Node copy = *node;
    copy.values = node->values ? histogram_copy(node->values) : NULL;
    return copy;
}

static Leg copy_leg(const Leg *leg)
{
    Leg copy = *leg;
    copy.times = histogram_copy(leg->times);
    copy.calls = new_calls();
    g_hash_table_foreach(leg->calls, add_calls_to_leg, &copy);
    return copy;
}

static NodeId append_node(Measurements *measurements, Node node)
{
    return g_array_append_val(measurements->nodes, node)->len - 1;
}

static LegId append_leg(Measurements *measurements, Leg leg)
{
    return g_array_append_val(measurements->legs, leg)->len - 1;
}

Measurements *measurements_copy(const Measurements *measurements)
{
    Measurements *copy = measurements_new();
    copy->totals = measurements->totals;
    copy->mechanism = measurements->mechanism;
    for (NodeId id = 0; id < measurements->nodes->len; id++)
        append_node(copy, copy_node(measurements_node(measurements, id)));
    for (LegId id = 0; id < measurements->legs->len; id++)
        append_leg(copy, copy_leg(measurements_leg(measurements, id)));
    return copy;
}

NodeId measurements_find_node(const Measurements *measurements, const char *location,
                              const char *value)
{
    for (NodeId id = 0; id < measurements->nodes->len; id++) {
        const Node *node = measurements_node(measurements, id);
        if (node->state != NODE_REMOVED && g_str_equal(node->location, location) &&
            g_strcmp0(node->value, value) == 0)
            return id;
    }
    return NO_ID;
}

LegId measurements_find_leg(const Measurements *measurements, NodeId from, NodeId to)
{
    for (LegId id = 0; id < measurements->legs->len; id++) {
        const Leg *leg = measurements_leg(measurements, id);
        if (!leg->removed && leg->from == from && leg->to == to)
            return id;
    }
    return NO_ID;
}

NodeId measurements_add_node(Measurements *measurements, const char *location, const char *value,
                             const HistogramShape *shape)
{
    return append_node(measurements, (Node){.location = g_intern_string(location),
                                            .value = g_intern_string(value),
                                            .values = value ? histogram_new(shape) : NULL});
}

LegId measurements_add_leg(Measurements *measurements, NodeId from, NodeId to, LegKind kind,
                           const HistogramShape *shape)
{
    Leg leg = {.from = from, .to = to, .kind = kind};
    leg.times = histogram_new(shape);
    leg.calls = new_calls();
    return append_leg(measurements, leg);
}

void measurements_remove_node(Measurements *measurements, NodeId id)
{
    measurements_node(measurements, id)->state = NODE_REMOVED;
    for (LegId i = 0; i < measurements->legs->len; i++) {
        Leg *leg = measurements_leg(measurements, i);
        leg->removed |= leg->from == id || leg->to == id;
    }
}

void measurements_clear(Measurements *measurements)
{
    measurements->totals = (ProbeTotals){0};
    for (NodeId id = 0; id < measurements->nodes->len; id++) {
        Node *node = measurements_node(measurements, id);
        node->hits = node->unread = 0;
        if (node->values)
            histogram_clear(node->values);
    }
    for (LegId id = 0; id < measurements->legs->len; id++) {
        Leg *leg = measurements_leg(measurements, id);
        leg->ignored = 0;
        leg->running = leg->waiting = (Tally){0};
        histogram_clear(leg->times);
        g_hash_table_remove_all(leg->calls);
    }
}

static NodeId merge_node(Measurements *measurements, const Node *other, bool add_missing)
{
    if (other->state == NODE_REMOVED)
        return NO_ID;
    NodeId id = measurements_find_node(measurements, other->location, other->value);
    if (id == NO_ID)
        return add_missing ? append_node(measurements, copy_node(other)) : NO_ID;
    Node *node = measurements_node(measurements, id);
    node->hits += other->hits;
    node->unread += other->unread;
    if (add_missing && other->state == NODE_OVER_BUDGET)
        node->state = other->state;
    if (node->values)
        histogram_merge(node->values, other->values);
    return id;
}

static void add_tally(Tally *tally, Tally more)
{
    tally->weight += more.weight;
    tally->samples += more.samples;
}

// `other` has the ids of this set's nodes.
static LegId merge_leg(Measurements *measurements, const Leg *other, bool add_missing)
{
    if (other->removed || other->from == NO_ID || other->to == NO_ID)
        return NO_ID;
    LegId id = measurements_find_leg(measurements, other->from, other->to);
    if (id == NO_ID)
        return add_missing ? append_leg(measurements, copy_leg(other)) : NO_ID;
    Leg *leg = measurements_leg(measurements, id);
    leg->ignored += other->ignored;
    add_tally(&leg->running, other->running);
    add_tally(&leg->waiting, other->waiting);
    histogram_merge(leg->times, other->times);
    g_hash_table_foreach(other->calls, add_calls_to_leg, leg);
    return id;
}

static void merge_totals(ProbeTotals *totals, const ProbeTotals *other)
{
    totals->hits += other->hits;
    totals->probe_ns += other->probe_ns;
    totals->lost += other->lost;
    totals->unlisted += other->unlisted;
    totals->sample_floor_ns = MAX(totals->sample_floor_ns, other->sample_floor_ns);
}

GArray *measurements_merge(Measurements *measurements, const Measurements *other, bool add_missing)
{
    merge_totals(&measurements->totals, &other->totals);
    if (!measurements->mechanism)
        measurements->mechanism = other->mechanism;
    g_autofree NodeId *nodes = g_new(NodeId, other->nodes->len);
    for (NodeId id = 0; id < other->nodes->len; id++)
        nodes[id] = merge_node(measurements, measurements_node(other, id), add_missing);
    GArray *legs = g_array_new(false, false, sizeof(LegId));
    for (LegId id = 0; id < other->legs->len; id++) {
        Leg leg = *measurements_leg(other, id);
        leg.from = nodes[leg.from];
        leg.to = nodes[leg.to];
        LegId merged = merge_leg(measurements, &leg, add_missing);
        g_array_append_val(legs, merged);
    }
    return legs;
}

bool measurements_are_empty(const Measurements *measurements)
{
    for (NodeId id = 0; id < measurements->nodes->len; id++)
        if (measurements_node(measurements, id)->state != NODE_REMOVED)
            return false;
    return true;
}

uint64_t measurements_measured_ns(const Measurements *measurements)
{
    uint64_t sum = 0;
    for (LegId id = 0; id < measurements->legs->len; id++) {
        const Leg *leg = measurements_leg(measurements, id);
        if (!leg->removed)
            sum += (uint64_t)histogram_totals(leg->times)->sum;
    }
    return sum;
}

static int longest_first(const void *left, const void *right)
{
    const Call *a = left, *b = right;
    if (a->total_ns != b->total_ns)
        return a->total_ns > b->total_ns ? -1 : 1;
    return g_strcmp0(a->caller, b->caller);
}

static const char *callee_of(const Measurements *measurements, const Leg *leg)
{
    const Node *entry = measurements_node(measurements, leg->from);
    return entry->function ? entry->function : entry->location;
}

GArray *measurements_timed(const Measurements *measurements)
{
    GArray *calls = g_array_new(false, false, sizeof(Call));
    for (LegId id = 0; id < measurements->legs->len; id++) {
        const Leg *leg = measurements_leg(measurements, id);
        const HistogramTotals *totals = histogram_totals(leg->times);
        Call call = {NULL, callee_of(measurements, leg), totals->count, (uint64_t)totals->sum};
        if (!leg->removed && leg->kind == LEG_CALL)
            g_array_append_val(calls, call);
    }
    return calls;
}

GArray *measurements_calls(const Measurements *measurements, LegId only)
{
    GArray *calls = g_array_new(false, false, sizeof(Call));
    for (LegId id = 0; id < measurements->legs->len; id++) {
        const Leg *leg = measurements_leg(measurements, id);
        if (leg->removed || (only != NO_ID && id != only))
            continue;
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, leg->calls);
        for (void *stored; g_hash_table_iter_next(&iterator, NULL, &stored);) {
            Call call = *(Call *)stored;
            call.callee = callee_of(measurements, leg);
            g_array_append_val(calls, call);
        }
    }
    g_array_sort(calls, longest_first);
    return calls;
}

bool leg_running_share(const Leg *leg, double *share)
{
    double weight = (double)leg->running.weight + (double)leg->waiting.weight;
    if (leg->running.samples + leg->waiting.samples < FEWEST_SAMPLES_FOR_A_SHARE || weight == 0)
        return false;
    *share = (double)leg->running.weight / weight;
    return true;
}
