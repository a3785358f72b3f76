// Unwinds a stopped thread with libunwind-ptrace. Only the thread that traces it may do so.
#pragma once

#include "sampler/unwind/walker.h"

typedef struct SecondOpinion SecondOpinion;

SecondOpinion *second_opinion_new(size_t max_depth);
void second_opinion_free(SecondOpinion *opinion);
// Call this when any mappings have changed.
void second_opinion_forget(SecondOpinion *opinion);

// Follows call-frame information alone; `walker` only says whether it got to a root. The frames
// last until the next call.
Walk second_opinion_walk(SecondOpinion *opinion, Walker *walker, AddressSpace *space,
                         const Capture *capture);
// Gives libunwind's walk if that goes on from where `stuck` ended, and else `stuck`.
Walk second_opinion_finish(SecondOpinion *opinion, Walker *walker, AddressSpace *space,
                           const Capture *capture, Walk stuck);
