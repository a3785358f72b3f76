// The engine for where perf is denied: it stops each running thread for a moment, with ptrace.
#pragma once

#include "sampler/engine.h"

// Fails, naming the cause and the remedy, if the process cannot be traced.
Engine *ptrace_engine_new(const EngineSetup *setup, GError **error);
