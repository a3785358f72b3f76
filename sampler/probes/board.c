#include "sampler/probes/posts.h"

#include "sampler/capture.h"
#include "sampler/error.h"
#include "sampler/probes/image.h"

#define NEVER UINT64_MAX
// What users name leaves room for the tracker's automatic legs.
enum { MOST_SPOTS = 1000, MOST_NAMED_LEGS = MAX_LEGS / 2 };

#define refuse(error, ...) sampler_fail(error, SAMPLER_ERROR_FAILED, __VA_ARGS__)

static void clear_spot(void *spot)
{
    g_array_unref(((Spot *)spot)->duties);
}

static void free_post(void *post)
{
    g_array_unref(((Post *)post)->spots);
    g_free(post);
}

static void clear_watch(void *data)
{
    Watch *watch = data;
    g_clear_pointer(&watch->code, g_array_unref);
    g_clear_pointer(&watch->tids, g_array_unref);
}

Board *board_new(const BoardSetup *setup)
{
    Board *board = g_new0(Board, 1);
    board->setup = *setup;
    board->tracker = tracker_new(setup->probes, &setup->tracking);
    board->callers = callers_new(setup->modules, setup->pid);
    board->posts = g_ptr_array_new_with_free_func(free_post);
    board->watches = g_array_new(false, true, sizeof(Watch));
    g_array_set_clear_func(board->watches, clear_watch);
    board->event_posts = g_hash_table_new(NULL, NULL);
    board->looping = g_hash_table_new(NULL, NULL);
    board->fills = g_new0(RingFill, ring_set_count(setup->rings));
    board->measurements = probes_lock(setup->probes);
    board->measurements->mechanism =
        g_intern_static_string(setup->uprobes ? "uprobes" : "hardware breakpoints");
    probes_unlock(setup->probes);
    return board;
}

void board_free(Board *board)
{
    board_end_counting(board);
    tracker_free(board->tracker);
    callers_free(board->callers);
    g_ptr_array_unref(board->posts);
    g_array_unref(board->watches);
    g_hash_table_unref(board->event_posts);
    g_hash_table_unref(board->looping);
    g_free(board->fills);
    g_free(board);
}

static Post *post_at(const Board *board, guint index)
{
    return board->posts->pdata[index];
}

static void retire_trap(Board *board, Post *post)
{
    if (!post->trap)
        return;
    event_group_enable(post->trap->group, false);
    g_hash_table_remove_all(board->event_posts);
    board->setup.retire(board->setup.retire_data, g_steal_pointer(&post->trap));
}

static bool post_serves(const Post *post, NodeId node)
{
    for (guint i = 0; i < post->spots->len; i++) {
        const GArray *duties = post_spot(post, i)->duties;
        for (guint j = 0; j < duties->len; j++)
            if (node == NO_ID || g_array_index(duties, Duty, j).node == node)
                return true;
    }
    return false;
}

// After any change: drops the posts that serve no node, and has each instruction charged once.
static void tidy(Board *board)
{
    for (guint i = board->posts->len; i--;) {
        if (!post_serves(post_at(board, i), NO_ID)) {
            retire_trap(board, post_at(board, i));
            g_ptr_array_remove_index(board->posts, i);
        }
    }
    g_autoptr(GHashTable) charged = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < board->posts->len; i++) {
        for (guint j = 0; j < post_at(board, i)->spots->len; j++) {
            Spot *spot = post_spot(post_at(board, i), j);
            uint64_t address = spot->lookout.bias + spot->lookout.site.address;
            spot->rides = !g_hash_table_add(charged, GSIZE_TO_POINTER(address));
        }
    }
    tracker_reload(board->tracker);
}

static void begin_change(Board *board)
{
    probes_lock(board->setup.probes);
}

static void end_change(Board *board)
{
    tidy(board);
    probes_unlock(board->setup.probes);
}

