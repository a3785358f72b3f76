// The terminal of a started command. A thread of its own reads it, so that the command never waits
// for the screen. Only the thread that made it may call these functions.
#pragma once

#include "sampler/sampler.h"
#include "tui/screen/state/transcript.h"

typedef struct Pty Pty;

Pty *pty_new(GError **error);
// Gives a command that is on its way out a moment to finish, then hangs up.
void pty_free(Pty *pty);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pty, pty_free)

// Starts `argv` on this terminal, except for streams of ptop's own that were redirected.
Launch pty_launch(const Pty *pty, char **argv);
// Call it once the command has started.
void pty_start_reading(Pty *pty);
// Types a line. False if the command is not taking any.
bool pty_send_line(Pty *pty, const char *line);

// Bytes read so far.
uint64_t pty_byte_count(Pty *pty);
// A copy of the lines that are kept, which the caller owns, and the number of the first.
GPtrArray *pty_copy_lines(Pty *pty, uint64_t *first);
