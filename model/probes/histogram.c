#include "model/probes/histogram.h"

#include <math.h>
#include <string.h>

// Whatever its shape, a histogram also counts in fine buckets, from which percentiles and fitted
// buckets come. Each power of two has a page of them, and negative values mirror the others.
enum {
    PAGE_BITS = 7,
    PAGE_SIZE = 1 << PAGE_BITS,
    PAGES = 2 * (64 - PAGE_BITS),
    FINE_COUNT = PAGES * PAGE_SIZE,
    FINE_ZERO = FINE_COUNT / 2,
};

struct Histogram {
    HistogramShape shape;
    HistogramTotals totals;
    int64_t *edges; // of the shape's own buckets, and one past them
    uint64_t *counts;
    uint64_t *pages[PAGES];
};

static uint32_t fine_index(int64_t value)
{
    uint64_t magnitude = (uint64_t)(value < 0 ? ~value : value);
    uint32_t shift = g_bit_storage(magnitude >> PAGE_BITS) - 1;
    uint32_t index = (shift << PAGE_BITS) + (uint32_t)(magnitude >> shift);
    return value < 0 ? FINE_ZERO - 1 - index : FINE_ZERO + index;
}

static int64_t fine_start(uint32_t index)
{
    uint32_t distance = index < FINE_ZERO ? FINE_ZERO - index : index - FINE_ZERO;
    if (distance >= FINE_ZERO)
        return index < FINE_ZERO ? INT64_MIN : INT64_MAX;
    uint32_t shift = MAX(distance >> PAGE_BITS, 1) - 1;
    int64_t magnitude = (int64_t)(distance - (shift << PAGE_BITS)) << shift;
    return index < FINE_ZERO ? -magnitude : magnitude;
}

static uint64_t fine_count(const Histogram *histogram, uint32_t index)
{
    const uint64_t *page = histogram->pages[index >> PAGE_BITS];
    return page ? page[index % PAGE_SIZE] : 0;
}

static void add_fine(Histogram *histogram, uint32_t index, uint64_t count)
{
    uint64_t **page = &histogram->pages[index >> PAGE_BITS];
    if (!*page)
        *page = g_new0(uint64_t, PAGE_SIZE);
    (*page)[index % PAGE_SIZE] += count;
}

static int64_t saturating_sum(int64_t a, int64_t b)
{
    int64_t sum;
    if (!__builtin_add_overflow(a, b, &sum))
        return sum;
    return b < 0 ? INT64_MIN : INT64_MAX;
}

static long double shape_edge(const HistogramShape *shape, uint32_t index)
{
    return roundl(shape->linear ? shape->base + index * (long double)shape->scale
                                : shape->base * powl(shape->scale, index));
}

bool histogram_shape_is_valid(const HistogramShape *shape)
{
    if (shape->buckets > MAX_BUCKETS)
        return false;
    for (uint32_t i = 1; i <= shape->buckets; i++)
        if (!(shape_edge(shape, i) > shape_edge(shape, i - 1) && shape_edge(shape, i) <= INT64_MAX))
            return false;
    return true;
}

Histogram *histogram_new(const HistogramShape *shape)
{
    Histogram *histogram = g_new0(Histogram, 1);
    histogram->shape = *shape;
    if (shape->buckets) {
        histogram->counts = g_new0(uint64_t, shape->buckets);
        histogram->edges = g_new(int64_t, shape->buckets + 1);
        for (uint32_t i = 0; i <= shape->buckets; i++)
            histogram->edges[i] = (int64_t)shape_edge(shape, i);
    }
    return histogram;
}

Histogram *histogram_copy(const Histogram *histogram)
{
    Histogram *copy = g_memdup2(histogram, sizeof *histogram);
    copy->edges = g_memdup2(copy->edges, (copy->shape.buckets + 1) * sizeof(int64_t));
    copy->counts = g_memdup2(copy->counts, copy->shape.buckets * sizeof(uint64_t));
    for (size_t i = 0; i < PAGES; i++)
        copy->pages[i] = g_memdup2(copy->pages[i], PAGE_SIZE * sizeof(uint64_t));
    return copy;
}

