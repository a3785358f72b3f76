// Downloading debug files from the servers in $DEBUGINFOD_URLS.
#pragma once

#include <glib.h>

// The path of the file in the client's cache, which the caller frees. NULL without an error if no
// server has it, or once `*cancelled` is set. It blocks; any thread may call it.
char *debuginfod_fetch(const char *build_id, gint *cancelled, GError **error);
