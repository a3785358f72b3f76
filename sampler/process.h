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
    bool kernel_thread, forked_without_exec;
    uint32_t threads;
    int cpu; // that it last ran on
    uint64_t minor_faults, stack_start;
    // In clock ticks' precision: its own CPU time, and that of the children that it has reaped.
    uint64_t cpu_ns, reaped_cpu_ns;
} ProcessStat;

// The scheduler's account of a thread. It is exact whenever the thread is blocked.
typedef struct {
    uint64_t running_ns, runnable_ns;
    uint64_t turns; // times that it was given a CPU
} ThreadTimes;

// Reads a process, or with a `tid` other than 0, one of its threads. False if it is gone.
bool process_stat(pid_t pid, pid_t tid, ProcessStat *stat);
// The same, but for its pid and uid, through a descriptor of "stat" that is kept open.
bool process_stat_from(int stat_fd, ProcessStat *stat);
// True of a zombie, too.
bool process_has_exited(pid_t pid);
// Opens a file of a thread, or with `tid` 0, of a process; -1 with errno on failure.
int thread_open(pid_t pid, pid_t tid, const char *file);
// Reads such a file from its start, as a string. False with errno on failure.
bool proc_read(int fd, char *text, size_t size);
// The same in one step.
bool thread_read(pid_t pid, pid_t tid, const char *file, char *text, size_t size);
// These read "schedstat"; the second through a descriptor that is kept open, unless that is -1.
// False if the thread is gone.
bool thread_times(pid_t pid, pid_t tid, ThreadTimes *times);
bool thread_times_from(int schedstat_fd, pid_t pid, pid_t tid, ThreadTimes *times);
// Whether the thread has not run between the two readings.
bool thread_times_equal(const ThreadTimes *a, const ThreadTimes *b);
// The arguments, joined by spaces; "" if there are none. The caller frees it.
char *process_command_line(pid_t pid);
// The process that a thread belongs to, or 0.
pid_t process_of_thread(pid_t tid);

// Each returns an array of pid_t that the caller owns, empty if the process is gone.
GArray *process_list_all(void);
GArray *process_list_threads(pid_t pid);
// `pid`, and with `children` all processes below it, each after its parent.
GArray *process_list_family(pid_t pid, bool children);
// Processes, other than this one, whose name or program is `name`.
GArray *process_list_named(const char *name);

// Fails, naming the cause and the remedy, unless `pid` is a process that this user may inspect.
bool process_check_access(pid_t pid, GError **error);
// A number under /proc/sys, such as "kernel/perf_event_paranoid"; `absent` if there is none.
int64_t kernel_setting(const char *name, int64_t absent);
