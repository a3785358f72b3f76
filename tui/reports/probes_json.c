#include "tui/reports/probes.h"

enum { JSON_BUCKETS = 64 };

static json_t *count_json(uint64_t count)
{
    return json_integer((json_int_t)MIN(count, INT64_MAX));
}

static json_t *histogram_json(const Histogram *histogram)
{
    if (!histogram)
        return json_null();
    g_autoptr(GArray) buckets = histogram_buckets(histogram, JSON_BUCKETS);
    json_t *list = json_array();
    for (guint i = 0; i < buckets->len; i++) {
        const Bucket *bucket = &g_array_index(buckets, Bucket, i);
        json_array_append_new(list, json_pack("{sI sI so}", "from", (json_int_t)bucket->from, "to",
                                              (json_int_t)bucket->to, "count",
                                              count_json(bucket->count)));
    }
    const HistogramTotals *totals = histogram_totals(histogram);
    return json_pack("{so sI sI sI so so ss so}", "count", count_json(totals->count), "sum",
                     (json_int_t)totals->sum, "min", (json_int_t)totals->min, "max",
                     (json_int_t)totals->max, "underflow", count_json(totals->underflow),
                     "overflow", count_json(totals->overflow), "kind",
                     histogram_shape(histogram)->linear ? "linear" : "log", "buckets", list);
}

static json_t *node_json(const Measurements *measurements, const Node *node)
{
    bool disarmed = node->state == NODE_OVER_BUDGET;
    return json_pack("{ss so so ss* so sb sb ss*}", "location", node->location, "hits",
                     count_json(node->hits), "histogram", histogram_json(node->values), "value",
                     node->value, "unread", count_json(node->unread), "exact",
                     !measurements->totals.lost && !disarmed, "disarmed", disarmed, "note",
                     node->note);
}

static json_t *leg_json(const Measurements *measurements, const Leg *leg)
{
    const Node *from = measurements_node(measurements, leg->from);
    const Node *to = measurements_node(measurements, leg->to);
    const HistogramTotals *totals = histogram_totals(leg->times);
    bool disarmed = from->state == NODE_OVER_BUDGET || to->state == NODE_OVER_BUDGET;
    json_t *json = json_pack("{ss ss so so sI sI sI sI sI so sb sb sb}", "from", from->location,
                             "to", to->location, "count", count_json(totals->count), "ignored",
                             count_json(leg->ignored), "total_ns", (json_int_t)totals->sum,
                             "mean_ns", (json_int_t)((uint64_t)totals->sum / MAX(totals->count, 1)),
                             "p50_ns", (json_int_t)histogram_percentile(leg->times, 50), "p99_ns",
                             (json_int_t)histogram_percentile(leg->times, 99), "max_ns",
                             (json_int_t)totals->max, "histogram", histogram_json(leg->times),
                             "automatic", leg->kind == LEG_AUTO, "exact",
                             !measurements->totals.lost && !disarmed, "disarmed", disarmed);
    double share;
    if (leg_running_share(leg, &share)) {
        uint64_t running_ns = MIN((uint64_t)(share * (double)totals->sum), (uint64_t)totals->sum);
        json_object_set_new(json, "running_ns", count_json(running_ns));
        json_object_set_new(json, "waiting_ns", count_json((uint64_t)totals->sum - running_ns));
    }
    return json;
}

static json_t *calls_json(const Measurements *measurements)
{
    g_autoptr(GArray) calls = measurements_calls(measurements, NO_ID);
    json_t *list = json_array();
    for (guint i = 0; i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        json_array_append_new(
            list, json_pack("{ss ss so so}", "caller", call->caller ? call->caller : UNKNOWN_MARKER,
                            "callee", call->callee, "count", count_json(call->count), "total_ns",
                            count_json(call->total_ns)));
    }
    return list;
}

static void write_member(JsonStream *json, const char *key, json_t *value)
{
    json_stream_value(json, key, value);
    json_decref(value);
}

void write_probes_json(Profile *profile, JsonStream *json)
{
    g_autoptr(Measurements) measurements = probes_read(profile_probes(profile));
    json_t *nodes = json_array(), *legs = json_array();
    for (NodeId id = 0; id < measurements->nodes->len; id++)
        if (measurements_node(measurements, id)->state != NODE_REMOVED)
            json_array_append_new(nodes,
                                  node_json(measurements, measurements_node(measurements, id)));
    for (LegId id = 0; id < measurements->legs->len; id++)
        if (!measurements_leg(measurements, id)->removed)
            json_array_append_new(legs, leg_json(measurements, measurements_leg(measurements, id)));
    write_member(json, "nodes", nodes);
    write_member(json, "legs", legs);
    write_member(json, "calls", calls_json(measurements));
    const ProbeTotals *totals = &measurements->totals;
    write_member(json, "probes",
                 json_pack("{ss? so so so so}", "mechanism", measurements->mechanism, "hits",
                           count_json(totals->hits), "lost", count_json(totals->lost),
                           "measured_ns", count_json(measurements_measured_ns(measurements)),
                           "probe_ns", count_json(totals->probe_ns)));
}
