// Carries facts from one profile into another, along with just the stacks, locations and threads
// that they use. Hold the locks of both.
#pragma once

#include "model/store/store.h"

typedef struct {
    Profile *from;
    const Stack *stacks;
    uint32_t stack_count;
    const ThreadInfo *threads;
    uint32_t thread_count;
    // Appends to `lines` the Lines that a location is to have; with none it is left out of stacks.
    void (*lines_of)(void *data, LocationId location, GArray *lines);
    void *data;
} ImportSource;

typedef struct Import Import;

// Adds the source's modules at once.
Import *import_new(Profile *into, const ImportSource *source);
void import_free(Import *import);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Import, import_free)

// Adds a record whose stack and thread are the source's. Its tick stays as it is.
void import_record(Import *import, Record record);
// Adds the source's probes, with those of their samples whose stacks and threads have come over.
// The times of the samples move by `shift_ns`.
void import_probes(Import *import, int64_t shift_ns);
// Gives `into` the information of another profile.
void import_info(Profile *into, const ProfileInfo *info);
