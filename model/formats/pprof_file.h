// A pprof file in memory, for the two readers that turn it into a profile.
//
// Unpacking a whole file takes many times its size. So only its tables are kept unpacked; samples
// and parts of the extension stay packed until they are visited, one at a time.
#pragma once

#include "model/formats/input.h"
#include "model/formats/pprof.pb-c.h"

// How snapshots spell the labels of their samples.
#define TID_LABEL "tid"
#define THREAD_LABEL "thread"

// Over a century: sums of times stay far from overflowing.
#define MAX_DURATION_NS (UINT64_C(1) << 62)

// Memory that is freed all at once.
typedef struct {
    GPtrArray *blocks;
    uint8_t *next;
    size_t left, used;
} Arena;

typedef struct {
    GPtrArray *strings;      // of valid UTF-8
    GPtrArray *sample_types; // of Pprof__ValueType, and so on
    GPtrArray *mappings, *locations, *functions;
    const Pprof__ValueType *period_type; // may be NULL
    uint64_t start_unix_ns, duration_ns, period, default_sample_type_text;
    bool is_snapshot; // its samples are then left out, since the extension says all that they do

    GString *samples, *extensions;
    Arena tables, scratch;
} PprofFile;

// For keys that are 64-bit numbers; g_direct_hash() would drop their upper halves.
static inline guint hash_wide_key(gconstpointer key)
{
    return (guint)((GPOINTER_TO_SIZE(key) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

// Finds a string. If there is none at `index`, gives "" and sets `*missing`.
const char *pprof_string(const PprofFile *file, uint64_t index, bool *missing);
// Refuses the file as corrupt, because of `what`.
bool pprof_corrupt(GError **error, const char *what);

// Visits each Pprof__Sample or Pprof__Extension, until a visit fails. It lasts only for the visit.
typedef bool (*MessageVisitor)(void *data, const void *message, GError **error);
bool pprof_foreach_sample(PprofFile *file, MessageVisitor visit, void *data, GError **error);
bool pprof_foreach_extension(PprofFile *file, MessageVisitor visit, void *data, GError **error);

// Each fills an empty profile.
bool snapshot_read(PprofFile *file, const char *sample_type, Profile *profile, GError **error);
bool foreign_read(PprofFile *file, const char *sample_type, Profile *profile, GError **error);
