// The kernel's ring records, as perf_event_open(2) lays them out. Any thread may call these
// functions. Each returns false if the record is too short, and its result points into the record.
#pragma once

#include "sampler/collector.h"

#include <linux/perf_event.h>

// Every event asks for these. They open a sample, and close any other record.
#define COMMON_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
// What record_read_sample() expects beside them.
#define STACK_FIELDS (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

typedef struct {
    uint32_t type; // PERF_RECORD_*
    uint16_t misc;
    uint32_t ring;
    uint64_t event_id; // of the event that was opened, also for an inherited copy of it
    pid_t pid, tid;
    uint64_t time_ns;
    // All that the record holds apart from the fields above. It is aligned to 8 bytes.
    const uint8_t *body;
    size_t body_size;
} Record;

// How far into a record its time lies.
size_t record_time_offset(const struct perf_event_header *header);
// The whole record must follow its header.
bool record_decode(const struct perf_event_header *header, Record *record);

// Leaves the sample's weight at 0.
bool record_read_sample(const Record *record, RunningSample *sample);
bool record_read_mapping(const Record *record, pid_t *pid, Mapping *mapping);
bool record_read_name(const Record *record, pid_t *pid, pid_t *tid, const char **name);
bool record_read_birth(const Record *record, Birth *birth);
// 0 if it is too short.
uint64_t record_read_lost(const Record *record);
