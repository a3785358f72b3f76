// Probes as they are typed: locations, legs, values and histograms.
#include "sampler/probes/request.h"
#include "tests/fuzz/harness.h"

void harness_add_seeds(GPtrArray *seeds)
{
    add_text_seed(seeds, "libc:malloc+0x1f..../src/file.c:42 log:1us:2:20");
    add_text_seed(seeds, "space::pick[abi:cxx11](int, ...):return");
    add_text_seed(seeds, "node parse=request->size linear:-5:10:8");
}

static void fill(const HistogramShape *shape)
{
    static const int64_t values[] = {INT64_MIN, -1, 0, 1000, INT64_MAX};
    g_autoptr(Histogram) histogram = histogram_new(shape);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        histogram_add(histogram, values[i]);
    const HistogramTotals *totals = histogram_totals(histogram);
    uint64_t count = totals->underflow + totals->overflow;
    g_autoptr(GArray) buckets = histogram_buckets(histogram, 20);
    for (guint i = 0; i < buckets->len; i++)
        count += g_array_index(buckets, Bucket, i).count;
    g_assert_true(count == G_N_ELEMENTS(values));
}

bool harness_run(const uint8_t *data, size_t size)
{
    static const char *const options[] = {"node", "value",     "leg",          "time",
                                          "legs", "histogram", "probe-budget", "track"};
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(ProbePlan) plan = probe_plan_new();
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        g_autoptr(GError) error = NULL;
        bool taken = probe_plan_add_option(plan, options[i], text, &error);
        g_assert_true(taken == !error);
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(ProbeRequest) request = probe_request_guess(PROBE_TIME, text, &error);
    g_assert_true(!request != !error);
    if (request)
        fill(&request->shape);
    return request != NULL;
}
