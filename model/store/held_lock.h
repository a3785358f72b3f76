// Holding a mutex to the end of a scope. It is pthread's, as ThreadSanitizer cannot see GLib's.
#pragma once

#include <pthread.h>

static inline pthread_mutex_t *take_lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void release_held_lock(pthread_mutex_t *const *held)
{
    pthread_mutex_unlock(*held);
}

// `locked` is an expression that gives a mutex which it has just locked.
#define HOLD(locked)                                                                               \
    __attribute__((cleanup(release_held_lock), unused)) pthread_mutex_t *const held = (locked)
