// Weight over time.
#include "model/store/query/state.h"

#include <string.h>

// Facts come nearly in order, so the point of a bucket is among the last few.
enum { POINTS_SEARCHED = 4 };

typedef struct {
    uint64_t *weights;
    size_t count;
    double per_bucket; // how many slices a bucket covers
} Slices;

// The weight wraps around when a fact is taken out.
void query_add_point(Query *query, const Record *record, uint64_t weight)
{
    ThreadState *thread = query_thread(query, record->thread);
    Point point = {.bucket = record->tick >> query->moment.shift, .weight = weight};
    if (!thread->points)
        thread->points = ARRAY_OF(Point);
    GArray *points = thread->points;
    for (uint32_t back = 1; back <= MIN(points->len, POINTS_SEARCHED); back++) {
        Point *known = &g_array_index(points, Point, points->len - back);
        if (known->bucket == point.bucket) {
            known->weight += weight;
            return;
        }
    }
    g_array_append_val(points, point);
}

void query_forget_points(Query *query)
{
    for (ThreadId id = 0; id < query->threads->len; id++)
        array_replace(&query_thread(query, id)->points, NULL);
    query->has_points = false;
}

static void find_points(Query *query)
{
    for (uint32_t i = 0; i < query->record_count; i++) {
        const Record *record = query_record(query, i);
        if (query_sifts_through(query, record))
            query_add_point(query, record, record->tally.weight);
    }
    query->has_points = true;
}

// Shares a bucket's weight among the slices that it overlaps, and loses none to rounding.
static void spread(const Slices *slices, uint32_t bucket, uint64_t weight)
{
    double from = bucket * slices->per_bucket;
    double to = MIN((bucket + 1.0) * slices->per_bucket, (double)slices->count);
    size_t slice = MIN((size_t)from, slices->count - 1);
    uint64_t given = 0;
    for (; (double)(slice + 1) < to; slice++) {
        double share = ((double)(slice + 1) - from) / (to - from);
        uint64_t due = MIN((uint64_t)((double)weight * share + 0.5), weight);
        slices->weights[slice] += due - given;
        given = due;
    }
    slices->weights[slice] += weight - given;
}

static int compare_points(const void *a, const void *b)
{
    return COMPARE(((const Point *)a)->bucket, ((const Point *)b)->bucket);
}

// Leaves one point a bucket, in order.
static void tidy_points(GArray *points)
{
    Point *all = (Point *)points->data;
    uint32_t ordered = 1, kept = 0;
    while (ordered < points->len && all[ordered - 1].bucket < all[ordered].bucket)
        ordered++;
    if (ordered == points->len)
        return;
    g_array_sort(points, compare_points);
    for (uint32_t i = 1; i < points->len; i++) {
        if (all[i].bucket == all[kept].bucket)
            all[kept].weight += all[i].weight;
        else
            all[++kept] = all[i];
    }
    g_array_set_size(points, kept + 1);
}

static void spread_thread(Query *query, ThreadId thread, const Slices *slices)
{
    if (!query->has_points)
        find_points(query);
    GArray *points = query_thread(query, thread)->points;
    if (!points)
        return;
    tidy_points(points);
    for (uint32_t i = 0; i < points->len; i++) {
        Point point = g_array_index(points, Point, i);
        spread(slices, point.bucket, point.weight);
    }
}

void query_timeline(Query *query, ThreadId thread, uint64_t *weights, size_t count)
{
    if (count == 0)
        return;
    HOLD(query_enter(query));
    memset(weights, 0, count * sizeof *weights);
    double bucket_ns = (double)(TICK_NS << query->moment.shift);
    Slices slices = {weights, count, bucket_ns * (double)count / (double)query->moment.end_ns};
    if (thread == NO_ID)
        for (uint32_t bucket = 0; bucket < query->timeline->len; bucket++)
            spread(&slices, bucket, g_array_index(query->timeline, uint64_t, bucket));
    else if (thread < query->threads->len)
        spread_thread(query, thread, &slices);
}
