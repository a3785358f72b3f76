// One kernel ring per CPU, read as a single stream in order of time.
//
// One thread at a time may drain a set; any thread may ask for its sizes and descriptors.
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct RingSet RingSet;

// One record of any type. It lasts until the visitor returns.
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
// Visits the records that are there now, and returns their number.
size_t ring_set_drain(RingSet *set, void (*visit)(void *data, const Record *record), void *data);

// Opens an event that records nothing and that new threads do not inherit. -1 with errno on
// failure.
int perf_open_dummy(pid_t tid, int cpu);
