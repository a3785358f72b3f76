// Histograms of integers. One thread at a time may use a histogram.
#pragma once

#include "model/types.h"

typedef struct Histogram Histogram;

enum { MAX_BUCKETS = 1000 };

// Bucket i starts at base + i * scale if linear, and at base * scale^i if not. All zeros is the
// default: logarithmic buckets that fit the data.
typedef struct {
    bool linear;
    int64_t base;
    double scale;
    uint32_t buckets; // 0 to fit the data
} HistogramShape;

typedef struct {
    uint64_t count;
    int64_t sum; // saturates
    int64_t min, max;
    uint64_t underflow, overflow;
} HistogramTotals;

typedef struct {
    int64_t from, to; // `to` is the first value past it
    uint64_t count;
} Bucket;

// Whether the buckets are few enough, start at distinct integers and stay within 64 bits.
bool histogram_shape_is_valid(const HistogramShape *shape);

// The shape must be valid.
Histogram *histogram_new(const HistogramShape *shape);
Histogram *histogram_copy(const Histogram *histogram);
void histogram_free(Histogram *histogram);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Histogram, histogram_free)

void histogram_add(Histogram *histogram, int64_t value);
void histogram_clear(Histogram *histogram);
// If the shapes differ, the buckets fit the data from now on.
void histogram_merge(Histogram *histogram, const Histogram *other);

const HistogramShape *histogram_shape(const Histogram *histogram);
const HistogramTotals *histogram_totals(const Histogram *histogram);
// 0 when empty.
double histogram_mean(const Histogram *histogram);
// Within 0.4% whatever the shape; 0 when empty.
int64_t histogram_percentile(const Histogram *histogram, double percent);
// The caller's array of Bucket: the shape's own, or at most `most` (4 or more) that fit the data.
GArray *histogram_buckets(const Histogram *histogram, uint32_t most);

// For saving. The caller's array of the non-empty Buckets at the finest resolution.
GArray *histogram_fine_buckets(const Histogram *histogram);
// Undoes saving: `counts` are those of the shape's own buckets. NULL if the parts do not agree.
Histogram *histogram_restore(const HistogramShape *shape, const HistogramTotals *totals,
                             const uint64_t *counts, const Bucket *fine, size_t fine_count);
