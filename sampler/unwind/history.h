// Since when each of a thread's outermost frames has been seen in place. A read of the live stack
// that came late can be trusted if it shows frames that have stood for far longer than that.
#pragma once

#include "sampler/capture.h"

#define HISTORY_DEPTH 512

// It starts zeroed.
typedef struct {
    pid_t tid;
    size_t depth;
    struct {
        Frame frame;
        uint64_t since_ns;
    } frames[HISTORY_DEPTH]; // from the root
} History;

// Notes a whole stack, innermost frame first, as it was at `time_ns`.
void history_note(History *history, pid_t tid, const Frame *frames, size_t depth, uint64_t time_ns);
// Whether the `count` outermost frames have been the same in every stack noted since `time_ns`.
bool history_stood_since(const History *history, size_t count, uint64_t time_ns);
