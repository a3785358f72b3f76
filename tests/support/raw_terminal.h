// ptop on a bare pty, for what tmux is too slow or too coarse for: floods of keys, counts of bytes
// and latencies. A failure here fails the test.
#pragma once

#include "tests/support/programs.h"

typedef struct {
    pid_t pid;
    int master, slave;
} RawTerminal;

// Runs one program, given as a shell command, in scratch_dir(). Its standard error stays this
// program's.
RawTerminal raw_terminal_start(int columns, int lines, const char *format, ...) G_GNUC_PRINTF(3, 4);
void raw_terminal_resize(const RawTerminal *terminal, int columns, int lines);
// Sends bytes, and returns when the program has read them. What it writes meanwhile is dropped.
void raw_terminal_send(const RawTerminal *terminal, const char *bytes);
// Appends to `output`, if not NULL, what comes within the timeout, at most one read's worth.
size_t raw_terminal_read(const RawTerminal *terminal, GString *output, int timeout_ms);
// Reads until the output holds `text`.
void raw_terminal_expect(const RawTerminal *terminal, const char *text);
// Reads for this long, and returns how many bytes came.
size_t raw_terminal_watch(const RawTerminal *terminal, int duration_ms);
// Sends q, and returns the status as Outcome has it.
int raw_terminal_quit(RawTerminal *terminal);
