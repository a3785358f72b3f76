// One stack of every thread of a process. Blocked threads are not disturbed.
#pragma once

#include "sampler/sampler.h"

// A profile with names and lines, in which each thread has a stack, or for one that is running,
// perhaps several. Notices go to the options' listener.
Profile *roll_call_take(pid_t pid, const SamplerOptions *options, bool with_lines, GError **error);
