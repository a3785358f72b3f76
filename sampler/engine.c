#include "sampler/engine.h"

#include "sampler/perf/engine.h"

Engine *engine_new(const EngineSetup *setup, GError **error)
{
    return perf_engine_new(setup, error);
}
