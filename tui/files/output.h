// Writes a file so that it is either whole or untouched. Any thread may call these functions.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct Output Output;

// Regular files are written beside their place, with mode 0600, for the invoking user. Pipes,
// devices and standard output ("-" or NULL) are written as they are.
Output *output_open(const char *path, GError **error);
FILE *output_stream(Output *output);
// Puts the file in its place, and returns its path, which the caller frees. Unless it may
// `replace` one, a name that is taken gets a number before its ending.
char *output_commit(Output *output, bool replace, GError **error);
// Without a commit, leaves no trace.
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

// Fails if output_open() would. It does not open a pipe, whose reader would take that for the end.
bool output_check(const char *path, GError **error);
bool output_is_terminal(const char *path);
