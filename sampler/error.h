// The sampler's errors.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define SAMPLER_ERROR (g_quark_from_static_string("sampler"))

typedef enum {
    SAMPLER_ERROR_FAILED,
    SAMPLER_ERROR_STATE,  // the command does not fit the run state
    SAMPLER_ERROR_DENIED, // the kernel or its settings forbid it

} SamplerError;

// Sets the error and is false, for `return sampler_fail(...)`.
#define sampler_fail(error, code, ...) (g_set_error(error, SAMPLER_ERROR, code, __VA_ARGS__), false)
