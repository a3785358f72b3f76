#include "sampler/probes/prober.h"

#include "sampler/error.h"
#include "sampler/monitor.h"
#include "sampler/probes/board.h"
#include "sampler/probes/budget.h"
#include "sampler/probes/hold.h"
#include "sampler/probes/workshop.h"
#include "sampler/scheduling.h"

#include <poll.h>
#include <sys/sysinfo.h>

enum {
    DRAIN_INTERVAL_MS = 20,
    START_WAIT_US = 250000,
    LARGEST_RING = 8 << 20,
    ALL_RINGS = 64 << 20,
};

struct Prober {
    ProberSetup setup;
    ProbePlan *own_plan;
    // Set once, before the first probe.
    Tracefs *tracefs;
    RingSet *rings;
    GThread *reader, *closer;

    Monitor monitor; // guards the rest
    GThread *armer;
    LineResolver *resolver;
    Board *board; // NULL until the first probe
    Budget budget;
    GQueue requests, retired;
    bool running, quit, last_retired;
    bool plan_wanted, arming_wanted, arming, closing;
    GError *plan_error;
};

static void notice(void *data, const char *message)
{
    const Prober *prober = data;
    prober->setup.notice(prober->setup.notice_data, message);
}

// With the lock held.
static void retire(void *data, Trap *trap)
{
    Prober *prober = data;
    g_queue_push_tail(&prober->retired, trap);
    monitor_wake(&prober->monitor);
}

static gpointer run_closer(gpointer data)
{
    Prober *prober = data;
    MONITOR_HOLD(&prober->monitor);
    while (!prober->last_retired || prober->retired.length) {
        Trap *trap = g_queue_pop_head(&prober->retired);
        if (!trap) {
            monitor_wait_until(&prober->monitor, MONITOR_FOREVER);
            continue;
        }
        prober->closing = true;
        pthread_mutex_unlock(&prober->monitor.mutex);
        trap_free(trap);
        pthread_mutex_lock(&prober->monitor.mutex);
        prober->closing = false;
        monitor_wake(&prober->monitor);
    }
    return NULL;
}

// With the lock held.
static void drain_within_budget(Prober *prober)
{
    uint64_t allowed_ns;
    if (!budget_spend(&prober->budget, board_drain(prober->board), &allowed_ns))
        return;
    g_autoptr(GPtrArray) disarmed = g_ptr_array_new();
    board_limit_cost(prober->board, allowed_ns, disarmed);
    if (!disarmed->len)
        return;
    g_ptr_array_add(disarmed, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)disarmed->pdata);
    g_autofree char *message = g_strdup_printf(
        "disarmed %s: probes cost the process over %g%% of its CPU time; the counts "
        "so far are kept, and --probe-budget allows more",
        list, prober->budget.percent);
    notice(prober, message);
}

static gpointer run_reader(gpointer data)
{
    Prober *prober = data;
    scheduling_ask_for_quick_wakeups();
    g_autoptr(GArray) fds = g_array_new(false, false, sizeof(struct pollfd));
    ring_set_add_poll_fds(prober->rings, fds);
    MONITOR_HOLD(&prober->monitor);
    while (!prober->quit) {
        if (!board_has_traps(prober->board) && !prober->arming) {
            monitor_wait_until(&prober->monitor, MONITOR_FOREVER);
            continue;
        }
        pthread_mutex_unlock(&prober->monitor.mutex);
        poll((struct pollfd *)(void *)fds->data, fds->len, DRAIN_INTERVAL_MS);
        pthread_mutex_lock(&prober->monitor.mutex);
        drain_within_budget(prober);
    }
    return NULL;
}

static bool calibrate_and_retire(Prober *prober, HitCosts *costs, GError **error)
{
    Trap *spent = NULL;
    bool calibrated = calibrate(prober->tracefs, costs, &spent, error);
    // Until it is closed, its rings count against an ordinary user's locked memory.
    if (spent && !prober->tracefs) {
        trap_free(spent);
    } else if (spent) {
        MONITOR_HOLD(&prober->monitor);
        retire(prober, spent);
    }
    return calibrated;
}

static bool prepare_board(Prober *prober, GError **error)
{
    if (prober->board)
        return true;
    if (!prober->closer) {
        prober->tracefs = tracefs_open();
        prober->closer = g_thread_new("ptop-closer", run_closer, prober);
    }
    const ProberSetup *own = &prober->setup;
    BoardSetup setup = {.pid = own->pid,
                        .children = own->children,
                        .uprobes = prober->tracefs != NULL,
                        .tracking = own->plan->tracking,
                        .modules = own->modules,
                        .probes = own->probes,
                        .retire = retire,
                        .retire_data = prober};
    if (calibrate_and_retire(prober, &setup.costs, error))
        setup.rings = prober->rings =
            ring_set_new((size_t)MIN(LARGEST_RING, ALL_RINGS / get_nprocs()), error);
    if (!prober->rings) {
        g_prefix_error(error, "cannot probe: ");
        return false;
    }
    MONITOR_HOLD(&prober->monitor);
    prober->board = board_new(&setup);
    prober->reader = g_thread_new("ptop-hits", run_reader, prober);
    return true;
}

