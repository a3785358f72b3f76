// Samples on their way from the collector to the profile.
#pragma once

#include "model/types.h"

#include <sys/types.h>

// The kernel's limit on a thread's name, with its terminator.
#define THREAD_NAME_SIZE 16

typedef struct {
    pid_t pid, tid;
    char name[THREAD_NAME_SIZE], process_name[THREAD_NAME_SIZE];
    bool never_idle; // it waits for a lock or a disk, or holds a lock that others want
} ThreadLabel;

typedef struct {
    ThreadLabel thread;
    uint64_t time_ns;      // on the profile's clock
    uint64_t monotonic_ns; // the same moment, on the clock of probe hits
    Tally tally;
    TimeKind counts_in;
    uint32_t depth; // its frames follow those of the sample before it
} BatchSample;

typedef struct {
    GArray *samples; // of BatchSample
    GArray *frames;  // of Frame, innermost first
    uint64_t complete, joined, lost;
    uint64_t end_ns; // the profile's clock when the batch was taken
} Batch;

void batch_init(Batch *batch);
void batch_clear(Batch *batch);
bool thread_label_equal(const ThreadLabel *a, const ThreadLabel *b);
