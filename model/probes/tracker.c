#include "model/probes/tracker.h"

enum { MAX_AUTO_LEGS = 512, MAX_OPEN_CALLS = 500000 };

// A moment in a thread's life.
typedef struct {
    uint64_t serial; // orders a thread's hits; 0 for never
    uint64_t time_ns;
    uint64_t charged_ns; // what all its earlier hits cost
} Mark;

typedef struct {
    GArray *marks; // of Mark: its latest hit of each node
    NodeId previous;
    uint64_t serial, charged_ns, arrived_ns;
} Thread;

typedef struct OpenCall {
    int32_t pid;
    NodeId exit;
    CallFrame frame;
    int32_t tid;
    Mark start;
    const char *caller;
    struct OpenCall *outer; // with the same frame
} OpenCall;

// The legs at one node.
typedef struct {
    GArray *starting, *ending; // of LegId, without calls
    LegId call;                // that ends here, or NO_ID
    uint64_t watched_from_ns;
} Junction;

struct Tracker {
    Probes *probes;
    Measurements *measurements;
    TrackerOptions options;
    GArray *junctions;   // by NodeId
    GHashTable *threads; // tid -> Thread
    GHashTable *calls;   // a set of OpenCall
    size_t open_calls;
    uint32_t auto_legs;
};

