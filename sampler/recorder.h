// The recorder's thread moves batches from the collector into the profile, and has them named. It
// is the one that waits for the profile's lock, so the thread that drains the rings never does.
//
// Any thread may call these functions.
#pragma once

#include "sampler/collector.h"
#include "sampler/namer.h"
#include "sampler/sampler.h"

typedef struct Recorder Recorder;

// All four must outlive it.
Recorder *recorder_new(const SamplerOptions *options, Collector *collector, ModuleSet *modules,
                       Profile *profile);
void recorder_free(Recorder *recorder);

// Records a batch every so often until recorder_stop(), which records the last one.
void recorder_start(Recorder *recorder);
void recorder_stop(Recorder *recorder);

// These two are for a stopped recorder.
void recorder_reset(Recorder *recorder);
bool recorder_undo_reset(Recorder *recorder);

// As sampler_snapshot(), for the samples that the collector has.
Profile *recorder_snapshot(Recorder *recorder, bool then_restart, uint64_t timeout_ns,
                           ProgressFunc progress, void *data);
uint64_t recorder_helper_cpu_ns(Recorder *recorder);
