#include "sampler/engine.h"

#include "sampler/perf/engine.h"
#include "sampler/ptrace/engine.h"

Engine *engine_new(const EngineSetup *setup, GError **error)
{
    EngineChoice choice = setup->options->libunwind_only ? ENGINE_PTRACE : setup->options->engine;
    if (choice == ENGINE_PERF)
        return perf_engine_new(setup, error);
    if (choice == ENGINE_PTRACE)
        return ptrace_engine_new(setup, error);

    g_autoptr(GError) refusal = NULL;
    Engine *engine = perf_engine_new(setup, &refusal);
    if (engine)
        return engine;
    if (!g_error_matches(refusal, SAMPLER_ERROR, SAMPLER_ERROR_DENIED)) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return NULL;
    }
    engine = ptrace_engine_new(setup, error);
    if (!engine && error && g_error_matches(*error, SAMPLER_ERROR, SAMPLER_ERROR_DENIED))
        g_prefix_error(error, "%s. Nor can ptrace stand in: ", refusal->message);
    return engine;
}
