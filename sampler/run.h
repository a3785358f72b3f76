// One stretch of profiling, from a start to a stop: the engine, the ledger and the watcher at work.
//
// Only the sampler thread may use it.
#pragma once

#include "sampler/engine.h"

typedef struct Run Run;

// Enables the engine and sets the profile's clock going. `setup` must outlive the run.
Run *run_begin(Engine *engine, const EngineSetup *setup, GError **error);
// Leaves every sample with the collector, stops the clock, and frees the run.
void run_end(Run *run);

void run_watch_waiting(Run *run);
// Appends a BlockedThread for each thread that was blocked when last seen.
void run_list_blocked(Run *run, GArray *list);

// Appends the `struct pollfd`s to wait on, and returns the time by which to call run_work().
uint64_t run_prepare_wait(Run *run, GArray *poll_fds);
void run_work(Run *run);
// Hands the collector everything up to now.
void run_catch_up(Run *run);
