// The stages between an engine and a profile, built and freed together.
#pragma once

#include "sampler/recorder.h"

typedef struct {
    ModuleSet *modules;
    Collector *collector;
    Recorder *recorder;
} Pipeline;

// `options` and `profile` must outlive it. `notice` may be called from any thread.
Pipeline *pipeline_new(const SamplerOptions *options, Profile *profile,
                       void (*notice)(void *data, const char *message), void *data);
void pipeline_free(Pipeline *pipeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pipeline, pipeline_free)
