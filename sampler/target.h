// The process being profiled: one that was running, or a command that ptop starts.
//
// One thread at a time may use a target.
#pragma once

#include "sampler/sampler.h"

typedef struct Target Target;

// `pid` may be any of the process's threads.
Target *target_attach(pid_t pid, GError **error);
// Forks the command and holds it just before exec.
Target *target_launch(const Launch *launch, GError **error);
// Lets a held command go, and returns once its exec has succeeded or failed.
bool target_release(Target *target, GError **error);
// Sends a started command that still runs SIGTERM; an attached process is left alone.
void target_free(Target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)

pid_t target_pid(const Target *target);
// The target's own strings.
const char *target_name(const Target *target);
const char *target_command_line(const Target *target);
bool target_is_held(const Target *target);

// Readable once the target has exited; -1 on a kernel that cannot tell, where only asking helps.
int target_exit_fd(const Target *target);
bool target_has_exited(const Target *target);
// After its exit: a started command's wait status, else -1.
int target_reap(Target *target);
