// What the walker's two halves share: walker.c, which runs and judges a walk, and frames.c, which
// goes from frame to frame.
#pragma once

#include "sampler/unwind/history.h"
#include "sampler/unwind/jit_rules.h"
#include "sampler/unwind/stack_reader.h"
#include "sampler/unwind/walker.h"
#include "symbols/unwind/rules.h"

#define REMEMBERED_THREADS 16
#define TRAIL_LENGTH 256

// Where a thread's last walk found its return addresses and their rules. The next one mostly needs
// the same, and fetching those together spares it two cache misses for each frame in turn.
typedef struct {
    size_t length;
    struct {
        uint32_t slot; // the low half of its address
        uint32_t answer_set;
    } frames[TRAIL_LENGTH];
} Trail;

struct Walker {
    RuleCache *rules;
    Frame *frames;
    size_t max_depth;
    Frame unknown;

    // The walk in progress.
    AddressSpace *space;
    StackReader memory;
    Registers registers;
    const Region *region; // of the PC
    size_t depth;
    size_t copied_depth; // the frames that the copy alone gave
    bool exact;          // the PC is no return address
    bool thorough;       // every step restores all registers
    bool left_mappings;
    unsigned switches;

    Trail trails[REMEMBERED_THREADS];
    History histories[REMEMBERED_THREADS];
    JitRules jit_rules;
};

// Fills in the walker's frames from the capture that its reader has, and notes them in `trail`.
WalkEnd walk_frames(Walker *walker, Trail *trail);
