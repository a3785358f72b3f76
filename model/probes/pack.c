#include "model/probes/pack.h"

#include "model/probes/probes.pb-c.h"

enum { SAMPLE_WORDS = 7, COVER_WORDS = 3 };

// Zeroed memory that lasts as long as `pool`.
static void *pool_alloc(GPtrArray *pool, size_t count, size_t size)
{
    void *memory = g_malloc0_n(count, size);
    g_ptr_array_add(pool, memory);
    return memory;
}

#define POOL_NEW(pool, Type, count) ((Type *)pool_alloc(pool, count, sizeof(Type)))

static char *pack_text(const char *text)
{
    return (char *)(text ? text : "");
}

static Packed__Histogram *pack_histogram(GPtrArray *pool, const Histogram *histogram)
{
    const HistogramShape *shape = histogram_shape(histogram);
    const HistogramTotals *totals = histogram_totals(histogram);
    Packed__Histogram *packed = POOL_NEW(pool, Packed__Histogram, 1);
    packed__histogram__init(packed);
    packed->linear = shape->linear;
    packed->start = shape->base;
    packed->scale = shape->scale;
    packed->count = totals->count;
    packed->sum = totals->sum;
    packed->min = totals->min;
    packed->max = totals->max;
    packed->underflow = totals->underflow;
    packed->overflow = totals->overflow;

    g_autoptr(GArray) own = histogram_buckets(histogram, MAX_BUCKETS);
    packed->n_counts = shape->buckets;
    packed->counts = POOL_NEW(pool, uint64_t, shape->buckets);
    for (uint32_t i = 0; i < shape->buckets; i++)
        packed->counts[i] = g_array_index(own, Bucket, i).count;

    g_autoptr(GArray) fine = histogram_fine_buckets(histogram);
    packed->n_fine_starts = packed->n_fine_counts = fine->len;
    packed->fine_starts = POOL_NEW(pool, int64_t, fine->len);
    packed->fine_counts = POOL_NEW(pool, uint64_t, fine->len);
    for (guint i = 0; i < fine->len; i++) {
        packed->fine_starts[i] = g_array_index(fine, Bucket, i).from;
        packed->fine_counts[i] = g_array_index(fine, Bucket, i).count;
    }
    return packed;
}

static Packed__Node *pack_node(GPtrArray *pool, const Node *node)
{
    Packed__Node *packed = POOL_NEW(pool, Packed__Node, 1);
    packed__node__init(packed);
    packed->location = pack_text(node->location);
    packed->value = pack_text(node->value);
    packed->function = pack_text(node->function);
    packed->module = pack_text(node->module);
    packed->note = pack_text(node->note);
    packed->over_budget = node->state == NODE_OVER_BUDGET;
    packed->hits = node->hits;
    packed->unread = node->unread;
    packed->values = node->values ? pack_histogram(pool, node->values) : NULL;
    return packed;
}

static Packed__Leg *pack_leg(GPtrArray *pool, const Measurements *measurements, LegId id)
{
    const Leg *leg = measurements_leg(measurements, id);
    Packed__Leg *packed = POOL_NEW(pool, Packed__Leg, 1);
    packed__leg__init(packed);
    packed->from = leg->from;
    packed->to = leg->to;
    packed->kind = leg->kind;
    packed->ignored = leg->ignored;
    packed->times = pack_histogram(pool, leg->times);
    packed->running_ns = leg->running.weight;
    packed->running_samples = leg->running.samples;
    packed->waiting_ns = leg->waiting.weight;
    packed->waiting_samples = leg->waiting.samples;

    g_autoptr(GArray) calls = measurements_calls(measurements, id);
    packed->n_callers = packed->n_call_counts = packed->n_call_ns = calls->len;
    packed->callers = POOL_NEW(pool, char *, calls->len);
    packed->call_counts = POOL_NEW(pool, uint64_t, calls->len);
    packed->call_ns = POOL_NEW(pool, uint64_t, calls->len);
    for (guint i = 0; i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        packed->callers[i] = pack_text(call->caller);
        packed->call_counts[i] = call->count;
        packed->call_ns[i] = call->total_ns;
    }
    return packed;
}

