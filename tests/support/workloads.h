// The real programs and the peers that the benchmarks share.
#pragma once

#include "tests/support/programs.h"

// Targets get one CPU, and profilers another.
#define ON_TARGET_CPU "taskset -c 0 "
#define ON_PROFILER_CPU "taskset -c 1 "

typedef struct {
    const char *name, *program;
    const char *command; // runs for half a minute or more
} Workload;

// CPython compiling source, clang++ -O2 on template-heavy C++, and Perl counting words.
extern const Workload python_workload, clang_workload, perl_workload;

// Starts it on the target's CPU, and returns once it is under way.
pid_t workload_start(const Workload *workload);

// Whether samply can run here; if not, it says why.
bool have_samply(void);
// Starts samply on the profiler's CPU. SIGINT ends it, and it leaves samply.json.
pid_t start_samply(pid_t target);
// Sends SIGINT, and waits for the program to end.
void interrupt_program(pid_t pid);
void sleep_seconds(double seconds);
