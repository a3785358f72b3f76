// Rewrites a profile's stacks, threads and facts with less detail and the same weight. What no
// fact uses is dropped. Hold the profile's lock.
#pragma once

#include "model/store/store.h"

// All zeros keeps every detail.
typedef struct {
    // Call sites merge into their functions. If that leaves more stacks than this, the coldest fold
    // into their callers' "[folded]". The hottest tops of stacks keep their addresses and lines.
    uint32_t most_stacks;
    uint32_t most_threads; // the coldest of the rest fold into one thread per name
} Coarsening;

// Facts that come to share their bucket, thread and stack become one.
void store_rewrite(Profile *profile, const Coarsening *coarsening);
