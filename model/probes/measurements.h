// What probes have measured: nodes, legs and exact calls. One thread at a time may use a set.
// Every string here is interned by GLib, so it lasts for ever and equal ones are the same pointer.
#pragma once

#include "model/probes/histogram.h"

// Indexes that stay valid: what is removed is only marked so.
typedef uint32_t NodeId, LegId;

#define RETURN_SUFFIX ":return"

// How many a set may hold, not counting those removed.
enum { MAX_NODES = 1024, MAX_LEGS = 2048 };

typedef enum {
    NODE_ARMING,
    NODE_ARMED,
    NODE_OVER_BUDGET, // disarmed; its counts end there
    NODE_REMOVED,
} NodeState;

// A code location that counts its hits.
typedef struct {
    const char *location;
    const char *value;             // what it histograms at each hit, or NULL
    const char *function, *module; // as the profile names them; NULL unless it is a whole function
    const char *note;              // a limit of the measurement, or NULL
    NodeState state;
    uint64_t hits;
    uint64_t unread;   // hits at which the value could not be read
    Histogram *values; // NULL without a value
} Node;

typedef enum {
    LEG_NAMED,
    LEG_AUTO,
    LEG_CALL, // from a function to its return
} LegKind;

// The calls of a timed function from one caller.
typedef struct {
    const char *caller; // NULL when unknown
    const char *callee;
    uint64_t count, total_ns;
} Call;

// The time that threads take from one node to another.
typedef struct {
    NodeId from, to;
    LegKind kind;
    bool removed;
    uint64_t ignored; // traversals that were restarted, cancelled or abandoned
    Histogram *times; // in nanoseconds, without the probes' own cost
    GHashTable *calls;
    Tally running, waiting; // the wall-clock samples taken during its traversals
} Leg;

typedef struct {
    uint64_t hits;     // times that a thread ran into a probe
    uint64_t probe_ns; // what that cost the threads
    uint64_t lost;     // hits that the kernel dropped; with any, no count is exact
    uint64_t unlisted; // pairs of hits for which there was no room for another automatic leg
    // Samples are kept only for traversals longer than this.
    uint64_t sample_floor_ns;
} ProbeTotals;

typedef struct {
    GArray *nodes, *legs; // of Node and of Leg
    ProbeTotals totals;
    const char *mechanism; // such as "uprobes", or NULL
} Measurements;

Measurements *measurements_new(void);
// With the same ids.
Measurements *measurements_copy(const Measurements *measurements);
void measurements_free(Measurements *measurements);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Measurements, measurements_free)

static inline Node *measurements_node(const Measurements *measurements, NodeId id)
{
    return &g_array_index(measurements->nodes, Node, id);
}

static inline Leg *measurements_leg(const Measurements *measurements, LegId id)
{
    return &g_array_index(measurements->legs, Leg, id);
}

// These return NO_ID if there is none, or it was removed. `value` may be NULL.
NodeId measurements_find_node(const Measurements *measurements, const char *location,
                              const char *value);
LegId measurements_find_leg(const Measurements *measurements, NodeId from, NodeId to);

// Each adds a new one, whatever is there already.
NodeId measurements_add_node(Measurements *measurements, const char *location, const char *value,
                             const HistogramShape *shape);
LegId measurements_add_leg(Measurements *measurements, NodeId from, NodeId to, LegKind kind,
                           const HistogramShape *shape);
// Also removes the legs that start or end there.
void measurements_remove_node(Measurements *measurements, NodeId id);

// Zeroes every figure, and keeps the nodes and legs.
void measurements_clear(Measurements *measurements);
// Adds `other`, matching nodes by location and value. What is missing here is added only with
// `add_missing`. The caller's array of LegId gives the id here of each of the other's, or NO_ID.
GArray *measurements_merge(Measurements *measurements, const Measurements *other, bool add_missing);

// Whether there is no node to show.
bool measurements_are_empty(const Measurements *measurements);
// The time of all traversals of all legs.
uint64_t measurements_measured_ns(const Measurements *measurements);
// The caller's array of the Calls of one leg, or with NO_ID of all; the longest first.
GArray *measurements_calls(const Measurements *measurements, LegId only);
// The caller's array with one Call, from no caller in particular, for each timed function.
GArray *measurements_timed(const Measurements *measurements);

void leg_add_calls(Leg *leg, const char *caller, uint64_t count, uint64_t total_ns);
// The share of a leg's time, from 0 to 1, that its threads ran. False with too few samples to say.
bool leg_running_share(const Leg *leg, double *share);
