// The board knows which instructions are probed for which nodes, and passes their hits to the
// tracker. One thread at a time may use it; it takes the lock of the probes itself.
#pragma once

#include "sampler/probes/calibration.h"
#include "sampler/probes/planner.h"

typedef struct Board Board;

typedef struct {
    pid_t pid;
    bool children;
    bool uprobes;
    HitCosts costs;
    TrackerOptions tracking;
    ModuleSet *modules;
    Probes *probes;
    RingSet *rings;
    // Takes over a trap that is no longer needed.
    void (*retire)(void *data, Trap *trap);
    void *retire_data;
} BoardSetup;

// What the setup points to must outlive the board.
Board *board_new(const BoardSetup *setup);
void board_free(Board *board);

// Adds the nodes and the leg that are not there yet. They count once their traps are installed.
bool board_add(Board *board, const Blueprint *blueprint, GError **error);
void board_remove_node(Board *board, NodeId node);
// Also removes the leg's ends, unless they histogram a value or serve another leg.
void board_remove_leg(Board *board, LegId leg);
unsigned board_free_breakpoints(const Board *board);

// The caller's array of the Lookouts of a trap that is missing, and a ticket for it; or NULL.
GArray *board_next_missing_trap(const Board *board, uint64_t *ticket);
// Takes over an open and enabled trap. With NULL, gives up the nodes that needed it.
void board_install_trap(Board *board, uint64_t ticket, Trap *trap);
// Nodes that have all their traps count from now on.
void board_begin_counting(Board *board);
// Takes in the last hits and retires all traps. Traversals under way count as ignored.
void board_end_counting(Board *board);
bool board_has_traps(const Board *board);

// Takes in the hits that are in the rings, and returns what they cost the target.
uint64_t board_drain(Board *board);
// Disarms the costliest traps until the rest cost at most `allowed_ns` since the last call, and
// appends the locations of their nodes to `disarmed`.
void board_limit_cost(Board *board, uint64_t allowed_ns, GPtrArray *disarmed);
