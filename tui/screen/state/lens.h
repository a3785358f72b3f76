// What every view looks through: one profile's query, the user's filters, and the baseline.
#pragma once

#include "tui/screen/state/baseline.h"

typedef struct {
    Query *query;
    Query *cpu;         // the chosen threads in CPU time, while the filter is on wall-clock time
    Baseline *baseline; // or NULL
    // As of the last refresh: what probes have measured, and as arrays of Call, the exact calls by
    // caller and by function.
    Measurements *measurements;
    GArray *calls, *timed;
    uint64_t probes_generation;
    // After changing any of these four, call lens_apply().
    Filter filter;
    GArray *tids;           // of int32_t
    GArray *focus, *hidden; // of CounterId
    bool growing;           // the target still runs, so this is no whole run yet
    uint64_t version;       // changes whenever the answers may have
    // Finding where unnamed code sits takes a walk of the tree, so each frame has only so long.
    GHashTable *places;
    gint64 places_until_us;
    bool places_owed;
} Lens;

// A branch of the tree, and the same path in the baseline.
typedef struct {
    Branch now;
    BranchId before_id; // NO_ID where the baseline has no such path
    double before;
} Limb;

// The filter's strings must outlive the lens. NULL if one of them is a bad regex.
Lens *lens_new(Profile *profile, const Filter *filter, GError **error);
void lens_free(Lens *lens);

// Takes in new samples and names. False if there were none.
bool lens_refresh(Lens *lens);
void lens_apply(Lens *lens);
// Takes over `baseline`, which may be NULL.
void lens_set_baseline(Lens *lens, Baseline *baseline);
const Summary *lens_summary(const Lens *lens);

// As query_timeline(), but always in CPU time: in wall-clock time every thread's graph is flat.
void lens_timeline(Lens *lens, ThreadId thread, uint64_t *weights, size_t count);

bool lens_has_window(const Lens *lens);
// Whether anything but the time window or the kind of time is in force.
bool lens_is_filtered(const Lens *lens);
void lens_clear_filters(Lens *lens);

// A counter's weights in the baseline, scaled; 0 if there is none.
double lens_before(Lens *lens, CounterId id, bool self);
// The total of the whole baseline, scaled.
double lens_total_before(const Lens *lens);
Limb lens_root(const Lens *lens);
// A Limb's children, heaviest first. The caller owns the array.
GArray *lens_limbs(Lens *lens, TreeShape shape, const Limb *parent);
// For code without a name: the nearest function with one that mostly calls it. With `of_waits`,
// for a row such as "[futex]": the functions that wait most. NULL if none; it lasts until the next
// call.
const char *lens_named_caller(Lens *lens, CounterId id, bool of_waits);
// Call it after each frame. True if that ran out of time for named callers, and another is due.
bool lens_end_frame(Lens *lens);

// Moves the time window by half its length. With none, starts one at the end that it would leave.
void lens_move_window(Lens *lens, int direction);
void lens_scale_window(Lens *lens, double factor);
// Rounds to whole time buckets. A window over everything is no window.
void lens_set_window(Lens *lens, double from_ns, double to_ns);
// Keeps the window's length.
void lens_centre_window(Lens *lens, double centre_ns);
