// Profiles on disk. "-" is standard input or output. Any thread may call these functions.
#pragma once

#include "tui/options.h"

// Reads the files, whatever their formats, and merges them into one profile.
Profile *files_load(char *const *paths, const char *sample_type, GError **error);

// Saves atomically, with mode 0600, for the invoking user. The path's ending picks the format:
// .svg, .json, .folded, .txt or .calls, and a snapshot for any other. `path` may hold %p and %t.
// NULL means the default name; that, and a name with %t, never replace a file. Returns the path
// that was written. It takes the profile's lock itself, for as long as a copy takes.
char *files_save(Profile *profile, const char *path, GError **error);
// Fails now if files_save() is sure to fail later, as in a missing folder.
bool files_check_writable(const char *path, GError **error);
// The format that a path's ending stands for. The path may be NULL.
ReportFormat files_format_of(const char *path, ReportFormat otherwise);
// Refuses to send a snapshot to a terminal.
bool files_check_format(const char *path, ReportFormat format, GError **error);
// "ptop-NAME-PID-TIME.pprof". The caller frees it.
char *files_default_name(const ProfileInfo *info);

// Keeps the profile under $XDG_STATE_HOME/ptop, and finds it again for a bare `ptop view`.
bool files_save_last(Profile *profile, GError **error);
Profile *files_load_last(GError **error);