static guint hash_call(const void *key)
{
    const OpenCall *call = key;
    uint64_t mixed = call->frame.stack_pointer ^ (call->frame.task << 8) ^
                     ((uint64_t)call->pid << 32) ^ ((uint64_t)call->exit << 48);
    return (guint)(mixed * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static gboolean same_call(const void *left, const void *right)
{
    const OpenCall *a = left, *b = right;
    return a->pid == b->pid && a->exit == b->exit && a->frame.task == b->frame.task &&
           a->frame.stack_pointer == b->frame.stack_pointer;
}

static void free_calls(void *innermost)
{
    for (OpenCall *call = innermost, *outer; call; call = outer) {
        outer = call->outer;
        g_free(call);
    }
}

static void free_thread(void *thread)
{
    g_array_unref(((Thread *)thread)->marks);
    g_free(thread);
}

static void clear_junction(void *data)
{
    Junction *junction = data;
    g_clear_pointer(&junction->starting, g_array_unref);
    g_clear_pointer(&junction->ending, g_array_unref);
}

Tracker *tracker_new(Probes *probes, const TrackerOptions *options)
{
    Tracker *tracker = g_new0(Tracker, 1);
    tracker->probes = probes;
    tracker->options = *options;
    tracker->junctions = g_array_new(false, true, sizeof(Junction));
    g_array_set_clear_func(tracker->junctions, clear_junction);
    tracker->threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread);
    tracker->calls = g_hash_table_new_full(hash_call, same_call, free_calls, NULL);
    tracker->measurements = probes_lock(probes);
    tracker_reload(tracker);
    probes_unlock(probes);
    return tracker;
}

void tracker_free(Tracker *tracker)
{
    if (!tracker)
        return;
    g_array_unref(tracker->junctions);
    g_hash_table_unref(tracker->threads);
    g_hash_table_unref(tracker->calls);
    g_free(tracker);
}

static Junction *junction_at(const Tracker *tracker, NodeId node)
{
    return &g_array_index(tracker->junctions, Junction, node);
}

static Leg *leg_of(const Tracker *tracker, LegId id)
{
    return measurements_leg(tracker->measurements, id);
}

static void link_leg(Tracker *tracker, LegId id)
{
    const Leg *leg = leg_of(tracker, id);
    tracker->auto_legs += leg->kind == LEG_AUTO;
    if (leg->kind == LEG_CALL) {
        junction_at(tracker, leg->to)->call = id;
    } else {
        g_array_append_val(junction_at(tracker, leg->from)->starting, id);
        g_array_append_val(junction_at(tracker, leg->to)->ending, id);
    }
}

void tracker_reload(Tracker *tracker)
{
    g_array_set_size(tracker->junctions, tracker->measurements->nodes->len);
    for (NodeId node = 0; node < tracker->junctions->len; node++) {
        Junction *junction = junction_at(tracker, node);
        clear_junction(junction);
        junction->starting = g_array_new(false, false, sizeof(LegId));
        junction->ending = g_array_new(false, false, sizeof(LegId));
        junction->call = NO_ID;
    }
    tracker->auto_legs = 0;
    for (LegId id = 0; id < tracker->measurements->legs->len; id++)
        if (!leg_of(tracker, id)->removed && tracker->options.legs != LEGS_NONE)
            link_leg(tracker, id);
}

void tracker_watch_from(Tracker *tracker, NodeId node, uint64_t time_ns)
{
    junction_at(tracker, node)->watched_from_ns = time_ns;
}

static Thread *thread_of(Tracker *tracker, int32_t tid)
{
    Thread *thread = g_hash_table_lookup(tracker->threads, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new0(Thread, 1);
        thread->marks = g_array_new(false, true, sizeof(Mark));
        thread->previous = NO_ID;
        g_hash_table_insert(tracker->threads, GINT_TO_POINTER(tid), thread);
    }
    return thread;
}

static Mark *mark_at(Thread *thread, NodeId node)
{
    if (node >= thread->marks->len)
        g_array_set_size(thread->marks, node + 1);
    return &g_array_index(thread->marks, Mark, node);
}

// A thread is in a leg if it has hit the start since it last hit the end.
static bool is_open(const Tracker *tracker, Thread *thread, const Leg *leg)
{
    Mark start = *mark_at(thread, leg->from);
    return start.serial && start.serial >= mark_at(thread, leg->to)->serial &&
           start.time_ns >= junction_at(tracker, leg->to)->watched_from_ns &&
           (!tracker->options.successor || thread->previous == leg->from);
}

// A hit's time is taken in the middle of its cost. What follows that moment at the start, and what
// precedes it at the end, add up to one whole hit, which `charged_ns` includes.
static uint64_t complete(Tracker *tracker, LegId leg, const Hit *hit, uint64_t start_ns,
                         uint64_t charged_ns)
{
    uint64_t elapsed = hit->time_ns - MIN(start_ns, hit->time_ns);
    uint64_t duration = elapsed - MIN(charged_ns, elapsed);
    histogram_add(leg_of(tracker, leg)->times, (int64_t)duration);
    probes_note_traversal(tracker->probes, leg, hit->tid, start_ns, hit->time_ns, duration);
    return duration;
}

static void add_auto_leg(Tracker *tracker, NodeId from, NodeId to)
{
    const Junction *junction = junction_at(tracker, to);
    if (measurements_node(tracker->measurements, from)->state == NODE_REMOVED ||
        (junction->call != NO_ID && leg_of(tracker, junction->call)->from == from))
        return;
    for (guint i = 0; i < junction->ending->len; i++)
        if (leg_of(tracker, g_array_index(junction->ending, LegId, i))->from == from)
            return;
    if (tracker->auto_legs == MAX_AUTO_LEGS)
        tracker->measurements->totals.unlisted++;
    else
        link_leg(tracker, measurements_add_leg(tracker->measurements, from, to, LEG_AUTO,
                                               &(HistogramShape){0}));
}

// Ignores the open legs from `start`, apart from one that ends at `hit`.
static void ignore_legs_from(Tracker *tracker, Thread *thread, NodeId start, NodeId hit)
{
    const GArray *legs = junction_at(tracker, start)->starting;
    for (guint i = 0; i < legs->len; i++) {
        Leg *leg = leg_of(tracker, g_array_index(legs, LegId, i));
        leg->ignored += leg->to != hit && is_open(tracker, thread, leg);
    }
}

void tracker_pass(Tracker *tracker, const Hit *hit, NodeId node)
{
    Thread *thread = thread_of(tracker, hit->tid);
    measurements_node(tracker->measurements, node)->hits++;
    if (tracker->options.legs == LEGS_AUTO && thread->previous != NO_ID)
        add_auto_leg(tracker, thread->previous, node);

    const GArray *ending = junction_at(tracker, node)->ending;
    for (guint i = 0; i < ending->len; i++) {
        LegId id = g_array_index(ending, LegId, i);
        if (is_open(tracker, thread, leg_of(tracker, id))) {
            const Mark *start = mark_at(thread, leg_of(tracker, id)->from);
            complete(tracker, id, hit, start->time_ns, thread->charged_ns - start->charged_ns);
        }
    }
    NodeId interrupted = tracker->options.successor ? thread->previous : node;
    if (interrupted != NO_ID)
        ignore_legs_from(tracker, thread, interrupted, node);

    *mark_at(thread, node) = (Mark){++thread->serial, hit->time_ns, thread->charged_ns};
    thread->previous = node;
}

static void ignore_calls(Tracker *tracker, const OpenCall *innermost)
{
    LegId leg = junction_at(tracker, innermost->exit)->call;
    for (const OpenCall *call = innermost; call; call = call->outer) {
        tracker->open_calls--;
        if (leg != NO_ID)
            leg_of(tracker, leg)->ignored++;
    }
}

static void abandon_calls(Tracker *tracker, NodeId exit)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tracker->calls);
    for (OpenCall *call; g_hash_table_iter_next(&iterator, (void **)&call, NULL);) {
        if (exit == NO_ID || call->exit == exit) {
            ignore_calls(tracker, call);
            g_hash_table_iter_remove(&iterator);
        }
    }
}

