#include "sampler/perf/pace.h"

#define FIRST_LOOK_NS (100 * NS_PER_MS)
#define DEEP_FOR_NS (5 * NS_PER_SECOND)

// Small batches may truncate one sample in LATE_COST. A debt is bounded, so that it is paid off
// soon after a spell in which even prompt reads were late.
enum { LATE_COST = 2000, NEEDED_CREDIT = LATE_COST, MOST_CREDIT = 4 * LATE_COST };

void pace_start(Pace *pace, uint64_t now_ns)
{
    pace->deep_until_ns = MAX(pace->deep_until_ns, now_ns + FIRST_LOOK_NS);
}

bool pace_note_walk(Pace *pace, WalkEnd end, uint64_t time_ns)
{
    pace->credit += end == WALK_TOO_LATE ? -LATE_COST : 1;
    pace->credit = CLAMP(pace->credit, -MOST_CREDIT, MOST_CREDIT);
    bool deep = end == WALK_JOINED || end == WALK_TOO_LATE;
    if (deep)
        pace->deep_until_ns = time_ns + DEEP_FOR_NS;
    return deep;
}

Urgency pace_urgency(const Pace *pace, uint64_t now_ns)
{
    if (now_ns >= pace->deep_until_ns)
        return PACE_BATCHES;
    return pace->credit >= NEEDED_CREDIT ? PACE_SMALL_BATCHES : PACE_EACH_SAMPLE;
}
