// Decides how soon the rings must be read. Waking costs more than unwinding, so samples are taken
// in batches, unless stacks are deeper than the window: the rest of those must be read before it
// changes.
#pragma once

#include "sampler/unwind/walker.h"

// It starts zeroed.
typedef struct {
    uint64_t deep_until_ns;
    // Every sample earns a point, and one that was read too late costs many.
    int32_t credit;
} Pace;

typedef enum {
    PACE_BATCHES,
    PACE_SMALL_BATCHES, // of SMALL_BATCH_NS, which is soon enough for callers that seldom change
    PACE_EACH_SAMPLE,
} Urgency;

#define SMALL_BATCH_NS (5 * NS_PER_MS)

// Until something is known of the stacks, they count as deep.
void pace_start(Pace *pace, uint64_t now_ns);
// True if the stack was deeper than the window.
bool pace_note_walk(Pace *pace, WalkEnd end, uint64_t time_ns);
Urgency pace_urgency(const Pace *pace, uint64_t now_ns);
