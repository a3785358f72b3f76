// The registers of a thread that the calling thread traces and has stopped.
#pragma once

#include "sampler/registers_x86_64.h"

#include <stdbool.h>
#include <sys/types.h>

// Reads them; of a 32-bit thread, only the PC. If the stop broke off a system call that the kernel
// would not restart, arranges that it does.
bool stopped_thread_take_registers(pid_t tid, Registers *registers);
