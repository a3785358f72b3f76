// Measures what a hit costs on this machine, by probing a function of ptop's own.
#pragma once

#include "sampler/probes/trap.h"

typedef struct {
    uint64_t emulated_ns, stepped_ns; // the same for breakpoints
    uint64_t cold_ns;                 // how much later a hit is seen after an interrupt
} HitCosts;

// Takes some milliseconds on the calling thread. Without `tracefs` it measures breakpoints. Sets
// `*spent` to a trap, or NULL, for the caller to free when it has the time.
bool calibrate(Tracefs *tracefs, HitCosts *costs, Trap **spent, GError **error);