static void give_up_node(Board *board, NodeId node, NodeState state)
{
    for (guint i = 0; i < board->posts->len; i++) {
        for (guint j = 0; j < post_at(board, i)->spots->len; j++) {
            GArray *duties = post_spot(post_at(board, i), j)->duties;
            for (guint k = duties->len; k--;)
                if (g_array_index(duties, Duty, k).node == node)
                    g_array_remove_index(duties, k);
        }
    }
    tracker_reload(board->tracker);
    tracker_abandon(board->tracker, node);
    board_watch(board, node)->counts_from_ns = NEVER;
    if (state == NODE_REMOVED)
        measurements_remove_node(board->measurements, node);
    measurements_node(board->measurements, node)->state = state;
}

static Lookout lookout_for(const NodePlan *plan, const Task *task)
{
    Lookout lookout = {.module = plan->module, .bias = plan->bias, .site = task->site};
    if (task->site.target_register != NO_REGISTER)
        lookout.registers |= 1U << task->site.target_register;
    if (task->has_value && task->value.base == BASE_REGISTER) {
        lookout.registers |= 1U << task->value.dwarf_register;
        lookout.fetched = task->value;
    }
    return lookout;
}

static Spot *find_spot(const Board *board, const Lookout *lookout)
{
    for (guint i = 0; i < board->posts->len; i++)
        for (guint j = 0; j < post_at(board, i)->spots->len; j++)
            if (lookout_serves(&post_spot(post_at(board, i), j)->lookout, lookout))
                return post_spot(post_at(board, i), j);
    return NULL;
}

// The uprobes of one blueprint share a post: any past `old_ticket`.
static Spot *add_spot(Board *board, const Lookout *lookout, uint64_t old_ticket)
{
    if (!board->setup.uprobes || board->last_ticket == old_ticket) {
        Post *post = g_new0(Post, 1);
        post->ticket = ++board->last_ticket;
        post->spots = g_array_new(false, false, sizeof(Spot));
        g_array_set_clear_func(post->spots, clear_spot);
        g_ptr_array_add(board->posts, post);
    }
    Post *post = post_at(board, board->posts->len - 1);
    Spot spot = {.lookout = *lookout, .duties = g_array_new(false, false, sizeof(Duty))};
    return post_spot(post, g_array_append_val(post->spots, spot)->len - 1);
}

// Exits come last, since a function may end on the instruction where it starts.
static int compare_duties(const void *left, const void *right)
{
    const Task *a = &((const Duty *)left)->task, *b = &((const Duty *)right)->task;
    if ((a->kind >= TASK_LOOP) == (b->kind >= TASK_LOOP) && a->meant != b->meant)
        return a->meant < b->meant ? -1 : 1;
    return (int)a->kind - (int)b->kind;
}

static NodeId add_node(Board *board, const NodePlan *plan, uint64_t old_ticket)
{
    NodeId id =
        measurements_add_node(board->measurements, plan->location, plan->value, &plan->shape);
    Node *node = measurements_node(board->measurements, id);
    node->function = plan->function;
    node->module = g_intern_string(short_module_name(plan->module));
    node->note = plan->note;
    g_array_set_size(board->watches, id + 1);
    *board_watch(board, id) =
        (Watch){NEVER, plan->code ? g_array_ref(plan->code) : NULL,
                plan->tids ? g_array_ref(plan->tids) : NULL, plan->on_goroutine};
    for (guint i = 0; i < plan->tasks->len; i++) {
        Duty duty = {g_array_index(plan->tasks, Task, i), id};
        Lookout lookout = lookout_for(plan, &duty.task);
        Spot *spot = find_spot(board, &lookout);
        if (!spot)
            spot = add_spot(board, &lookout, old_ticket);
        g_array_sort(g_array_append_val(spot->duties, duty), compare_duties);
    }
    return id;
}

// A node that was disarmed starts again from zero, as its counts have a gap.
static NodeId find_or_add_node(Board *board, const NodePlan *plan, uint64_t old_ticket)
{
    NodeId id = find_serving_node(board->measurements, plan->location, plan->value);
    if (!plan->tasks->len ||
        (id != NO_ID && measurements_node(board->measurements, id)->state != NODE_OVER_BUDGET))
        return id;
    if (id != NO_ID)
        give_up_node(board, id, NODE_REMOVED);
    return add_node(board, plan, old_ticket);
}

