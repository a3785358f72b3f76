#include "model/probes/probes.h"

#include "model/probes/pack.h"

#include <pthread.h>

typedef struct {
    Measurements *measurements;
    SampleLog *samples;
} Contents;

struct Probes {
    pthread_mutex_t lock;
    Contents now;
    Contents aside; // by the last reset, or NULLs
    uint64_t generation;
};

static Contents new_contents(void)
{
    return (Contents){measurements_new(), sample_log_new()};
}

static void clear_contents(Contents *contents)
{
    g_clear_pointer(&contents->measurements, measurements_free);
    g_clear_pointer(&contents->samples, sample_log_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Contents, clear_contents)

Probes *probes_new(void)
{
    Probes *probes = g_new0(Probes, 1);
    pthread_mutex_init(&probes->lock, NULL);
    probes->now = new_contents();
    return probes;
}

void probes_free(Probes *probes)
{
    if (!probes)
        return;
    clear_contents(&probes->now);
    clear_contents(&probes->aside);
    pthread_mutex_destroy(&probes->lock);
    g_free(probes);
}

Measurements *probes_lock(Probes *probes)
{
    pthread_mutex_lock(&probes->lock);
    probes->generation++;
    return probes->now.measurements;
}

void probes_unlock(Probes *probes)
{
    pthread_mutex_unlock(&probes->lock);
}

static void unlock_at_scope_end(Probes **probes)
{
    probes_unlock(*probes);
}

// Holds the lock until the end of the scope, and leaves the generation alone.
#define HOLD_LOCK(probes)                                                                          \
    pthread_mutex_lock(&(probes)->lock);                                                           \
    G_GNUC_UNUSED __attribute__((cleanup(unlock_at_scope_end))) Probes *held = (probes)

Measurements *probes_read(Probes *probes)
{
    HOLD_LOCK(probes);
    return measurements_copy(probes->now.measurements);
}

uint64_t probes_generation(Probes *probes)
{
    HOLD_LOCK(probes);
    return probes->generation;
}

void probes_note_sample(Probes *probes, int32_t tid, uint64_t time_ns, const Fact *fact)
{
    HOLD_LOCK(probes);
    if (probes->now.measurements->legs->len) {
        sample_log_add_sample(probes->now.samples, probes->now.measurements, tid, time_ns, fact);
        probes->generation++;
    }
}

void probes_note_traversal(Probes *probes, LegId leg, int32_t tid, uint64_t start_ns,
                           uint64_t end_ns, uint64_t duration_ns)
{
    sample_log_add_traversal(probes->now.samples, probes->now.measurements, tid, start_ns, end_ns,
                             (Cover){leg, duration_ns, duration_ns});
}

typedef struct {
    const Traversals *during;
    GArray *facts;
} Search;

static void collect_if_during(void *data, const LoggedSample *sample)
{
    const Search *search = data;
    for (uint32_t i = 0; i < sample->cover_count; i++) {
        const Cover *cover = &sample->covers[i];
        if (cover->leg == search->during->leg && cover->longest_ns >= search->during->min_ns &&
            cover->shortest_ns <= search->during->max_ns) {
            g_array_append_val(search->facts, sample->fact);
            return;
        }
    }
}

void probes_foreach_sample(Probes *probes, const Traversals *during,
                           void (*visit)(void *data, const Fact *fact), void *data)
{
    g_autoptr(GArray) facts = g_array_new(false, false, sizeof(Fact));
    pthread_mutex_lock(&probes->lock);
    sample_log_foreach(probes->now.samples, collect_if_during, &(Search){during, facts});
    pthread_mutex_unlock(&probes->lock);
    for (guint i = 0; i < facts->len; i++)
        visit(data, &g_array_index(facts, Fact, i));
}

void probes_renumber(Probes *probes, const Renumbering *renumbering)
{
    probes_lock(probes);
    sample_log_renumber(probes->now.samples, renumbering);
    if (probes->aside.samples)
        sample_log_renumber(probes->aside.samples, renumbering);
    probes_unlock(probes);
}

typedef struct {
    SampleLog *into;
    const GArray *legs;
    const Renumbering *renumbering;
} Import;

static void import_sample(void *data, const LoggedSample *sample)
{
    const Import *import = data;
    sample_log_import(import->into, sample, import->legs, import->renumbering);
}

static void merge_contents(Contents *contents, const Contents *other, bool add_missing,
                           const Renumbering *renumbering)
{
    g_autoptr(GArray) legs =
        measurements_merge(contents->measurements, other->measurements, add_missing);
    sample_log_foreach(other->samples, import_sample,
                       &(Import){contents->samples, legs, renumbering});
}

void probes_reset(Probes *probes)
{
    Measurements *measurements = probes_lock(probes);
    clear_contents(&probes->aside);
    probes->aside = (Contents){measurements_copy(measurements), probes->now.samples};
    measurements_clear(measurements);
    probes->now.samples = sample_log_new();
    probes_unlock(probes);
}

void probes_undo_reset(Probes *probes, uint64_t restored_ns)
{
    probes_lock(probes);
    if (probes->aside.measurements) {
        sample_log_shift(probes->now.samples, (int64_t)restored_ns);
        merge_contents(&probes->now, &probes->aside, false, NULL);
    }
    clear_contents(&probes->aside);
    probes_unlock(probes);
}

void probes_forget_undo(Probes *probes)
{
    HOLD_LOCK(probes);
    clear_contents(&probes->aside);
}

// A copy without what was removed.
static Contents copy_contents(Probes *probes, const Renumbering *renumbering)
{
    Contents copy = new_contents();
    HOLD_LOCK(probes);
    merge_contents(&copy, &probes->now, true, renumbering);
    return copy;
}

static void add_contents(Probes *probes, const Contents *more, const Renumbering *renumbering)
{
    probes_lock(probes);
    merge_contents(&probes->now, more, true, renumbering);
    probes_unlock(probes);
}

void probes_merge_at(Probes *probes, Probes *other, const Renumbering *renumbering,
                     int64_t shift_ns)
{
    g_auto(Contents) copy = copy_contents(other, renumbering);
    sample_log_shift(copy.samples, shift_ns);
    add_contents(probes, &copy, NULL);
}

void probes_merge(Probes *probes, Probes *other, const Renumbering *renumbering)
{
    probes_merge_at(probes, other, renumbering, 0);
}

GBytes *probes_pack(Probes *probes, const Renumbering *renumbering)
{
    g_auto(Contents) copy = copy_contents(probes, renumbering);
    if (measurements_are_empty(copy.measurements))
        return NULL;
    return pack_measurements(copy.measurements, copy.samples);
}

bool probes_unpack(Probes *probes, const void *data, size_t size, const Renumbering *renumbering,
                   GError **error)
{
    g_auto(Contents) loaded = {.samples = sample_log_new()};
    loaded.measurements = unpack_measurements(data, size, loaded.samples, error);
    if (!loaded.measurements)
        return false;
    add_contents(probes, &loaded, renumbering);
    return true;
}
