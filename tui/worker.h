// A thread that does queued jobs in order. Unlike GThreadPool's, its lock is one that
// ThreadSanitizer can see.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Worker Worker;

// `work` owns each job that it is given.
Worker *worker_new(const char *name, void (*work)(void *data, void *job), void *data);
// Does the jobs that are left first.
void worker_free(Worker *worker);
// From any thread. False, with the job still the caller's, if a thousand are already waiting.
bool worker_push(Worker *worker, void *job);
