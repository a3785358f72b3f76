// A real terminal for tests: runs a command in a tmux server of its own, types, and polls the
// screen for a state. A failure here fails the test.
#pragma once

#include "tests/support/programs.h"

typedef struct Terminal Terminal;

// Runs a shell command in scratch_dir(), in a UTF-8 locale. When it ends, the line
// "[status N]" appears below what it left.
Terminal *terminal_start(int columns, int lines, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Both free it. Closing first ends a ptop that still runs there.
void terminal_hang_up(Terminal *terminal);
void terminal_close(Terminal *terminal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Terminal, terminal_close)

// Keys by their tmux names, separated by spaces: "2 Down Enter C-z".
void terminal_keys(Terminal *terminal, const char *keys);
// Sends these very bytes.
void terminal_type(Terminal *terminal, const char *text);
// Opens the search, types `text` and accepts it.
void terminal_search(Terminal *terminal, const char *text);
// Presses the left button at one column of a line and lets go at another, counting from 0.
void terminal_drag(Terminal *terminal, int line, int from_column, int to_column);
// Clicks on the first place where `text` shows.
void terminal_click(Terminal *terminal, const char *text);
void terminal_resize(Terminal *terminal, int columns, int lines);

// These poll until the screen matches a regex, in which ^ and $ are a line's ends, or no longer
// does. The returned screen lasts until the next call.
const char *terminal_expect(Terminal *terminal, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *terminal_expect_no(Terminal *terminal, const char *regex);
// Polls until the regex's first group is a number from `least` to `most`, and returns it.
double terminal_expect_number(Terminal *terminal, const char *regex, double least, double most);
// The screen with its colours as escape sequences. It lasts until the next call.
const char *terminal_styled(Terminal *terminal);
// One of tmux's formats, such as "#{alternate_on}". It lasts until the next call.
const char *terminal_property(Terminal *terminal, const char *format);
// The ptop that runs there.
pid_t terminal_ptop(Terminal *terminal);
