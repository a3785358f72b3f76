// The board's insides: what is done at each instruction of each trap.
#pragma once

#include "sampler/probes/board.h"
#include "sampler/probes/callers.h"

typedef struct {
    Task task;
    NodeId node;
} Duty;

typedef struct {
    Lookout lookout;
    GArray *duties; // of Duty, in the order in which they are done
    bool rides;     // another spot has the same instruction, and is charged for the hit
} Spot;

// A trap, and its spots in the order of its lookouts.
typedef struct {
    uint64_t ticket;
    GArray *spots;
    Trap *trap;       // NULL while missing
    uint64_t cost_ns; // since board_limit_cost()
} Post;

// What the duties of one node share, as in NodePlan.
typedef struct {
    uint64_t counts_from_ns; // UINT64_MAX while it does not count
    GArray *code, *tids;
    bool on_goroutine;
} Watch;

typedef struct {
    size_t drained; // bytes, in this drain
    bool was_full;  // and the kernel has not yet had the chance to say what it dropped
} RingFill;

struct Board {
    BoardSetup setup;
    Tracker *tracker;
    Callers *callers;
    GPtrArray *posts;
    GArray *watches;         // by NodeId
    GHashTable *event_posts; // a cache of the Post for each event id
    GHashTable *looping;     // the threads and nodes whose next entry is no call, with the frame
    RingFill *fills;
    uint64_t last_ticket;
    // During a drain.
    Measurements *measurements;
    uint64_t drained_cost_ns;
};

static inline Spot *post_spot(const Post *post, guint index)
{
    return &g_array_index(post->spots, Spot, index);
}

static inline Watch *board_watch(const Board *board, NodeId node)
{
    return &g_array_index(board->watches, Watch, node);
}
