// Two profiles side by side, function by function, whatever their addresses.
#pragma once

#include "model/query.h"

// A weight before and after, on the comparison's scale.
typedef struct {
    double before, after;
    double variance; // of the difference, from sampling alone; 0 when that is unknown
} Change;

typedef struct {
    const char *name, *module; // the later profile's, where it has the function
    Change self, total;
} FunctionChange;

typedef struct {
    Query *before, *after; // borrowed
    // Whole runs are compared as they are, and stretches of a running process per second.
    bool per_second;
    double before_scale, after_scale; // what each one's weights are multiplied by
    Change total;
    GArray *functions; // of FunctionChange, the largest change first
} Comparison;

// Fails if two profiles measure different things.
bool comparison_check(const ProfileInfo *before, const ProfileInfo *after, GError **error);
// Whether two profiles are compared per second, given whether both cover a whole run.
bool comparison_is_per_second(const Summary *before, const Summary *after, bool whole_runs);

// The queries must outlast the comparison, which fails if they measure different things.
Comparison *comparison_new(Query *before, Query *after, bool by_total, GError **error);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

// Adds tallies of the two profiles to a change.
void change_add(Change *change, const Comparison *comparison, Tally before, Tally after);
// Whether sampling alone could well have made the change. False if that cannot be told.
bool change_is_noise(Change change);
// The change as a percentage of what was before; infinite if that was nothing.
double change_percent(Change change);