void histogram_clear(Histogram *histogram)
{
    histogram->totals = (HistogramTotals){0};
    if (histogram->counts)
        memset(histogram->counts, 0, histogram->shape.buckets * sizeof(uint64_t));
    for (size_t i = 0; i < PAGES; i++)
        g_clear_pointer(&histogram->pages[i], g_free);
}

void histogram_free(Histogram *histogram)
{
    if (!histogram)
        return;
    histogram_clear(histogram);
    g_free(histogram->edges);
    g_free(histogram->counts);
    g_free(histogram);
}

static void add_totals(HistogramTotals *totals, const HistogramTotals *more)
{
    if (!more->count)
        return;
    totals->min = totals->count ? MIN(totals->min, more->min) : more->min;
    totals->max = totals->count ? MAX(totals->max, more->max) : more->max;
    totals->count += more->count;
    totals->sum = saturating_sum(totals->sum, more->sum);
    totals->underflow += more->underflow;
    totals->overflow += more->overflow;
}

static void add_to_own_bucket(Histogram *histogram, int64_t value)
{
    uint32_t low = 0, high = histogram->shape.buckets;
    if (value < histogram->edges[low]) {
        histogram->totals.underflow++;
    } else if (value >= histogram->edges[high]) {
        histogram->totals.overflow++;
    } else {
        while (high - low > 1) {
            uint32_t middle = (low + high) / 2;
            *(value < histogram->edges[middle] ? &high : &low) = middle;
        }
        histogram->counts[low]++;
    }
}

void histogram_add(Histogram *histogram, int64_t value)
{
    add_totals(&histogram->totals,
               &(HistogramTotals){.count = 1, .sum = value, .min = value, .max = value});
    add_fine(histogram, fine_index(value), 1);
    if (histogram->shape.buckets)
        add_to_own_bucket(histogram, value);
}

static bool same_buckets(const HistogramShape *a, const HistogramShape *b)
{
    return a->linear == b->linear && a->base == b->base && a->scale == b->scale &&
           a->buckets == b->buckets;
}

void histogram_merge(Histogram *histogram, const Histogram *other)
{
    add_totals(&histogram->totals, &other->totals);
    for (uint32_t page = 0; page < PAGES; page++)
        for (uint32_t i = 0; other->pages[page] && i < PAGE_SIZE; i++)
            add_fine(histogram, page * PAGE_SIZE + i, other->pages[page][i]);
    if (same_buckets(&histogram->shape, &other->shape)) {
        for (uint32_t i = 0; i < histogram->shape.buckets; i++)
            histogram->counts[i] += other->counts[i];
        return;
    }
    histogram->shape = (HistogramShape){0};
    histogram->totals.underflow = histogram->totals.overflow = 0;
    g_clear_pointer(&histogram->edges, g_free);
    g_clear_pointer(&histogram->counts, g_free);
}

const HistogramShape *histogram_shape(const Histogram *histogram)
{
    return &histogram->shape;
}

const HistogramTotals *histogram_totals(const Histogram *histogram)
{
    return &histogram->totals;
}

double histogram_mean(const Histogram *histogram)
{
    const HistogramTotals *totals = &histogram->totals;
    return totals->count ? (double)totals->sum / (double)totals->count : 0;
}

int64_t histogram_percentile(const Histogram *histogram, double percent)
{
    const HistogramTotals *totals = &histogram->totals;
    double rank = MAX(1, ceil((double)totals->count * percent / 100));
    uint64_t seen = 0;
    for (uint32_t i = fine_index(totals->min); i <= fine_index(totals->max); i++) {
        seen += fine_count(histogram, i);
        if ((double)seen >= rank) {
            int64_t middle = fine_start(i) + (fine_start(i + 1) - fine_start(i)) / 2;
            return CLAMP(middle, totals->min, totals->max);
        }
    }
    return totals->max;
}

