// Matches samples with the traversals during which they were taken. The two come from different
// threads, each a little late, so whichever arrives second finds the other.
#pragma once

#include "model/probes/probes.h"

typedef struct SampleLog SampleLog;

// The traversals of one leg that held a sample; there are several when calls are nested.
typedef struct {
    LegId leg;
    uint64_t shortest_ns, longest_ns;
} Cover;

typedef struct {
    uint64_t time_ns; // on the clock of the hits
    Fact fact;
    Cover *covers;
    uint32_t cover_count;
} LoggedSample;

SampleLog *sample_log_new(void);
void sample_log_free(SampleLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleLog, sample_log_free)

// Both add each match to the leg's running or waiting tally.
void sample_log_add_sample(SampleLog *log, Measurements *measurements, int32_t tid,
                           uint64_t time_ns, const Fact *fact);
void sample_log_add_traversal(SampleLog *log, Measurements *measurements, int32_t tid,
                              uint64_t start_ns, uint64_t end_ns, Cover cover);

// Adds a copy of a sample that is matched already. `legs` gives its legs' new ids.
void sample_log_import(SampleLog *log, const LoggedSample *sample, const GArray *legs,
                       const Renumbering *renumbering);
// Visits the samples that some traversal held.
void sample_log_foreach(const SampleLog *log, void (*visit)(void *data, const LoggedSample *sample),
                        void *data);
void sample_log_renumber(SampleLog *log, const Renumbering *renumbering);
void sample_log_shift(SampleLog *log, int64_t shift_ns);
