// Signals, as reads from a descriptor.
#pragma once

// Blocks SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH, SIGTSTP and SIGCONT, and returns a
// non-blocking descriptor that is readable while one waits. Call it once, before any thread is
// started.
int signals_open(void);
// Takes a waiting signal, or returns 0.
int signals_next(int fd);

// Blocks SIGPIPE and SIGXFSZ, so that a write fails with an error instead of ending ptop.
void signals_make_write_errors_harmless(void);
// For a forked child, and safe there.
void signals_unblock_all(void);
