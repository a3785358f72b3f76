// What /proc says about processes and threads. Any thread may call these functions.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t pid, parent;
    uid_t uid;
    char state; // as in ps
    char name[64];
    bool kernel_thread;
    uint32_t threads;
    uint64_t cpu_ns; // in clock ticks' precision
} ProcessStat;

// Reads a process, or with a `tid` other than 0, one of its threads. False if it is gone.
bool process_stat(pid_t pid, pid_t tid, ProcessStat *stat);
// The arguments, joined by spaces; "" if there are none. The caller frees it.
char *process_command_line(pid_t pid);
// The process that a thread belongs to, or 0.
pid_t process_of_thread(pid_t tid);

// Each returns an array of pid_t that the caller owns, empty if the process is gone.
GArray *process_list_all(void);
GArray *process_list_threads(pid_t pid);
GArray *process_list_descendants(pid_t pid);
// Processes, other than this one, whose name or program is `name`.
GArray *process_list_named(const char *name);

// Fails, naming the cause and the remedy, unless `pid` is a process that this user may inspect.
bool process_check_access(pid_t pid, GError **error);
// A number under /proc/sys, such as "kernel/perf_event_paranoid"; `absent` if there is none.
int64_t kernel_setting(const char *name, int64_t absent);
