#include "sampler/run.h"

#include "sampler/ledger.h"
#include "sampler/waiting/watcher.h"

struct Run {
    Engine *engine;
    Collector *collector;
    Ledger *ledger;
    Watcher *watcher; // NULL unless waiting is sampled
};

static uint64_t period_ns(const Engine *engine)
{
    return NS_PER_SECOND / engine->rate_hz;
}

Run *run_begin(Engine *engine, const EngineSetup *setup, GError **error)
{
    collector_run_clock(setup->collector);
    if (!engine->ops->enable(engine, error)) {
        collector_stop_clock(setup->collector);
        return NULL;
    }
    // Changes from here on are reported, so nothing falls between this scan and those reports.
    collector_scan(setup->collector, setup->pid, setup->options->children);
    Run *run = g_new0(Run, 1);
    run->engine = engine;
    run->collector = setup->collector;
    run->ledger =
        ledger_new(setup->collector, setup->pid, setup->options->children, 2 * period_ns(engine));
    return run;
}

void run_end(Run *run)
{
    run->engine->ops->disable(run->engine);
    ledger_settle(run->ledger, true);
    if (run->watcher) {
        watcher_settle(run->watcher);
        watcher_free(run->watcher);
    }
    collector_stop_clock(run->collector);
    ledger_free(run->ledger);
    g_free(run);
}

static void collect(Run *run)
{
    if (run->engine->ops->collect)
        run->engine->ops->collect(run->engine);
}

static void settle_ledger(Run *run)
{
    ledger_settle(run->ledger, !run->engine->ops->weighs_elapsed_time);
}

void run_watch_waiting(Run *run)
{
    if (run->watcher)
        return;
    run_catch_up(run);
    collector_set_waiting(run->collector, true);
    run->watcher = watcher_new(run->collector, period_ns(run->engine));
}

void run_list_blocked(Run *run, GArray *list)
{
    if (run->watcher)
        watcher_list_blocked(run->watcher, list);
}

uint64_t run_prepare_wait(Run *run, GArray *poll_fds)
{
    // The ledger is in no hurry, and can share a wake-up with the engine.
    const EngineOps *ops = run->engine->ops;
    uint64_t due = ops->prepare_wait ? monotonic_ns() + ops->prepare_wait(run->engine, poll_fds)
                                     : ledger_due_ns(run->ledger);
    return run->watcher ? MIN(due, watcher_due_ns(run->watcher)) : due;
}

void run_work(Run *run)
{
    collect(run);
    uint64_t now = monotonic_ns();
    if (now >= ledger_due_ns(run->ledger))
        settle_ledger(run);
    if (run->watcher && now >= watcher_due_ns(run->watcher))
        watcher_take_turn(run->watcher);
}

void run_catch_up(Run *run)
{
    collect(run);
    settle_ledger(run);
    if (run->watcher)
        watcher_settle(run->watcher);
}
