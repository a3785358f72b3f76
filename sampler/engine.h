// An engine takes samples of running threads and hands them to the collector.
//
// Run control calls these operations on the sampler thread. An engine may have threads of its own.
#pragma once

#include "sampler/collector.h"
#include "sampler/sampler.h"

typedef struct Engine Engine;

typedef struct {
    pid_t pid;
    // The process is ptop's own child, held just before exec, and goes on after the first enable().
    // Nothing before that exec is sampled. Run control reaps it, so an engine must not.
    bool held_before_exec;
    const SamplerOptions *options; // outlives the engine
    Collector *collector;          // outlives the engine
} EngineSetup;

typedef struct {
    const char *name;
    // A sample weighs all the CPU time since its thread's last one, so none of a live thread's time
    // counts as unsampled before profiling stops.
    bool weighs_elapsed_time;
    bool (*enable)(Engine *engine, GError **error);
    // Returns once the last sample is with the collector.
    void (*disable)(Engine *engine);
    // Optional. Appends the `struct pollfd`s that should wake the sampler thread, and returns how
    // long it may sleep, a fraction of a second at most. Called only while enabled.
    uint64_t (*prepare_wait)(Engine *engine, GArray *poll_fds);
    // Optional. Hands over what has arrived; called after each wait.
    void (*collect)(Engine *engine);
    // Called only while disabled. Leaves no trace in the target.
    void (*free)(Engine *engine);
} EngineOps;

// The first member of each engine's own struct.
struct Engine {
    const EngineOps *ops;
    uint32_t rate_hz; // the rate that it really aims for
};

// The engine that the options ask for, or the best one that the kernel allows.
Engine *engine_new(const EngineSetup *setup, GError **error);