static OpenCall *take_call(Tracker *tracker, const Hit *hit, NodeId exit, CallFrame frame)
{
    OpenCall key = {.pid = hit->pid, .exit = exit, .frame = frame}, *call = NULL;
    g_hash_table_steal_extended(tracker->calls, &key, (void **)&call, NULL);
    return call;
}

void tracker_enter(Tracker *tracker, const Hit *hit, NodeId exit, CallFrame frame,
                   const char *caller)
{
    if (tracker->open_calls >= MAX_OPEN_CALLS)
        abandon_calls(tracker, NO_ID);
    OpenCall *outer = take_call(tracker, hit, exit, frame);
    // Its frame is in use again, so an exception or a longjmp went past that call's exits.
    if (outer && !frame.task) {
        ignore_calls(tracker, outer);
        g_clear_pointer(&outer, free_calls);
    }
    const Thread *thread = thread_of(tracker, hit->tid);
    OpenCall call = {.pid = hit->pid,
                     .exit = exit,
                     .frame = frame,
                     .tid = hit->tid,
                     .start = {thread->serial, hit->time_ns, thread->charged_ns},
                     .caller = caller,
                     .outer = outer};
    g_hash_table_add(tracker->calls, g_memdup2(&call, sizeof call));
    tracker->open_calls++;
}

bool tracker_leave(Tracker *tracker, const Hit *hit, NodeId exit, CallFrame frame)
{
    g_autofree OpenCall *call = take_call(tracker, hit, exit, frame);
    if (!call)
        return false;
    tracker->open_calls--;
    if (call->outer)
        g_hash_table_add(tracker->calls, call->outer);

    LegId leg = junction_at(tracker, exit)->call;
    if (leg != NO_ID) {
        // A coroutine that moved to another thread has no account of its own to charge.
        uint64_t charged = thread_of(tracker, hit->tid)->charged_ns;
        charged = call->tid == hit->tid ? charged - MIN(call->start.charged_ns, charged) : 0;
        uint64_t duration = complete(tracker, leg, hit, call->start.time_ns, charged);
        leg_add_calls(leg_of(tracker, leg), call->caller, 1, duration);
    }
    tracker_pass(tracker, hit, exit);
    return true;
}

void tracker_arrive(Tracker *tracker, const Hit *hit, uint64_t cold_ns)
{
    Thread *thread = thread_of(tracker, hit->tid);
    uint64_t cost_ns = cold_ns * MIN(hit->time_ns - thread->arrived_ns, COOLING_NS) / COOLING_NS;
    thread->arrived_ns = hit->time_ns;
    thread->charged_ns += cost_ns;
    tracker->measurements->totals.probe_ns += cost_ns;
}

void tracker_charge(Tracker *tracker, const Hit *hit, uint64_t cost_ns)
{
    thread_of(tracker, hit->tid)->charged_ns += cost_ns;
    tracker->measurements->totals.hits++;
    tracker->measurements->totals.probe_ns += cost_ns;
}

static void abandon_legs(Tracker *tracker, Thread *thread, NodeId end)
{
    for (LegId id = 0; id < tracker->measurements->legs->len; id++) {
        Leg *leg = leg_of(tracker, id);
        if (leg->kind != LEG_CALL && (end == NO_ID || leg->to == end))
            leg->ignored += is_open(tracker, thread, leg);
    }
}

void tracker_abandon(Tracker *tracker, NodeId end)
{
    abandon_calls(tracker, end);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tracker->threads);
    for (Thread *thread; g_hash_table_iter_next(&iterator, NULL, (void **)&thread);)
        abandon_legs(tracker, thread, end);
    if (end == NO_ID)
        g_hash_table_remove_all(tracker->threads);
    else
        tracker_watch_from(tracker, end, UINT64_MAX);
}

void tracker_end_thread(Tracker *tracker, int32_t tid)
{
    Thread *thread = g_hash_table_lookup(tracker->threads, GINT_TO_POINTER(tid));
    if (thread) {
        abandon_legs(tracker, thread, NO_ID);
        g_hash_table_remove(tracker->threads, GINT_TO_POINTER(tid));
    }
}
