#include "sampler/unwind/history.h"

void history_note(History *history, pid_t tid, const Frame *frames, size_t depth, uint64_t time_ns)
{
    size_t same = history->tid == tid ? history->depth : 0;
    history->tid = tid;
    history->depth = MIN(depth, HISTORY_DEPTH);
    for (size_t i = 0; i < history->depth; i++) {
        const Frame *frame = &frames[depth - 1 - i], *old = &history->frames[i].frame;
        if (i < same && old->address == frame->address && old->module == frame->module)
            continue;
        same = 0;
        history->frames[i].frame = *frame;
        history->frames[i].since_ns = time_ns;
    }
}

bool history_stood_since(const History *history, size_t count, uint64_t time_ns)
{
    return count - 1 < history->depth && history->frames[count - 1].since_ns <= time_ns;
}