static void append_bucket(GArray *buckets, int64_t from, int64_t to, uint64_t count)
{
    Bucket bucket = {.from = from, .to = to, .count = count};
    g_array_append_val(buckets, bucket);
}

// Fitted buckets are made of whole fine ones, so their counts are exact.
static void append_fitted(GArray *buckets, const Histogram *histogram, int64_t from, int64_t to)
{
    uint64_t count = 0;
    for (uint32_t i = fine_index(from); i <= fine_index(to - 1); i++)
        count += fine_count(histogram, i);
    append_bucket(buckets, from, to, count);
}

// Groups are counted from zero, so that none spans it.
static void fit_logarithmic(GArray *buckets, const Histogram *histogram, uint32_t most)
{
    int32_t first = (int32_t)fine_index(histogram->totals.min) - FINE_ZERO;
    int32_t last = (int32_t)fine_index(histogram->totals.max) - FINE_ZERO;
    uint32_t shift = 0;
    while ((uint32_t)((last >> shift) - (first >> shift)) >= most)
        shift++;
    int32_t width = 1 << shift;
    for (int32_t at = (first >> shift) * width + FINE_ZERO; at <= last + FINE_ZERO; at += width)
        append_fitted(buckets, histogram, fine_start((uint32_t)MAX(at, 0)),
                      fine_start((uint32_t)(at + width)));
}

static void fit_linear(GArray *buckets, const Histogram *histogram, uint32_t most)
{
    int64_t min = histogram->totals.min, max = histogram->totals.max;
    uint32_t shift = g_bit_storage((uint64_t)MAX(max, ~min) >> PAGE_BITS) - 1;
    while ((uint64_t)(max >> shift) - (uint64_t)(min >> shift) >= most)
        shift++;
    int64_t width = INT64_C(1) << shift;
    for (int64_t i = min >> shift; i <= max >> shift; i++)
        append_fitted(buckets, histogram, i * width, saturating_sum(i * width, width));
}

GArray *histogram_buckets(const Histogram *histogram, uint32_t most)
{
    GArray *buckets = g_array_new(false, false, sizeof(Bucket));
    for (uint32_t i = 0; i < histogram->shape.buckets; i++)
        append_bucket(buckets, histogram->edges[i], histogram->edges[i + 1], histogram->counts[i]);
    if (!histogram->shape.buckets && histogram->totals.count)
        (histogram->shape.linear ? fit_linear : fit_logarithmic)(buckets, histogram, MAX(most, 4));
    return buckets;
}

GArray *histogram_fine_buckets(const Histogram *histogram)
{
    GArray *buckets = g_array_new(false, false, sizeof(Bucket));
    for (uint32_t i = 0; i < FINE_COUNT; i++)
        if (fine_count(histogram, i))
            append_bucket(buckets, fine_start(i), fine_start(i + 1), fine_count(histogram, i));
    return buckets;
}

Histogram *histogram_restore(const HistogramShape *shape, const HistogramTotals *totals,
                             const uint64_t *counts, const Bucket *fine, size_t fine_count)
{
    if (!histogram_shape_is_valid(shape) || totals->min > totals->max)
        return NULL;
    g_autoptr(Histogram) histogram = histogram_new(shape);
    histogram->totals = *totals;
    for (uint32_t i = 0; i < shape->buckets; i++)
        histogram->counts[i] = counts[i];
    uint64_t count = 0;
    for (size_t i = 0; i < fine_count; i++) {
        add_fine(histogram, fine_index(fine[i].from), fine[i].count);
        count += fine[i].count;
    }
    return count == totals->count ? g_steal_pointer(&histogram) : NULL;
}
