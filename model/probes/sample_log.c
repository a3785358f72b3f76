#include "model/probes/sample_log.h"

enum {
    MAX_SAMPLES = 250000,
    IMPORTED = -1, // in place of a tid
};

// How late a sample or a hit may arrive and still be matched.
#define HORIZON_NS NS_PER_SECOND

typedef struct {
    uint64_t start_ns, end_ns;
    Cover cover;
} Traversal;

typedef struct {
    GArray *samples;    // of LoggedSample, by time
    GArray *traversals; // the recent ones, by their end
} ThreadLog;

struct SampleLog {
    GHashTable *threads; // tid -> ThreadLog
    size_t sample_count, prune_at;
    uint64_t latest_ns, swept_ns;
};

static LoggedSample *sample_at(const ThreadLog *thread, size_t index)
{
    return &g_array_index(thread->samples, LoggedSample, index);
}

static const Traversal *traversal_at(const ThreadLog *thread, size_t index)
{
    return &g_array_index(thread->traversals, Traversal, index);
}

static void free_thread(void *data)
{
    ThreadLog *thread = data;
    for (guint i = 0; i < thread->samples->len; i++)
        g_free(sample_at(thread, i)->covers);
    g_array_unref(thread->samples);
    g_array_unref(thread->traversals);
    g_free(thread);
}

SampleLog *sample_log_new(void)
{
    SampleLog *log = g_new0(SampleLog, 1);
    log->threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
    log->prune_at = MAX_SAMPLES;
    return log;
}

void sample_log_free(SampleLog *log)
{
    if (!log)
        return;
    g_hash_table_unref(log->threads);
    g_free(log);
}

static ThreadLog *thread_log(SampleLog *log, int32_t tid)
{
    ThreadLog *thread = g_hash_table_lookup(log->threads, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new(ThreadLog, 1);
        thread->samples = g_array_new(false, false, sizeof(LoggedSample));
        thread->traversals = g_array_new(false, false, sizeof(Traversal));
        g_hash_table_insert(log->threads, GINT_TO_POINTER(tid), thread);
    }
    return thread;
}

// Keeps the samples for which `keep`, which may change them, is true.
static void filter_samples(SampleLog *log, bool (*keep)(LoggedSample *sample, const void *data),
                           const void *data)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, log->threads);
    for (ThreadLog *thread; g_hash_table_iter_next(&iterator, NULL, (void **)&thread);) {
        guint kept = 0;
        for (guint i = 0; i < thread->samples->len; i++) {
            if (keep(sample_at(thread, i), data))
                *sample_at(thread, kept++) = *sample_at(thread, i);
            else
                g_free(sample_at(thread, i)->covers);
        }
        log->sample_count -= thread->samples->len - kept;
        g_array_set_size(thread->samples, kept);
    }
}

static uint64_t longest_cover(const LoggedSample *sample)
{
    uint64_t longest = 0;
    for (uint32_t i = 0; i < sample->cover_count; i++)
        longest = MAX(longest, sample->covers[i].longest_ns);
    return longest;
}

static void add_longest_cover(void *histogram, const LoggedSample *sample)
{
    histogram_add(histogram, (int64_t)longest_cover(sample));
}

typedef struct {
    uint64_t latest_ns, floor_ns;
} Worth;

static bool is_worth_keeping(LoggedSample *sample, const void *data)
{
    const Worth *worth = data;
    return sample->time_ns + HORIZON_NS > worth->latest_ns ||
           longest_cover(sample) > worth->floor_ns;
}

// The slow traversals are the ones that people ask about, so the samples of quick ones go first.
static void prune(SampleLog *log, ProbeTotals *totals)
{
    g_autoptr(Histogram) durations = histogram_new(&(HistogramShape){0});
    sample_log_foreach(log, add_longest_cover, durations);
    if (histogram_totals(durations)->count > MAX_SAMPLES / 2) {
        uint64_t median = (uint64_t)histogram_percentile(durations, 50);
        totals->sample_floor_ns = MAX(totals->sample_floor_ns, median + median / 100);
    }
    filter_samples(log, is_worth_keeping, &(Worth){log->latest_ns, totals->sample_floor_ns});
    log->prune_at = MAX(MAX_SAMPLES, log->sample_count + MAX_SAMPLES / 4);
}

static gboolean forget_old_traversals(G_GNUC_UNUSED void *tid, void *data, void *log)
{
    ThreadLog *thread = data;
    guint old = 0;
    while (old < thread->traversals->len &&
           traversal_at(thread, old)->end_ns + HORIZON_NS < ((SampleLog *)log)->latest_ns)
        old++;
    g_array_remove_range(thread->traversals, 0, old);
    return thread->samples->len == 0 && thread->traversals->len == 0;
}