static void pack_sample(void *words, const LoggedSample *sample)
{
    const Fact *fact = &sample->fact;
    uint64_t head[SAMPLE_WORDS] = {fact->time_ns,      fact->thread,       fact->stack,
                                   fact->counts_in,    fact->tally.weight, fact->tally.samples,
                                   sample->cover_count};
    g_array_append_vals(words, head, SAMPLE_WORDS);
    for (uint32_t i = 0; i < sample->cover_count; i++) {
        const Cover *cover = &sample->covers[i];
        uint64_t tail[COVER_WORDS] = {cover->leg, cover->shortest_ns, cover->longest_ns};
        g_array_append_vals(words, tail, COVER_WORDS);
    }
}

GBytes *pack_measurements(const Measurements *measurements, const SampleLog *samples)
{
    g_autoptr(GPtrArray) pool = g_ptr_array_new_with_free_func(g_free);
    Packed__Probes packed = PACKED__PROBES__INIT;
    packed.mechanism = pack_text(measurements->mechanism);
    packed.hits = measurements->totals.hits;
    packed.probe_ns = measurements->totals.probe_ns;
    packed.lost = measurements->totals.lost;
    packed.unlisted = measurements->totals.unlisted;
    packed.sample_floor_ns = measurements->totals.sample_floor_ns;

    packed.n_nodes = measurements->nodes->len;
    packed.nodes = POOL_NEW(pool, Packed__Node *, packed.n_nodes);
    for (NodeId id = 0; id < packed.n_nodes; id++)
        packed.nodes[id] = pack_node(pool, measurements_node(measurements, id));
    packed.n_legs = measurements->legs->len;
    packed.legs = POOL_NEW(pool, Packed__Leg *, packed.n_legs);
    for (LegId id = 0; id < packed.n_legs; id++)
        packed.legs[id] = pack_leg(pool, measurements, id);

    g_autoptr(GArray) words = g_array_new(false, false, sizeof(uint64_t));
    sample_log_foreach(samples, pack_sample, words);
    packed.n_samples = words->len;
    packed.samples = (uint64_t *)(void *)words->data;

    uint8_t *bytes = g_malloc(packed__probes__get_packed_size(&packed));
    return g_bytes_new_take(bytes, packed__probes__pack(&packed, bytes));
}

static const char *unpack_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return *valid ? g_intern_string(valid) : NULL;
}

// Replaces `*histogram`, unless the packed one is damaged.
static bool unpack_histogram(const Packed__Histogram *packed, Histogram **histogram)
{
    if (!packed || packed->n_fine_starts != packed->n_fine_counts || packed->n_counts > MAX_BUCKETS)
        return false;
    g_autofree Bucket *fine = g_new(Bucket, packed->n_fine_starts);
    for (size_t i = 0; i < packed->n_fine_starts; i++)
        fine[i] = (Bucket){.from = packed->fine_starts[i], .count = packed->fine_counts[i]};
    HistogramShape shape = {packed->linear, packed->start, packed->scale,
                            (uint32_t)packed->n_counts};
    HistogramTotals totals = {packed->count, packed->sum,       packed->min,
                              packed->max,   packed->underflow, packed->overflow};
    Histogram *restored =
        histogram_restore(&shape, &totals, packed->counts, fine, packed->n_fine_starts);
    if (!restored)
        return false;
    histogram_free(*histogram);
    *histogram = restored;
    return true;
}

static bool unpack_node(Measurements *measurements, const Packed__Node *packed)
{
    if (!*packed->location)
        return false;
    NodeId id = measurements_add_node(measurements, unpack_text(packed->location),
                                      unpack_text(packed->value), &(HistogramShape){0});
    Node *node = measurements_node(measurements, id);
    node->function = unpack_text(packed->function);
    node->module = unpack_text(packed->module);
    node->note = unpack_text(packed->note);
    node->state = packed->over_budget ? NODE_OVER_BUDGET : NODE_ARMED;
    node->hits = packed->hits;
    node->unread = packed->unread;
    return !node->value || unpack_histogram(packed->values, &node->values);
}

