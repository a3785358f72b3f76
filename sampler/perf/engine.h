// The perf engine: the kernel's CPU clock copies registers and a window of the stack into rings,
// and the target never stops.
#pragma once

#include "sampler/engine.h"

// Fails with SAMPLER_ERROR_DENIED where another engine may do better.
Engine *perf_engine_new(const EngineSetup *setup, GError **error);