static void add_leg(Board *board, const Blueprint *blueprint, NodeId from, NodeId to)
{
    if (from == NO_ID || to == NO_ID || board->setup.tracking.legs == LEGS_NONE)
        return;
    LegId known = measurements_find_leg(board->measurements, from, to);
    if (known != NO_ID && measurements_leg(board->measurements, known)->kind != LEG_AUTO)
        return;
    if (known != NO_ID)
        measurements_leg(board->measurements, known)->removed = true;
    measurements_add_leg(board->measurements, from, to, blueprint->kind, &blueprint->shape);
}

static bool has_room(const Board *board, const Blueprint *blueprint, GError **error)
{
    guint sites = blueprint->from->tasks->len + (blueprint->to ? blueprint->to->tasks->len : 0);
    if (sites > MOST_SPOTS)
        return refuse(error, "it needs %u probes, and at most %d may be used", sites, MOST_SPOTS);
    guint nodes = 0, legs = 0;
    for (NodeId id = 0; id < board->measurements->nodes->len; id++)
        nodes += measurements_node(board->measurements, id)->state != NODE_REMOVED;
    for (LegId id = 0; id < board->measurements->legs->len; id++)
        legs += !measurements_leg(board->measurements, id)->removed;
    return (nodes + 2 <= MAX_NODES && legs < MOST_NAMED_LEGS) ||
           refuse(error, "there may be at most %d nodes and %d legs", MAX_NODES, MOST_NAMED_LEGS);
}

static bool add_blueprint(Board *board, const Blueprint *blueprint, GError **error)
{
    if (!has_room(board, blueprint, error))
        return false;
    uint64_t old_ticket = board->last_ticket;
    guint old_posts = board->posts->len;
    NodeId first_new = board->measurements->nodes->len;
    NodeId from = find_or_add_node(board, blueprint->from, old_ticket);
    NodeId to = blueprint->to ? find_or_add_node(board, blueprint->to, old_ticket) : NO_ID;
    if (board->setup.uprobes || board->posts->len <= BREAKPOINT_COUNT) {
        add_leg(board, blueprint, from, to);
        return true;
    }
    for (NodeId id = first_new; id < board->measurements->nodes->len; id++)
        give_up_node(board, id, NODE_REMOVED);
    return refuse(
        error,
        "it needs %u hardware breakpoints, and %u of the CPU's %d are free; run ptop with "
        "sudo to use uprobes, which have no such limit",
        board->posts->len - old_posts, BREAKPOINT_COUNT - old_posts, BREAKPOINT_COUNT);
}

bool board_add(Board *board, const Blueprint *blueprint, GError **error)
{
    begin_change(board);
    bool added = add_blueprint(board, blueprint, error);
    end_change(board);
    return added;
}

void board_remove_node(Board *board, NodeId node)
{
    begin_change(board);
    if (node < board->watches->len)
        give_up_node(board, node, NODE_REMOVED);
    end_change(board);
}

static void remove_if_unused(Board *board, NodeId node)
{
    for (LegId id = 0; id < board->measurements->legs->len; id++) {
        const Leg *leg = measurements_leg(board->measurements, id);
        if (!leg->removed && leg->kind != LEG_AUTO && (leg->from == node || leg->to == node))
            return;
    }
    if (!measurements_node(board->measurements, node)->value)
        give_up_node(board, node, NODE_REMOVED);
}

void board_remove_leg(Board *board, LegId leg)
{
    begin_change(board);
    if (leg < board->measurements->legs->len) {
        Leg *removed = measurements_leg(board->measurements, leg);
        removed->removed = true;
        if (removed->kind != LEG_AUTO) {
            remove_if_unused(board, removed->from);
            remove_if_unused(board, removed->to);
        }
    }
    end_change(board);
}

