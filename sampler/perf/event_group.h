// One perf event, opened on every thread of a target for every CPU, and inherited by new threads.
//
// One thread at a time may use a group.
#pragma once

#include "sampler/perf/rings.h"

typedef struct EventGroup EventGroup;

// Opens `attr` on `pid`, and with `children` on all processes below it. Without `children`, a
// kernel before 5.13 still reports on new child processes, so check each record's pid. When
// descriptors run short, the busiest threads are taken and the rest are missed. `rings` must
// outlive the group.
EventGroup *event_group_open(const RingSet *rings, const struct perf_event_attr *attr, pid_t pid,
                             bool children, GError **error);
void event_group_free(EventGroup *group);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventGroup, event_group_free)

uint32_t event_group_covered_threads(const EventGroup *group);
uint32_t event_group_missed_threads(const EventGroup *group);
void event_group_enable(EventGroup *group, bool enabled);

// Whether the record comes from this group, where several share their rings.
bool event_group_owns(const EventGroup *group, const Record *record);
// A thread born while the group was being opened may carry the event twice. Pass every record of
// the group through this, and drop those for which it is true.
bool event_group_is_duplicate(EventGroup *group, const Record *record);
