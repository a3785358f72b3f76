// Locks are pthread's, since ThreadSanitizer cannot see GLib's. A zeroed one is ready for use.
#pragma once

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef pthread_mutex_t *HeldLock;

static inline HeldLock lock_enter(pthread_mutex_t *lock)
{
    pthread_mutex_lock(lock);
    return lock;
}

static inline void lock_leave(HeldLock *lock)
{
    pthread_mutex_unlock(*lock);
}

// Holds the lock until the end of the scope.
#define HOLD_LOCK(lock)                                                                            \
    G_GNUC_UNUSED __attribute__((cleanup(lock_leave))) HeldLock G_PASTE(held, __LINE__) =          \
        lock_enter(lock)

// For work that the first thread to need it does, while the others wait. It starts zeroed.
typedef struct {
    pthread_mutex_t lock;
    atomic_bool is_done;
} Once;

// If true, the caller must do the work and then call once_end().
static inline bool once_begin(Once *once)
{
    if (once->is_done)
        return false;
    pthread_mutex_lock(&once->lock);
    if (!once->is_done)
        return true;
    pthread_mutex_unlock(&once->lock);
    return false;
}

static inline void once_end(Once *once)
{
    once->is_done = true;
    pthread_mutex_unlock(&once->lock);
}
