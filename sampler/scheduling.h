// How the kernel schedules ptop's own threads.
#pragma once

// Asks that the calling thread, and those that it starts, get a CPU soon after they wake, also a
// busy one. It takes no privilege and no more CPU time; kernels before 6.12 ignore it.
void scheduling_ask_for_quick_wakeups(void);
