// Gives a profile's locations their names at once, and their lines and inlined frames later, on a
// thread of its own. It holds the profile's lock only to read addresses and to write results.
#pragma once

#include "sampler/sampler.h"

typedef struct Namer Namer;

// The kind of the frames in a module that have names.
FrameKind module_frame_kind(const Module *module);

// With `live`, lines follow names unasked.
Namer *namer_new(Profile *profile, ModuleSet *modules, bool live);
void namer_free(Namer *namer);

// Names the locations that have no name yet. One thread at a time may call it.
void namer_name_new_locations(Namer *namer);
// From any thread: waits until all named locations have their lines. False if `deadline`, a
// g_get_monotonic_time(), came first; `progress` can bring it forward to now.
bool namer_wait_for_lines(Namer *namer, gint64 *deadline, ProgressFunc progress, void *data);
// From any thread: the CPU time of the process that reads lines.
uint64_t namer_helper_cpu_ns(Namer *namer);
