// The one loop that waits for keys, signals, events and timers, and draws what changed.
#pragma once

#include "tui/screen/screen.h"

// Returns when the user quits, a signal says to, or the terminal hangs up.
void screen_run(Screen *screen, Console *console, int signal_fd);
