// The counters of a query: who they are and what they hold. Hold the profile's lock to add any.
#pragma once

#include "model/query.h"
#include "model/store/store.h"

// Unlike a function's, a counter's identity has its module's name, so that builds add up. The
// strings are the profile's own, and compare as pointers.
typedef struct {
    const char *module, *name;
    const char *file; // only when it counts a line
    uint32_t line;
    Grouping by;
} CounterKey;

typedef struct {
    Counter counter; // its name, if it has to be made, and its tallies are filled in on demand
    CounterKey key;
    uint64_t variant;
    CounterId next_variant; // the next counter with this key
} Entry;

// The part of a counter that every sample touches.
typedef struct {
    Tally total;
    uint64_t recent_total;
    uint64_t counted_until; // see layout_counts_anew()
    Tally self;
    uint64_t recent_self;
} Sums;

typedef struct {
    GArray *entries;     // of Entry
    GArray *sums;        // of Sums
    GArray *by_function; // for each FunctionId, its CounterId plus 1
    IdIndex index;       // the first counter of each key
    GStringChunk *names;
} Catalog;

Catalog catalog_new(void);
void catalog_clear(Catalog *catalog);
// Finds or adds the counter of `line`, which lies at `frame`.
CounterId catalog_add(Catalog *catalog, Profile *profile, Grouping by, const Line *line,
                      Frame frame);
// The first counter with this key, or NO_ID.
CounterId catalog_find(const Catalog *catalog, const CounterKey *key);
const Counter *catalog_describe(Catalog *catalog, CounterId id);

static inline Entry *catalog_entry(const Catalog *catalog, CounterId id)
{
    return &g_array_index(catalog->entries, Entry, id);
}

static inline Sums *catalog_sums(const Catalog *catalog)
{
    return (Sums *)catalog->sums->data;
}
