// One kernel ring per CPU, read as a single stream in order of time.
//
// One thread at a time may drain a set; any thread may ask for its sizes and descriptors.
#pragma once

#include "sampler/perf/records.h"

typedef struct RingSet RingSet;

// Rings of up to `wanted` bytes each, or smaller ones if locked memory is short.
RingSet *ring_set_new(size_t wanted, GError **error);
void ring_set_free(RingSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RingSet, ring_set_free)

size_t ring_set_ring_size(const RingSet *set);
// There is a ring for each CPU that is online.
uint32_t ring_set_count(const RingSet *set);
// Opens an event on one thread and one ring's CPU, writing to that ring. It adds the sample fields
// and the clock that a Record needs; PERF_SAMPLE_IP is not allowed. -1 with errno on failure.
int ring_set_open_event(const RingSet *set, uint32_t ring, const struct perf_event_attr *attr,
                        pid_t tid);

// Appends a `struct pollfd` for each ring.
void ring_set_add_poll_fds(const RingSet *set, GArray *poll_fds);
// Visits the records that are there now, and returns their number. Each lasts for its visit.
size_t ring_set_drain(RingSet *set, void (*visit)(void *data, const Record *record), void *data);

// Opens an event that records nothing and that new threads do not inherit. -1 with errno on
// failure.
int perf_open_dummy(pid_t tid, int cpu);
