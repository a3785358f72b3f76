// A lock with its condition.
#pragma once

#include "symbols/lock.h"

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} Monitor;

#define MONITOR_FOREVER G_MAXINT64

static inline void monitor_init(Monitor *monitor)
{
    pthread_mutex_init(&monitor->mutex, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&monitor->changed, &attributes);
    pthread_condattr_destroy(&attributes);
}

static inline void monitor_clear(Monitor *monitor)
{
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->mutex);
}

// Holds the lock until the end of the scope.
#define MONITOR_HOLD(monitor) HOLD_LOCK(&(monitor)->mutex)

// With the lock held: waits for a wake-up, or is false at `deadline`, a g_get_monotonic_time().
static inline bool monitor_wait_until(Monitor *monitor, gint64 deadline)
{
    struct timespec time = {deadline / G_USEC_PER_SEC, deadline % G_USEC_PER_SEC * 1000};
    return pthread_cond_timedwait(&monitor->changed, &monitor->mutex, &time) == 0;
}

static inline void monitor_wake(Monitor *monitor)
{
    pthread_cond_broadcast(&monitor->changed);
}

// Takes the lock, sets a flag that it guards, and wakes all who wait.
static inline void monitor_set(Monitor *monitor, bool *flag)
{
    MONITOR_HOLD(monitor);
    *flag = true;
    monitor_wake(monitor);
}
