// Holds a started command at its entry point, where the loader has mapped its libraries and none of
// the program's own code has run. One thread must make both calls, and no other may trace it.
#pragma once

#include "sampler/target.h"

// In place of target_release(). If it fails, the command is killed.
bool hold_at_entry(Target *target, GError **error);
// Lets it run on untraced, or else kills it.
void hold_end(const Target *target, bool run_on);
