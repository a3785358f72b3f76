// A profile's exact measurements, and the samples that were taken during its legs.
//
// Any thread may call these functions. They take a lock of their own, so that hits are never held
// up by a query; the profile's lock may be held around them, but is never taken inside them.
#pragma once

#include "model/probes/measurements.h"
#include "model/profile.h"

typedef struct Probes Probes;

// The traversals of one leg that took from min_ns to max_ns, both included.
typedef struct {
    bool chosen;
    LegId leg;
    uint64_t min_ns, max_ns;
} Traversals;

// New ids for the stacks and threads of samples, indexed by the old ones. A NULL array keeps those
// ids. A sample whose id is past the array's end, or becomes NO_ID, is dropped.
typedef struct {
    const StackId *stacks;
    size_t stack_count;
    const ThreadId *threads;
    size_t thread_count;
} Renumbering;

Probes *probes_new(void);
void probes_free(Probes *probes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probes, probes_free)

// A copy of the figures, which the caller owns.
Measurements *probes_read(Probes *probes);
// Changes whenever a figure may have changed.
uint64_t probes_generation(Probes *probes);

// Offers a sample of thread `tid`, with its time on the clock of the hits. Cheap without legs.
void probes_note_sample(Probes *probes, int32_t tid, uint64_t time_ns, const Fact *fact);
// Visits, in no order, each sample that was taken during one of the traversals.
void probes_foreach_sample(Probes *probes, const Traversals *during,
                           void (*visit)(void *data, const Fact *fact), void *data);
void probes_renumber(Probes *probes, const Renumbering *renumbering);

// As the profile's functions of these names. An undo moves the samples that were taken since the
// reset later by `restored_ns`, the length of the timeline that it puts back.
void probes_reset(Probes *probes);
void probes_undo_reset(Probes *probes, uint64_t restored_ns);
void probes_forget_undo(Probes *probes);
// Adds all of `other`. `renumbering`, which may be NULL, applies to the other's samples.
void probes_merge(Probes *probes, Probes *other, const Renumbering *renumbering);
// The same, and adds `shift_ns` to their times. Those that would precede the profile are dropped.
void probes_merge_at(Probes *probes, Probes *other, const Renumbering *renumbering,
                     int64_t shift_ns);

// For snapshots. Packing gives NULL when there are no nodes; unpacking adds to what is there.
GBytes *probes_pack(Probes *probes, const Renumbering *renumbering);
bool probes_unpack(Probes *probes, const void *data, size_t size, const Renumbering *renumbering,
                   GError **error);

// For the writer: the figures themselves, to be changed until probes_unlock().
Measurements *probes_lock(Probes *probes);
void probes_unlock(Probes *probes);
// With the lock held: thread `tid` went through a leg between these times, in `duration_ns`.
void probes_note_traversal(Probes *probes, LegId leg, int32_t tid, uint64_t start_ns,
                           uint64_t end_ns, uint64_t duration_ns);
