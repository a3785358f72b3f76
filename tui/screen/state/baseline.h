// An earlier profile, or an earlier part of this one, that the views show the change from.
#pragma once

#include "model/query.h"

typedef struct Baseline Baseline;

// Takes over `profile`, of which it uses the window from `from_ns` to `to_ns` (0 for no end).
Baseline *baseline_new(Profile *profile, const char *label, uint64_t from_ns, uint64_t to_ns);
void baseline_free(Baseline *baseline);

const char *baseline_label(const Baseline *baseline);
Query *baseline_query(const Baseline *baseline);
// Puts the baseline under the same filter as `query`, apart from the time window.
void baseline_follow(Baseline *baseline, Query *query, const Filter *filter);
// The baseline's counter that is `id` in `query`, or NO_ID.
CounterId baseline_counter(Baseline *baseline, Query *query, CounterId id);

// Decides how to compare with a profile in this state: per second, unless both are whole runs.
void baseline_rescale(Baseline *baseline, const Summary *now, bool whole_run);
bool baseline_is_per_second(const Baseline *baseline);
// One of the baseline's weights, as it compares with the profile's.
double baseline_scaled(const Baseline *baseline, uint64_t weight);
