// Seeded profiles of a made-up program, for tests and benchmarks. Any one thread may call these.
//
// The program has three modules, call sites with lines, inlined calls and some recursion. A few
// paths are hot and most are rare. A sample is about 25 frames deep, and in a large profile it
// adds about 8 nodes to the stack tree.
#pragma once

#include "model/profile.h"

// A run of the program, which adds to a profile as a sampler would.
typedef struct Synthetic Synthetic;

#define SYNTHETIC_THREADS 8
#define SYNTHETIC_PERIOD_NS NS_PER_MS

// Keeps a reference to `profile`, which must be new.
Synthetic *synthetic_new(Profile *profile, uint32_t seed, uint32_t functions);
void synthetic_free(Synthetic *synthetic);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Synthetic, synthetic_free)

// Each of these takes the profile's lock.

// Adds samples one period apart, and gives their new locations the names of their functions.
void synthetic_sample(Synthetic *synthetic, uint32_t samples);
// Gives the locations below `until` their lines and inlined calls.
void synthetic_resolve(Synthetic *synthetic, LocationId until);

// Fills `frames` with the next stack, innermost first, and returns its depth. It adds nothing.
#define SYNTHETIC_MAX_DEPTH 64
size_t synthetic_stack(Synthetic *synthetic, Frame frames[SYNTHETIC_MAX_DEPTH]);

// A finished profile with at least this many nodes in its stack tree.
Profile *synthetic_profile(uint32_t seed, uint32_t nodes, uint32_t functions);