unsigned board_free_breakpoints(const Board *board)
{
    return BREAKPOINT_COUNT - MIN(board->posts->len, BREAKPOINT_COUNT);
}

GArray *board_next_missing_trap(const Board *board, uint64_t *ticket)
{
    for (guint i = 0; i < board->posts->len; i++) {
        const Post *post = post_at(board, i);
        if (post->trap)
            continue;
        GArray *lookouts = g_array_new(false, false, sizeof(Lookout));
        for (guint j = 0; j < post->spots->len; j++)
            g_array_append_val(lookouts, post_spot(post, j)->lookout);
        *ticket = post->ticket;
        return lookouts;
    }
    return NULL;
}

static void give_up_post(Board *board, const Post *post, NodeState state, GPtrArray *locations)
{
    for (NodeId id = 0; id < board->watches->len; id++) {
        if (!post_serves(post, id))
            continue;
        const Node *node = measurements_node(board->measurements, id);
        if (locations)
            g_ptr_array_add(locations, (void *)node->location);
        give_up_node(board, id, state);
    }
}

void board_install_trap(Board *board, uint64_t ticket, Trap *trap)
{
    begin_change(board);
    bool opened = trap != NULL;
    for (guint i = 0; i < board->posts->len; i++) {
        if (post_at(board, i)->ticket == ticket && opened)
            post_at(board, i)->trap = g_steal_pointer(&trap);
        else if (post_at(board, i)->ticket == ticket)
            give_up_post(board, post_at(board, i), NODE_REMOVED, NULL);
    }
    end_change(board);
    if (trap)
        board->setup.retire(board->setup.retire_data, trap);
}

static bool has_all_traps(const Board *board, NodeId node)
{
    for (guint i = 0; i < board->posts->len; i++)
        if (!post_at(board, i)->trap && post_serves(post_at(board, i), node))
            return false;
    return true;
}

void board_begin_counting(Board *board)
{
    callers_refresh(board->callers);
    begin_change(board);
    uint64_t now = monotonic_ns();
    for (NodeId id = 0; id < board->watches->len; id++) {
        Node *node = measurements_node(board->measurements, id);
        Watch *watch = board_watch(board, id);
        if (node->state <= NODE_ARMED && watch->counts_from_ns == NEVER &&
            has_all_traps(board, id)) {
            node->state = NODE_ARMED;
            watch->counts_from_ns = now;
            tracker_watch_from(board->tracker, id, now);
        }
    }
    end_change(board);
}

void board_end_counting(Board *board)
{
    board_drain(board);
    begin_change(board);
    for (guint i = 0; i < board->posts->len; i++)
        retire_trap(board, post_at(board, i));
    for (NodeId id = 0; id < board->watches->len; id++)
        board_watch(board, id)->counts_from_ns = NEVER;
    tracker_abandon(board->tracker, NO_ID);
    g_hash_table_remove_all(board->looping);
    for (uint32_t ring = 0; ring < ring_set_count(board->setup.rings); ring++) {
        board->measurements->totals.lost += board->fills[ring].was_full;
        board->fills[ring].was_full = false;
    }
    end_change(board);
}

bool board_has_traps(const Board *board)
{
    for (guint i = 0; i < board->posts->len; i++)
        if (post_at(board, i)->trap)
            return true;
    return false;
}

void board_limit_cost(Board *board, uint64_t allowed_ns, GPtrArray *disarmed)
{
    for (bool over = true; over;) {
        uint64_t cost_ns = 0;
        const Post *costliest = NULL;
        for (guint i = 0; i < board->posts->len; i++) {
            const Post *post = post_at(board, i);
            cost_ns += post->cost_ns;
            costliest = !costliest || post->cost_ns > costliest->cost_ns ? post : costliest;
        }
        over = cost_ns > allowed_ns;
        if (over) {
            begin_change(board);
            give_up_post(board, costliest, NODE_OVER_BUDGET, disarmed);
            end_change(board);
        }
    }
    for (guint i = 0; i < board->posts->len; i++)
        post_at(board, i)->cost_ns = 0;
}
