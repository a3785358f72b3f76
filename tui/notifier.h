// Passes notifications to the --events file and the --notify hook, in order, without ever blocking
// the thread that sends them.
#pragma once

#include "tui/options.h"

typedef struct Notifier Notifier;

// `notice` is told, from any thread, when the file or the hook fails.
Notifier *notifier_new(const Options *options, void (*notice)(void *data, const char *message),
                       void *data, GError **error);
// Delivers what is still queued, within a deadline.
void notifier_free(Notifier *notifier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Notifier, notifier_free)

// From any thread. Notices are not notifications, and are ignored.
void notifier_send(Notifier *notifier, const Event *event);
// Such as "profiling-started".
const char *event_name(EventKind kind);