static GArray *next_missing_trap(Prober *prober, uint64_t *ticket)
{
    MONITOR_HOLD(&prober->monitor);
    // A breakpoint's register is free only once it is closed.
    while (!prober->tracefs && (prober->closing || prober->retired.length))
        monitor_wait_until(&prober->monitor, MONITOR_FOREVER);
    return prober->board && prober->running ? board_next_missing_trap(prober->board, ticket) : NULL;
}

static bool arm_trap(Prober *prober, const GArray *lookouts, uint64_t ticket, GError **error)
{
    for (guint i = 0; prober->tracefs && i < lookouts->len; i++) {
        const Lookout *lookout = &g_array_index(lookouts, Lookout, i);
        collector_note_uprobe(prober->setup.collector, lookout->bias + lookout->site.address);
    }
    Trap *trap =
        trap_new(prober->tracefs, (const Lookout *)(void *)lookouts->data, lookouts->len, error);
    bool opened =
        trap && trap_open(trap, prober->rings, prober->setup.pid, prober->setup.children, error);
    if (opened)
        event_group_enable(trap->group, true);
    MONITOR_HOLD(&prober->monitor);
    if (!board_has_traps(prober->board))
        budget_restart(&prober->budget);
    if (trap && (!opened || !prober->running))
        retire(prober, g_steal_pointer(&trap));
    if (prober->running)
        board_install_trap(prober->board, ticket, trap);
    if (!opened)
        g_prefix_error(error, "cannot arm a probe: ");
    return opened || !prober->running;
}

// Goes on after a failure, and gives the first.
static bool arm_missing_traps(Prober *prober, GError **error)
{
    bool armed = true;
    uint64_t ticket;
    for (GArray *lookouts; (lookouts = next_missing_trap(prober, &ticket)); g_array_unref(lookouts))
        armed &= arm_trap(prober, lookouts, ticket, armed ? error : NULL);
    MONITOR_HOLD(&prober->monitor);
    if (prober->board && prober->running)
        board_begin_counting(prober->board);
    return armed;
}

static bool add_to_board(void *data, const Blueprint *blueprint, GError **error)
{
    Prober *prober = data;
    MONITOR_HOLD(&prober->monitor);
    return board_add(prober->board, blueprint, error);
}

static unsigned count_free_breakpoints(void *data)
{
    Prober *prober = data;
    MONITOR_HOLD(&prober->monitor);
    return board_free_breakpoints(prober->board);
}

static bool serve(Prober *prober, const GPtrArray *requests, GError **error)
{
    if (!requests->len)
        return true;
    if (!prepare_board(prober, error))
        return false;
    g_autoptr(Locator) locator =
        locator_new(prober->setup.modules, prober->resolver, prober->setup.pid, error);
    Workshop workshop = {.locator = locator,
                         .resolver = prober->resolver,
                         .probes = prober->setup.probes,
                         .uprobes = prober->tracefs != NULL,
                         .add = add_to_board,
                         .free_breakpoints = count_free_breakpoints,
                         .notice = notice,
                         .data = prober};
    return locator && serve_requests(&workshop, requests, error);
}

// Without the lock. Only the plan's failure is given back.
static void do_work(Prober *prober, bool plan, ProbeRequest *request, GError **plan_error)
{
    g_autoptr(GPtrArray) one = g_ptr_array_new_with_free_func((GDestroyNotify)probe_request_free);
    if (request)
        g_ptr_array_add(one, request);
    g_autoptr(GError) error = NULL;
    if (serve(prober, plan ? prober->setup.plan->requests : one, &error))
        arm_missing_traps(prober, &error);
    else if (!plan)
        arm_missing_traps(prober, NULL);
    if (error && plan)
        *plan_error = g_steal_pointer(&error);
    else if (error)
        notice(prober, error->message);
}

// With the lock held.
static bool has_work(const Prober *prober)
{
    return prober->plan_wanted || prober->arming_wanted || prober->requests.length;
}

