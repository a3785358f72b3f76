// The tables of a profile, for the files that write and query them. Hold the profile's lock.
//
// Lines, stacks and facts are only ever appended to. Whatever would rewrite stacks or facts makes
// new arrays instead, so a query sees a moment of the profile by keeping references and lengths.
#pragma once

#include "model/probes/probes.h"
#include "model/profile.h"
#include "model/store/arrays.h"
#include "model/store/fact_log.h"
#include "model/store/held_lock.h"
#include "model/store/stack_tree.h"
#include "model/store/string_pool.h"

typedef struct {
    const char *name;
    uint64_t variant;
    ModuleId module;
} Function;

typedef struct {
    const char *file;
    FunctionId function;
    uint32_t line : 29;
    uint32_t kind : 3;
} Line;
#define LINE_BITS_MASK 0x1fffffffu

// A run of rows in a table.
typedef struct {
    uint32_t first, count;
} Span;

typedef struct {
    uint64_t address;
    ModuleId module : 31;
    uint32_t named : 1;
    LocationId merged_site_plus_one; // what stands for it once call sites merge
    Span lines;                      // empty until it is named or read
} Location;

enum { LAST_STACK_SLOTS = 64 };

struct Profile {
    pthread_mutex_t mutex;
    StringPool *strings;
    ProfileInfo info;
    GArray *modules;   // of ModuleInfo
    GArray *functions; // of Function
    GArray *lines;     // of Line
    GArray *locations; // of Location
    GArray *renamed;   // of LocationId: each location whose lines were replaced, in order
    GArray *threads;   // of ThreadInfo
    IdIndex function_index, location_index, thread_index;
    uint64_t thread_changes;
    StackTree tree;
    GArray *last_stacks[LAST_STACK_SLOTS]; // by thread, the steps of the last stack added
    uint64_t numbering;
    FactLog *facts;
    FactLog *undo_facts; // NULL when there is nothing to undo
    ProfileInfo undo_info;
    Probes *probes;
};

static inline Location *store_location(const Profile *profile, LocationId id)
{
    return &g_array_index(profile->locations, Location, id);
}

static inline const Line *store_line(const Profile *profile, uint32_t index)
{
    return &g_array_index(profile->lines, Line, index);
}

static inline const Function *store_function(const Profile *profile, FunctionId id)
{
    return &g_array_index(profile->functions, Function, id);
}

static inline uint32_t frame_hash(Frame frame)
{
    return hash_pair(frame.address, frame.module);
}

static inline bool location_is_at(const Location *location, Frame frame)
{
    return location->address == frame.address && location->module == frame.module;
}

// NO_ID when there is none.
LocationId store_find_location(const Profile *profile, Frame frame);
// A location's lines. One that has no name yet gets "module+0xADDRESS".
Span store_location_lines(Profile *profile, LocationId id);
// A line whose function is found or added.
Line store_make_line(Profile *profile, ModuleId module, const SourceLine *source);
// A line of `from` as a line of `profile`, whose id of that module is `module`.
Line store_import_line(Profile *profile, ModuleId module, const Profile *from, Line line);
// Finds or adds a location with exactly these lines: at `frame` if that is free or agrees, and
// else without an address. `lines` must not point into the profile.
LocationId store_add_named_location(Profile *profile, Frame frame, const Line *lines,
                                    uint32_t count);

// Finds or adds the one thread that stands for all folded threads of these names.
ThreadId store_add_folded_thread(Profile *profile, const ThreadInfo *thread);
// Empties the table of threads, and returns the old one.
GArray *store_take_threads(Profile *profile);

// Puts `tree` in place of the profile's, whose stack ids are void from then on.
void store_replace_tree(Profile *profile, StackTree tree);

// How long the profile has gone on: never less than its facts say.
uint64_t store_end_ns(const ProfileInfo *info, const FactLog *facts);
// Adds the times and quality figures of `later` to those of `info`.
void store_append_info(ProfileInfo *info, const ProfileInfo *later);
