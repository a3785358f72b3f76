// Run control: attaches to a target and fills a profile with its samples.
//
// The work happens on background threads. One other thread gives the commands, each of which
// returns when it is done; a command that does not fit the state fails and says so.
#pragma once

#include "model/profile.h"
#include "sampler/error.h"
#include "symbols/module.h"

#include <sys/types.h>

typedef struct Sampler Sampler;
typedef struct Prober Prober;
typedef struct ProbePlan ProbePlan;

typedef enum { ENGINE_AUTO, ENGINE_PERF, ENGINE_PTRACE } EngineChoice;

typedef enum { RUN_DETACHED, RUN_ATTACHED, RUN_PROFILING, RUN_TARGET_GONE } RunState;

typedef enum {
    EVENT_PROFILING_STARTED,
    EVENT_PROFILING_STOPPED,
    EVENT_PROFILE_RESET,
    EVENT_SNAPSHOT_SAVED,
    EVENT_TARGET_EXITED,
    EVENT_NOTICE, // something that the user should know, in `text`
} EventKind;

typedef struct {
    EventKind kind;
    pid_t pid;
    const char *text; // a notice, a snapshot's path, or NULL
} Event;

typedef struct {
    EngineChoice engine;
    uint32_t rate_hz;
    uint32_t max_depth;
    uint64_t duration_ns; // stop this long after each start; 0 for never
    size_t memory_cap;
    bool paused;
    bool children;
    bool wall;           // sample waiting threads from the start
    bool libunwind_only; // implies the ptrace engine
    bool live_names;     // name frames as they arrive, not only for a snapshot
    char **debug_dirs;
    bool debuginfod;
    ProbePlan *probes; // may be NULL; must outlive the sampler
    // Called from background threads, in order. It must not block or call the sampler.
    void (*listener)(void *data, const Event *event);
    void *listener_data;
} SamplerOptions;

// A command to start. Each stream is a descriptor to give it, or -1 to leave it ptop's own.
typedef struct {
    char **argv;
    int streams[3];
    int terminal; // a pty that becomes its controlling terminal in a new session, or -1
} Launch;

typedef struct {
    RunState state;
    pid_t pid;
    bool launched;
    int wait_status;     // of a launched command that is gone, else -1
    uint32_t threads;    // alive now
    bool waiting;        // waiting threads are being sampled
    uint64_t own_cpu_ns; // used by ptop and its helper so far
} SamplerStatus;

// Called now and then during a long step. Returning false gives up on the rest of it.
typedef bool (*ProgressFunc)(void *data, size_t done, size_t all);

// A sampler serves one target, and keeps a reference to `profile`.
Sampler *sampler_new(const SamplerOptions *options, Profile *profile);
// Lets go of the target first.
void sampler_free(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

// These two also start profiling, unless the options say paused.
bool sampler_attach(Sampler *sampler, pid_t pid, GError **error);
bool sampler_launch(Sampler *sampler, const Launch *launch, GError **error);
bool sampler_start(Sampler *sampler, GError **error);
bool sampler_stop(Sampler *sampler, GError **error);
bool sampler_reset(Sampler *sampler, GError **error);
bool sampler_undo_reset(Sampler *sampler, GError **error);
bool sampler_detach(Sampler *sampler, GError **error);
// Detaches if it is attached, and sends a launched command that still runs SIGTERM.
void sampler_let_go(Sampler *sampler);
// From now on, samples waiting threads too.
bool sampler_sample_waiting(Sampler *sampler, GError **error);

// What a blocked thread is waiting for.
typedef struct {
    pid_t tid;
    uint64_t futex;        // the address that it waits on, or 0
    char description[160]; // such as "read /var/log/x" or "futex 0x55d0c0 held by 4127"; untrusted
} ThreadWait;

// An array of ThreadWait that the caller owns; empty unless waiting is being sampled.
GArray *sampler_list_waits(Sampler *sampler);

// The rest may be called from any thread.

SamplerStatus sampler_status(Sampler *sampler);
// A copy of the profile with every sample so far, and with all the names and lines that can be
// found within the timeout. With `then_restart`, the profile begins anew at that very sample.
Profile *sampler_snapshot(Sampler *sampler, bool then_restart, uint64_t timeout_ns,
                          ProgressFunc progress, void *data);
// Adds and removes probes. It lasts as long as the sampler, and is NULL before there is a target.
Prober *sampler_prober(Sampler *sampler);
// The modules whose module_id() is the profile's ModuleId; they last as long as the sampler.
ModuleSet *sampler_modules(Sampler *sampler);
