// Signals, as reads from a descriptor.
#pragma once

#include <sys/types.h>

// Blocks SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH, SIGTSTP and SIGCONT, and returns a
// non-blocking descriptor that is readable while one waits. Call it once, before any thread is
// started.
int signals_open(void);
// Takes a waiting signal, or returns 0.
int signals_next(int fd);

// Stops as Ctrl-Z does, and returns when the shell continues the job. `whom` is as for kill().
void signals_stop_job(pid_t whom);

// Blocks SIGPIPE and SIGXFSZ, so that a write fails with an error instead of ending ptop.
void signals_make_write_errors_harmless(void);
// For a forked child, and safe there.
void signals_unblock_all(void);
