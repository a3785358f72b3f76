// The profile: weights by time, thread and stack, and the tables that give them names.
//
// Live and saved profiles are this one type. Hold profile_lock() around every call below it,
// unless no other thread has the profile. Strings that come out last as long as the profile; other
// pointers last until the next write. Times count from the start of the profile, and stand still
// while profiling is stopped.
#pragma once

#include "model/types.h"

#define PROFILE_ERROR (profile_error_quark())
GQuark profile_error_quark(void);
typedef enum { PROFILE_ERROR_MISMATCH, PROFILE_ERROR_LIMIT } ProfileError;

typedef struct Profile Profile;
typedef struct Probes Probes;

// What a profile says of itself. Set the strings with profile_intern(); none is ever NULL.
typedef struct {
    const char *name;        // of the process
    const char *command;     // its command line
    const char *engine;      // "perf", "ptrace", or "" for another producer's profile
    const char *sample_type; // "cpu", or another producer's, such as "alloc_space"
    const char *unit;        // "ns", or another producer's, such as "bytes"
    int32_t pid;
    uint32_t rate_hz;
    bool whole_run;         // covers a started command from its first instruction
    bool has_waiting;       // waiting threads were sampled
    uint64_t start_unix_ns; // when profiling began
    uint64_t wall_ns;       // how long it has gone on: the end of the timeline
    // Of the samples of running threads: how many reach the root, how many of those were joined,
    // and how many more the kernel dropped.
    uint64_t complete, joined, lost;
} ProfileInfo;

typedef struct {
    const char *path;
    const char *name;     // short, for display; NULL when setting means the path's last part
    const char *build_id; // hex, or ""
    FrameKind kind;       // of its code: FRAME_FUNCTION, FRAME_KERNEL or FRAME_JIT
} ModuleInfo;

// Threads that the memory cap folded together have pid 0 and a negative tid.
typedef struct {
    int32_t pid, tid;
    const char *name, *process_name;
    bool never_idle; // its waiting matters even if it never runs, as in a deadlock; stays once set
} ThreadInfo;

// One function at a location. With the module, its name and variant are the function's identity.
typedef struct {
    const char *function;
    uint64_t variant;
    FrameKind kind;
    const char *file; // NULL when unknown
    uint32_t line;    // 0 when unknown
} SourceLine;

typedef struct {
    uint64_t time_ns;
    ThreadId thread;
    StackId stack;
    TimeKind counts_in;
    Tally tally;
} Fact;

Profile *profile_new(void);
Profile *profile_ref(Profile *profile);
void profile_unref(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_unref)

// The profile's exact measurements, which are reset, copied and merged with it. Needs no lock.
Probes *profile_probes(Profile *profile);

void profile_lock(Profile *profile);
void profile_unlock(Profile *profile);

// Writing

ProfileInfo *profile_info(Profile *profile);
// The profile's own copy of `text`, made valid UTF-8.
const char *profile_intern(Profile *profile, const char *text);
// The writer numbers its modules from 1, without gaps, and sets each before it uses it.
void profile_set_module(Profile *profile, ModuleId id, const ModuleInfo *module);
// Finds or adds the thread with this pid and tid, and gives it these names.
ThreadId profile_set_thread(Profile *profile, const ThreadInfo *thread);
// Finds or adds a location. A marker is named at once; others show as "module+0xADDRESS".
LocationId profile_add_location(Profile *profile, Frame frame);
// Names a location, or names it anew: inlined functions first, their host last.
void profile_name_location(Profile *profile, LocationId location, const SourceLine *lines,
                           size_t count);
// Finds or adds the stack in which `caller` calls `location`.
StackId profile_add_callee(Profile *profile, StackId caller, LocationId location);
// Finds or adds a whole stack, innermost frame first. Fastest on one like the thread's last.
StackId profile_add_stack(Profile *profile, ThreadId thread, const Frame *frames, size_t depth);
// False, and nothing is added, if the profile's weight or samples would pass INT64_MAX.
bool profile_add_fact(Profile *profile, const Fact *fact);
// Makes time buckets at least this long.
void profile_widen_buckets(Profile *profile, uint64_t bucket_ns);

// Sets all weights, times and quality figures aside and starts from zero. Ids stay valid.
void profile_reset(Profile *profile);
// Puts back what the last reset set aside, before what has come since. False if there is none.
bool profile_undo_reset(Profile *profile);
// Forgets what the last reset set aside, and drops the stacks and threads that no fact uses.
void profile_forget_undo(Profile *profile);
// Gives up detail, never weight, until the profile takes under `bytes`. Cheap when it already
// does. It may renumber stacks and threads; locations keep their ids.
void profile_fit_memory(Profile *profile, size_t bytes);
// What the profile takes, with the room that querying or shrinking it needs.
size_t profile_memory(Profile *profile);
// Changes whenever stacks or threads are renumbered, so that ids kept outside can be dropped.
uint64_t profile_numbering(Profile *profile);

// A new, independent profile with the same contents.
Profile *profile_copy(Profile *profile);
// Adds all of `other`, matching modules by build-id (else name) and functions by name. Its time
// follows the profile's. Fails if the two measure different things. Hold both locks.
bool profile_merge(Profile *profile, Profile *other, GError **error);

// Reading. Ids run from 0 to the count; a caller's id is below its callees'.

uint32_t profile_module_count(Profile *profile);
const ModuleInfo *profile_module(Profile *profile, ModuleId id);
uint32_t profile_thread_count(Profile *profile);
const ThreadInfo *profile_thread(Profile *profile, ThreadId id);
uint32_t profile_location_count(Profile *profile);
Frame profile_location_frame(Profile *profile, LocationId id);
// At least 1.
size_t profile_location_line_count(Profile *profile, LocationId id);
SourceLine profile_location_line(Profile *profile, LocationId id, size_t index);
uint32_t profile_stack_count(Profile *profile);
StackId profile_stack_caller(Profile *profile, StackId id);
LocationId profile_stack_location(Profile *profile, StackId id);
// The length of a time bucket. It doubles as the profile grows old or large.
uint64_t profile_bucket_ns(Profile *profile);
// Visits every fact, oldest first; time_ns is the start of its bucket. Several facts may have the
// same bucket, thread and stack.
void profile_foreach_fact(Profile *profile, void (*visit)(void *data, const Fact *fact),
                          void *data);
