#include "tui/worker.h"

#include "sampler/monitor.h"

enum { MOST_WAITING_JOBS = 1000 };

struct Worker {
    void (*work)(void *data, void *job);
    void *data;
    GThread *thread;
    Monitor monitor;
    GPtrArray *jobs;
    bool finish;
};

static void *next_job(Worker *worker)
{
    MONITOR_HOLD(&worker->monitor);
    while (worker->jobs->len == 0 && !worker->finish)
        monitor_wait_until(&worker->monitor, MONITOR_FOREVER);
    return worker->jobs->len > 0 ? g_ptr_array_steal_index(worker->jobs, 0) : NULL;
}

static gpointer run_worker(gpointer data)
{
    Worker *worker = data;
    for (void *job; (job = next_job(worker));)
        worker->work(worker->data, job);
    return NULL;
}

Worker *worker_new(const char *name, void (*work)(void *data, void *job), void *data)
{
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){.work = work, .data = data, .jobs = g_ptr_array_new()};
    monitor_init(&worker->monitor);
    worker->thread = g_thread_new(name, run_worker, worker);
    return worker;
}

void worker_free(Worker *worker)
{
    monitor_set(&worker->monitor, &worker->finish);
    g_thread_join(worker->thread);
    g_ptr_array_unref(worker->jobs);
    monitor_clear(&worker->monitor);
    g_free(worker);
}

bool worker_push(Worker *worker, void *job)
{
    MONITOR_HOLD(&worker->monitor);
    if (worker->jobs->len >= MOST_WAITING_JOBS)
        return false;
    g_ptr_array_add(worker->jobs, job);
    monitor_wake(&worker->monitor);
    return true;
}
