#include "sampler/waiting/blocked_call.h"

#include "sampler/unwind/stack_reader.h"
#include "sampler/waiting/sockets.h"
#include "sampler/waiting/system_calls.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// What the mutexes of glibc, Rust and Go hold while they are locked and wanted.
enum { CONTENDED_MUTEX = 2 };

typedef enum {
    THREAD_BLOCKED,
    THREAD_RUNNING,  // or waiting for a CPU, or gone
    THREAD_WITHHELD, // blocked, but the kernel does not say where
} ThreadState;

static uint64_t futex_command(const BlockedCall *call)
{
    return call->arguments[1] & (uint32_t)FUTEX_CMD_MASK;
}

static bool waits_for_lock(const BlockedCall *call)
{
    if (call->number != SYS_futex)
        return call->number == SYS_flock || call->number == SYS_fcntl;
    uint64_t command = futex_command(call);
    return command == FUTEX_LOCK_PI || ((command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
                                        (uint32_t)call->arguments[2] == CONTENDED_MUTEX);
}

static const char *unlisted_call_marker(long number)
{
    char marker[32];
    snprintf(marker, sizeof marker, "[syscall %ld]", number);
    return number < 0 ? "[blocked]" : g_intern_string(marker);
}

// False if the thread turns out to be running.
static bool find_reason(pid_t pid, pid_t tid, BlockedCall *call)
{
    const SystemCall *known = system_call_find(call->number);
    call->reason = known ? known->marker : unlisted_call_marker(call->number);
    call->hindered = waits_for_lock(call);
    if (known && known->only_sleeps)
        return true;
    ProcessStat stat;
    if (!process_stat(pid, tid, &stat) || strchr("RZX", stat.state))
        return false;
    if (stat.state == 'D') {
        call->reason = "[disk]";
        call->hindered = true;
    } else if (g_ascii_tolower(stat.state) == 't') {
        call->reason = "[stopped]";
    }
    return true;
}

static ThreadState read_call(pid_t pid, pid_t tid, BlockedCall *call)
{
    *call = (BlockedCall){.number = -1};
    char text[256];
    if (!thread_read(pid, tid, "syscall", text, sizeof text)) {
        bool denied = errno == EPERM || errno == EACCES;
        return denied && find_reason(pid, tid, call) ? THREAD_WITHHELD : THREAD_RUNNING;
    }
    if (g_str_has_prefix(text, "running"))
        return THREAD_RUNNING;
    char *rest = text;
    call->number = strtol(rest, &rest, 10);
    for (size_t i = 0; call->number >= 0 && i < G_N_ELEMENTS(call->arguments); i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    call->stack_pointer = strtoull(rest, &rest, 16);
    call->program_counter = strtoull(rest, &rest, 16);
    uint8_t code[16];
    if (call->number == SYS_restart_syscall)
        call->number = system_call_restarted(
            code, read_process(tid, call->program_counter - sizeof code, code, sizeof code));
    // A zombie has neither.
    return call->program_counter && find_reason(pid, tid, call) ? THREAD_BLOCKED : THREAD_RUNNING;
}

bool blocked_thread_locate(Collector *collector, pid_t pid, pid_t tid, const ThreadTimes *times,
                           int schedstat_fd, BlockedCall *call)
{
    ThreadState state = read_call(pid, tid, call);
    if (state == THREAD_RUNNING)
        return false;
    if (state == THREAD_WITHHELD) {
        collector_notice(collector,
                         "the kernel withholds where threads wait (kernel.yama.ptrace_scope); run "
                         "ptop with sudo, or let it start the command");
        return true;
    }
    Capture capture = {.pid = pid, .tid = tid, .time_ns = monotonic_ns(), .at_rest = true};
    capture.registers.value[REGISTER_SP] = call->stack_pointer;
    capture.registers.value[REGISTER_PC] = call->program_counter;
    capture.registers.known = 1U << REGISTER_SP | 1U << REGISTER_PC;
    collector_keep_blocked_stack(collector, &capture);

    // If it ran meanwhile, the stack may be a mix of two.
    ThreadTimes after;
    bool still =
        thread_times_from(schedstat_fd, pid, tid, &after) && thread_times_equal(&after, times);
    if (!still)
        collector_drop_blocked_stack(collector, tid);
    return still;
}

pid_t blocked_call_lock_holder(pid_t pid, const BlockedCall *call)
{
    if (call->number != SYS_futex || !waits_for_lock(call))
        return 0;
    // The start of glibc's mutex. Other locks have something else there, which is no thread's id.
    struct {
        int32_t word, count, holder;
    } mutex = {0};
    if (read_process(pid, call->arguments[0], &mutex, sizeof mutex) != sizeof mutex)
        return 0;
    ThreadTimes times;
    return mutex.holder > 0 && thread_times(pid, mutex.holder, &times) ? mutex.holder : 0;
}

static void describe_descriptor(GString *text, SocketNames *sockets, pid_t pid, pid_t tid, int fd)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/task/%d/fd/%d", pid, tid, fd);
    g_autofree char *file = g_file_read_link(link, NULL);
    const char *socket = file ? socket_names_find(sockets, pid, file) : NULL;
    if (file)
        g_string_append_printf(text, " %s", socket ? socket : file);
    g_string_append_printf(text, " (fd %d)", fd);
}

static ThreadWait describe(pid_t pid, pid_t tid, const BlockedCall *call, SocketNames *sockets)
{
    ThreadWait wait = {.tid = tid};
    g_autoptr(GString) text = g_string_new_len(call->reason + 1, (gssize)strlen(call->reason) - 2);
    const SystemCall *known = system_call_find(call->number);
    if (call->number == SYS_futex) {
        wait.futex = call->arguments[0];
        g_string_append_printf(text, " 0x%" PRIx64, wait.futex);
        pid_t holder = blocked_call_lock_holder(pid, call);
        if (holder)
            g_string_append_printf(text, " held by %d", holder);
    } else if (known && known->takes_descriptor) {
        describe_descriptor(text, sockets, pid, tid, (int)call->arguments[0]);
    }
    g_strlcpy(wait.description, text->str, sizeof wait.description);
    return wait;
}

GArray *blocked_threads_describe(const GArray *threads)
{
    g_autoptr(SocketNames) sockets = socket_names_new();
    GArray *waits = g_array_sized_new(FALSE, FALSE, sizeof(ThreadWait), threads->len);
    for (guint i = 0; i < threads->len; i++) {
        const BlockedThread *thread = &g_array_index(threads, BlockedThread, i);
        ThreadWait wait = describe(thread->pid, thread->tid, &thread->call, sockets);
        g_array_append_val(waits, wait);
    }
    return waits;
}