static void advance(SampleLog *log, uint64_t time_ns)
{
    log->latest_ns = MAX(log->latest_ns, time_ns);
    if (log->latest_ns - log->swept_ns > HORIZON_NS / 2) {
        log->swept_ns = log->latest_ns;
        g_hash_table_foreach_remove(log->threads, forget_old_traversals, log);
    }
}

static void append_cover(LoggedSample *sample, Cover cover)
{
    sample->covers = g_renew(Cover, sample->covers, sample->cover_count + 1);
    sample->covers[sample->cover_count++] = cover;
}

static void match(Measurements *measurements, LoggedSample *sample, Cover cover)
{
    for (uint32_t i = 0; i < sample->cover_count; i++) {
        Cover *known = &sample->covers[i];
        if (known->leg == cover.leg) {
            known->shortest_ns = MIN(known->shortest_ns, cover.shortest_ns);
            known->longest_ns = MAX(known->longest_ns, cover.longest_ns);
            return;
        }
    }
    append_cover(sample, cover);
    if (sample->fact.counts_in & TIME_WALL) {
        Leg *leg = measurements_leg(measurements, cover.leg);
        Tally *tally = sample->fact.counts_in & TIME_CPU ? &leg->running : &leg->waiting;
        tally->weight += sample->fact.tally.weight;
        tally->samples += sample->fact.tally.samples;
    }
}

void sample_log_add_sample(SampleLog *log, Measurements *measurements, int32_t tid,
                           uint64_t time_ns, const Fact *fact)
{
    advance(log, time_ns);
    ThreadLog *thread = thread_log(log, tid);
    LoggedSample sample = {.time_ns = time_ns, .fact = *fact};
    for (guint i = thread->traversals->len; i-- && traversal_at(thread, i)->end_ns >= time_ns;)
        if (traversal_at(thread, i)->start_ns <= time_ns)
            match(measurements, &sample, traversal_at(thread, i)->cover);
    guint place = thread->samples->len;
    while (place && sample_at(thread, place - 1)->time_ns > time_ns)
        place--;
    g_array_insert_val(thread->samples, place, sample);
    if (++log->sample_count > log->prune_at)
        prune(log, &measurements->totals);
}

void sample_log_add_traversal(SampleLog *log, Measurements *measurements, int32_t tid,
                              uint64_t start_ns, uint64_t end_ns, Cover cover)
{
    advance(log, end_ns);
    ThreadLog *thread = thread_log(log, tid);
    for (guint i = thread->samples->len; i-- && sample_at(thread, i)->time_ns >= start_ns;)
        if (sample_at(thread, i)->time_ns <= end_ns)
            match(measurements, sample_at(thread, i), cover);
    Traversal traversal = {.start_ns = start_ns, .end_ns = end_ns, .cover = cover};
    g_array_append_val(thread->traversals, traversal);
}

static uint32_t new_id(const uint32_t *ids, size_t count, uint32_t old)
{
    if (!ids)
        return old;
    return old < count ? ids[old] : NO_ID;
}

static bool renumber_sample(LoggedSample *sample, const void *data)
{
    const Renumbering *ids = data;
    Fact *fact = &sample->fact;
    fact->stack = new_id(ids->stacks, ids->stack_count, fact->stack);
    fact->thread = new_id(ids->threads, ids->thread_count, fact->thread);
    return fact->stack != NO_ID && fact->thread != NO_ID;
}

void sample_log_renumber(SampleLog *log, const Renumbering *renumbering)
{
    filter_samples(log, renumber_sample, renumbering);
}

static bool shift_sample(LoggedSample *sample, const void *shift_ns)
{
    return !__builtin_add_overflow(sample->fact.time_ns, *(const int64_t *)shift_ns,
                                   &sample->fact.time_ns);
}

void sample_log_shift(SampleLog *log, int64_t shift_ns)
{
    filter_samples(log, shift_sample, &shift_ns);
}

void sample_log_import(SampleLog *log, const LoggedSample *sample, const GArray *legs,
                       const Renumbering *renumbering)
{
    LoggedSample copy = {.fact = sample->fact};
    if (renumbering && !renumber_sample(&copy, renumbering))
        return;
    for (uint32_t i = 0; i < sample->cover_count; i++) {
        Cover cover = sample->covers[i];
        cover.leg = cover.leg < legs->len ? g_array_index(legs, LegId, cover.leg) : NO_ID;
        if (cover.leg != NO_ID)
            append_cover(&copy, cover);
    }
    if (copy.cover_count) {
        g_array_append_val(thread_log(log, IMPORTED)->samples, copy);
        log->sample_count++;
    }
}

void sample_log_foreach(const SampleLog *log, void (*visit)(void *data, const LoggedSample *sample),
                        void *data)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, log->threads);
    for (ThreadLog *thread; g_hash_table_iter_next(&iterator, NULL, (void **)&thread);)
        for (guint i = 0; i < thread->samples->len; i++)
            if (sample_at(thread, i)->cover_count)
                visit(data, sample_at(thread, i));
}
