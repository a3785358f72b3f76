// Holds a started command at its entry point, where the loader has mapped its libraries and none of
// the program's own code has run. One thread must make all three calls, and no other may trace it.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

// Before the command execs.
bool hold_begin(pid_t pid, GError **error);
// After it has. Fails if it ends first, and leaves reaping it to the caller.
bool hold_at_entry(pid_t pid, GError **error);
// Lets it run on, untraced.
void hold_end(pid_t pid);