static bool unpack_leg(Measurements *measurements, const Packed__Leg *packed)
{
    if (MAX(packed->from, packed->to) >= measurements->nodes->len || packed->kind > LEG_CALL ||
        packed->n_call_counts != packed->n_callers || packed->n_call_ns != packed->n_callers)
        return false;
    LegId id = measurements_add_leg(measurements, packed->from, packed->to, (LegKind)packed->kind,
                                    &(HistogramShape){0});
    Leg *leg = measurements_leg(measurements, id);
    leg->ignored = packed->ignored;
    leg->running = (Tally){packed->running_ns, packed->running_samples};
    leg->waiting = (Tally){packed->waiting_ns, packed->waiting_samples};
    for (size_t i = 0; i < packed->n_callers; i++)
        leg_add_calls(leg, unpack_text(packed->callers[i]), packed->call_counts[i],
                      packed->call_ns[i]);
    return unpack_histogram(packed->times, &leg->times) && histogram_totals(leg->times)->min >= 0;
}

static bool unpack_samples(const Packed__Probes *packed, SampleLog *samples)
{
    g_autoptr(GArray) same_legs = g_array_new(false, false, sizeof(LegId));
    for (LegId id = 0; id < packed->n_legs; id++)
        g_array_append_val(same_legs, id);
    g_autofree Cover *covers = g_new(Cover, packed->n_legs);
    for (size_t at = 0; at < packed->n_samples;) {
        const uint64_t *word = packed->samples + at;
        if (packed->n_samples - at < SAMPLE_WORDS || word[3] > TIME_BOTH ||
            word[6] > packed->n_legs)
            return false;
        LoggedSample sample = {.fact = {.time_ns = word[0],
                                        .thread = (ThreadId)word[1],
                                        .stack = (StackId)word[2],
                                        .counts_in = (TimeKind)word[3],
                                        .tally = {word[4], word[5]}},
                               .covers = covers,
                               .cover_count = (uint32_t)word[6]};
        at += SAMPLE_WORDS + (size_t)sample.cover_count * COVER_WORDS;
        if (at > packed->n_samples)
            return false;
        word += SAMPLE_WORDS;
        for (uint32_t i = 0; i < sample.cover_count; i++, word += COVER_WORDS)
            covers[i] = (Cover){(LegId)word[0], word[1], word[2]};
        sample_log_import(samples, &sample, same_legs, NULL);
    }
    return true;
}

static bool unpack_all(const Packed__Probes *packed, Measurements *measurements, SampleLog *samples)
{
    if (packed->n_nodes > MAX_NODES || packed->n_legs > MAX_LEGS)
        return false;
    measurements->mechanism = unpack_text(packed->mechanism);
    measurements->totals = (ProbeTotals){packed->hits, packed->probe_ns, packed->lost,
                                         packed->unlisted, packed->sample_floor_ns};
    for (size_t i = 0; i < packed->n_nodes; i++)
        if (!unpack_node(measurements, packed->nodes[i]))
            return false;
    for (size_t i = 0; i < packed->n_legs; i++)
        if (!unpack_leg(measurements, packed->legs[i]))
            return false;
    return unpack_samples(packed, samples);
}

Measurements *unpack_measurements(const void *data, size_t size, SampleLog *samples, GError **error)
{
    g_autoptr(Measurements) measurements = measurements_new();
    Packed__Probes *packed = packed__probes__unpack(NULL, size, data);
    bool sound = packed && unpack_all(packed, measurements, samples);
    packed__probes__free_unpacked(packed, NULL);
    if (sound)
        return g_steal_pointer(&measurements);
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "its probes are damaged");
    return NULL;
}
