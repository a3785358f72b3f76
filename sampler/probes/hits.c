// The way of a hit from the ring to the tracker.
#include "sampler/probes/posts.h"

// A record's header, id, thread and time.
enum { RECORD_OVERHEAD = 32 };

static bool watches_thread(const Watch *watch, pid_t tid)
{
    for (guint i = 0; watch->tids && i < watch->tids->len; i++)
        if (g_array_index(watch->tids, int32_t, i) == tid)
            return true;
    return !watch->tids;
}

static bool stays_inside(const Watch *watch, uint64_t address)
{
    for (guint i = 0; watch->code && i < watch->code->len; i++) {
        CodeRange range = g_array_index(watch->code, CodeRange, i);
        if (address - range.start < range.size)
            return true;
    }
    return false;
}

static bool takes_effect(const Watch *watch, const Spot *spot, const Site *site, const Sight *sight)
{
    return site_condition_holds(site, sight->flags) &&
           (site->target_register == NO_REGISTER ||
            !stays_inside(watch,
                          sight->registers.value[site->target_register] - spot->lookout.bias));
}

static CallFrame frame_of(const Watch *watch, const Site *site, const Sight *sight)
{
    uint64_t stack_pointer = sight->registers.value[REGISTER_SP] + (uint64_t)site->pushed;
    if (!watch->on_goroutine)
        return (CallFrame){.stack_pointer = stack_pointer};
    return (CallFrame){stack_pointer % GOROUTINE_STACK_ALIGNMENT,
                       sight->registers.value[GOROUTINE_REGISTER]};
}

static void *loop_key(const Hit *hit, NodeId node)
{
    return GSIZE_TO_POINTER((uint64_t)hit->tid << 32 | node);
}

static bool came_by_loop(Board *board, const Hit *hit, NodeId node, CallFrame frame)
{
    return g_hash_table_size(board->looping) &&
           g_hash_table_lookup(board->looping, loop_key(hit, node)) ==
               GSIZE_TO_POINTER(frame.stack_pointer) &&
           g_hash_table_remove(board->looping, loop_key(hit, node));
}

static void record_value(Board *board, const Duty *duty, const Sight *sight)
{
    Node *node = measurements_node(board->measurements, duty->node);
    int64_t value;
    if (duty->task.has_value && value_read(&duty->task.value, sight, &value))
        histogram_add(node->values, value);
    else if (node->values)
        node->unread++;
}

static void do_duty(Board *board, const Spot *spot, const Duty *duty, const Hit *hit,
                    const Sight *sight)
{
    const Watch *watch = board_watch(board, duty->node);
    const Site *site = &duty->task.site;
    CallFrame frame = frame_of(watch, site, sight);
    if (hit->time_ns < watch->counts_from_ns || !watches_thread(watch, hit->tid) ||
        !takes_effect(watch, spot, site, sight) ||
        (site->kind == SITE_ENTRY && came_by_loop(board, hit, duty->node, frame)))
        return;
    switch (duty->task.kind) {
    case TASK_PASS:
        tracker_pass(board->tracker, hit, duty->node);
        record_value(board, duty, sight);
        break;
    case TASK_ENTER:
        tracker_enter(board->tracker, hit, duty->node, frame,
                      callers_name(board->callers, hit->pid, sight->return_address));
        break;
    case TASK_LOOP:
        g_hash_table_insert(board->looping, loop_key(hit, duty->node),
                            GSIZE_TO_POINTER(frame.stack_pointer));
        break;
    case TASK_LEAVE:
        if (tracker_leave(board->tracker, hit, duty->node, frame))
            record_value(board, duty, sight);
        break;
    }
}

static void take_hit(Board *board, Post *post, const Record *record)
{
    uint32_t index;
    Sight sight;
    if (!trap_read(post->trap, record, &index, &sight) || index >= post->spots->len)
        return;
    const Spot *spot = post_spot(post, index);
    Hit hit = {record->pid, record->tid, record->time_ns};
    tracker_arrive(board->tracker, &hit, board->setup.costs.cold_ns);
    for (guint i = 0; i < spot->duties->len; i++)
        do_duty(board, spot, &g_array_index(spot->duties, Duty, i), &hit, &sight);
    if (spot->rides)
        return;
    const HitCosts *costs = &board->setup.costs;
    uint64_t cost_ns = spot->lookout.site.emulated ? costs->emulated_ns : costs->stepped_ns;
    tracker_charge(board->tracker, &hit, cost_ns);
    post->cost_ns += cost_ns;
    board->drained_cost_ns += cost_ns;
}

static Post *post_of(Board *board, const Record *record)
{
    Post *post = g_hash_table_lookup(board->event_posts, GSIZE_TO_POINTER(record->event_id));
    for (guint i = 0; !post && i < board->posts->len; i++) {
        Post *other = board->posts->pdata[i];
        if (other->trap && event_group_owns(other->trap->group, record)) {
            post = other;
            g_hash_table_insert(board->event_posts, GSIZE_TO_POINTER(record->event_id), post);
        }
    }
    return post;
}

// Which hits are missing is unknown, so no traversal under way can be trusted.
static void note_lost(Board *board, uint64_t count)
{
    board->measurements->totals.lost += count;
    tracker_abandon(board->tracker, NO_ID);
    g_hash_table_remove_all(board->looping);
}

static void note_fill(Board *board, const Record *record)
{
    RingFill *fill = &board->fills[record->ring];
    size_t size = RECORD_OVERHEAD + record->body_size;
    fill->drained += size;
    fill->was_full = fill->drained + 2 * size >= ring_set_ring_size(board->setup.rings);
}

static void take_record(void *data, const Record *record)
{
    Board *board = data;
    note_fill(board, record);
    if (record->type == PERF_RECORD_LOST)
        note_lost(board, record_read_lost(record));
    else if (record->type == PERF_RECORD_THROTTLE)
        note_lost(board, 1);
    Post *post = post_of(board, record);
    if (!post || event_group_is_duplicate(post->trap->group, record))
        return;
    if (record->type == PERF_RECORD_EXIT) {
        tracker_end_thread(board->tracker, record->tid);
        if (record->tid == record->pid)
            callers_forget_process(board->callers, record->pid);
    } else if (record->type == PERF_RECORD_SAMPLE &&
               (board->setup.children || record->pid == board->setup.pid)) {
        take_hit(board, post, record);
    }
}

uint64_t board_drain(Board *board)
{
    for (uint32_t ring = 0; ring < ring_set_count(board->setup.rings); ring++)
        board->fills[ring].drained = 0;
    board->drained_cost_ns = 0;
    board->measurements = probes_lock(board->setup.probes);
    ring_set_drain(board->setup.rings, take_record, board);
    probes_unlock(board->setup.probes);
    return board->drained_cost_ns;
}