static gpointer run_armer(gpointer data)
{
    Prober *prober = data;
    MONITOR_HOLD(&prober->monitor);
    while (!prober->quit) {
        if (!has_work(prober)) {
            monitor_wait_until(&prober->monitor, MONITOR_FOREVER);
            continue;
        }
        bool plan = prober->plan_wanted;
        ProbeRequest *request = plan ? NULL : g_queue_pop_head(&prober->requests);
        prober->plan_wanted = prober->arming_wanted = false;
        prober->arming = true;
        monitor_wake(&prober->monitor);
        pthread_mutex_unlock(&prober->monitor.mutex);
        do_work(prober, plan, request, &prober->plan_error);
        pthread_mutex_lock(&prober->monitor.mutex);
        prober->arming = false;
        monitor_wake(&prober->monitor);
    }
    return NULL;
}

// With the lock held.
static void wake_armer(Prober *prober)
{
    if (!prober->armer) {
        prober->resolver = line_resolver_new();
        prober->armer = g_thread_new("ptop-armer", run_armer, prober);
    }
    monitor_wake(&prober->monitor);
}

// With the lock held.
static void wait_for_armer(Prober *prober, gint64 deadline)
{
    while ((has_work(prober) || prober->arming) && monitor_wait_until(&prober->monitor, deadline))
        continue;
}

Prober *prober_new(const ProberSetup *setup)
{
    Prober *prober = g_new0(Prober, 1);
    prober->setup = *setup;
    if (!setup->plan)
        prober->setup.plan = prober->own_plan = probe_plan_new();
    prober->budget = (Budget){.pid = setup->pid,
                              .children = setup->children,
                              .percent = setup->launched ? 0 : prober->setup.plan->budget_percent};
    monitor_init(&prober->monitor);
    return prober;
}

void prober_free(Prober *prober)
{
    prober_stop(prober);
    monitor_set(&prober->monitor, &prober->quit);
    if (prober->resolver)
        line_resolver_cancel(prober->resolver);
    g_clear_pointer(&prober->armer, g_thread_join);
    g_clear_pointer(&prober->reader, g_thread_join);
    monitor_set(&prober->monitor, &prober->last_retired);
    g_clear_pointer(&prober->closer, g_thread_join);
    g_clear_pointer(&prober->board, board_free);
    g_clear_pointer(&prober->rings, ring_set_free);
    g_clear_pointer(&prober->tracefs, tracefs_free);
    g_clear_pointer(&prober->resolver, line_resolver_free);
    g_clear_pointer(&prober->own_plan, probe_plan_free);
    g_queue_clear_full(&prober->requests, (GDestroyNotify)probe_request_free);
    monitor_clear(&prober->monitor);
    g_free(prober);
}

static bool have_plan_served(Prober *prober, GError **error)
{
    MONITOR_HOLD(&prober->monitor);
    prober->plan_wanted = true;
    wake_armer(prober);
    wait_for_armer(prober, MONITOR_FOREVER);
    if (!prober->plan_error)
        return true;
    g_propagate_error(error, g_steal_pointer(&prober->plan_error));
    return false;
}

bool prober_follow_plan(Prober *prober, Target *target, GError **error)
{
    if (!prober->setup.plan->requests->len)
        return !target_is_held(target) || target_release(target, error);
    if (!target_is_held(target))
        return have_plan_served(prober, error);
    if (!prepare_board(prober, error) || !hold_at_entry(target, error))
        return false;
    bool served = have_plan_served(prober, error);
    hold_end(target, served);
    return served;
}

void prober_add(Prober *prober, ProbeRequest *request)
{
    MONITOR_HOLD(&prober->monitor);
    g_queue_push_tail(&prober->requests, request);
    wake_armer(prober);
}

bool prober_is_busy(Prober *prober)
{
    MONITOR_HOLD(&prober->monitor);
    return has_work(prober) || prober->arming;
}

void prober_remove_node(Prober *prober, NodeId node)
{
    MONITOR_HOLD(&prober->monitor);
    if (prober->board)
        board_remove_node(prober->board, node);
}

void prober_remove_leg(Prober *prober, LegId leg)
{
    MONITOR_HOLD(&prober->monitor);
    if (prober->board)
        board_remove_leg(prober->board, leg);
}

void prober_start(Prober *prober)
{
    MONITOR_HOLD(&prober->monitor);
    if (prober->running)
        return;
    prober->running = true;
    if (prober->board) {
        prober->arming_wanted = true;
        wake_armer(prober);
        wait_for_armer(prober, g_get_monotonic_time() + START_WAIT_US);
    }
}

void prober_stop(Prober *prober)
{
    MONITOR_HOLD(&prober->monitor);
    prober->running = false;
    if (prober->board)
        board_end_counting(prober->board);
}

void prober_catch_up(Prober *prober)
{
    MONITOR_HOLD(&prober->monitor);
    if (prober->board)
        drain_within_budget(prober);
}
