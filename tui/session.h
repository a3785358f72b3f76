// A live profiling session: the sampler, its profile and its listeners. The screen and `record`
// both drive one, from the main thread.
#pragma once

#include "tui/options.h"

typedef struct Session Session;

// With `live_names`, frames are named as they arrive. `options` must outlive the session.
Session *session_new(const Options *options, bool live_names, GError **error);
// Detaches from the target and delivers the last notifications.
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

// Each begins a new profile in place of any earlier target's. If it fails, the earlier profile
// stays.
bool session_attach(Session *session, pid_t pid, GError **error);
bool session_launch(Session *session, const Launch *launch, GError **error);

// The session's own, until the next attach or launch; NULL before the first.
Sampler *session_sampler(Session *session);
Profile *session_profile(Session *session);

// Starts profiling if it is stopped, and stops it if it is started.
bool session_toggle(Session *session, GError **error);
// For Ctrl-Z: stops profiling, so that no thread of the target is held, and calls
// signals_stop_job(). Once ptop is continued, it starts profiling again. Returns whether it had to
// stop profiling.
bool session_suspend(Session *session, pid_t whom);
// As a path: the default name, whatever -o says.
#define DEFAULT_SNAPSHOT_NAME ""
// Saves the profile to `path`, or if that is NULL to -o or the default name. It returns at once;
// EVENT_SNAPSHOT_SAVED or a notice tells how it went. The path's ending picks the format.
void session_save_in_background(Session *session, const char *path);
// The same, but returns when it is done.
bool session_save(Session *session, const char *path, GError **error);
// The same for a snapshot that the caller took. Returns the path written, which the caller frees.
char *session_write_snapshot(Session *session, Profile *snapshot, const char *path, GError **error);
// Waits for the saves that run in the background.
void session_finish_saves(Session *session);

// Readable while events wait.
int session_event_fd(Session *session);
// Takes the oldest event, or returns false. Its text lasts until the next call.
bool session_next_event(Session *session, Event *event);
