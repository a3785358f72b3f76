#include "sampler/probes/hold.h"

#include "sampler/error.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { INT3 = 0xcc };

static bool seize(pid_t pid, GError **error)
{
    // A command that outlived ptop with the breakpoint in it would only crash.
    return ptrace(PTRACE_SEIZE, pid, NULL, (void *)(PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL)) == 0 ||
           sampler_fail(error, SAMPLER_ERROR_DENIED,
                        "cannot hold the command while its probes are armed (ptrace: %s); start it "
                        "yourself and attach with -p",
                        g_strerror(errno));
}

static uint64_t entry_point(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/auxv", pid);
    g_autofree Elf64_auxv_t *vector = NULL;
    size_t size = 0;
    g_file_get_contents(path, (char **)&vector, &size, NULL);
    for (size_t i = 0; i < size / sizeof *vector; i++)
        if (vector[i].a_type == AT_ENTRY)
            return vector[i].a_un.a_val;
    return 0;
}

typedef struct {
    void *address;
    uint64_t word;
} Patch;

static bool patch_entry(pid_t pid, Patch *patch)
{
    patch->address = (void *)entry_point(pid);
    errno = 0;
    patch->word = (uint64_t)ptrace(PTRACE_PEEKTEXT, pid, patch->address, NULL);
    return !errno && ptrace(PTRACE_POKETEXT, pid, patch->address,
                            (void *)((patch->word & ~0xffUL) | INT3)) == 0;
}

static bool undo_if_reached(pid_t pid, const Patch *patch)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, pid, NULL, &registers) != 0 ||
        registers.rip - 1 != (uintptr_t)patch->address)
        return false;
    registers.rip--;
    return ptrace(PTRACE_POKETEXT, pid, patch->address, (void *)patch->word) == 0 &&
           ptrace(PTRACE_SETREGS, pid, NULL, &registers) == 0;
}

static bool run_to_entry(pid_t pid, GError **error)
{
    Patch patch = {0};
    for (siginfo_t stop;
         TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &stop, WEXITED | WSTOPPED | WNOWAIT)) == 0 &&
         stop.si_code == CLD_TRAPPED;) {
        int event = stop.si_status >> 8, signal = event ? 0 : stop.si_status;
        if (event == PTRACE_EVENT_EXEC && !patch_entry(pid, &patch))
            return sampler_fail(
                error, SAMPLER_ERROR_FAILED,
                "cannot hold the command at its entry point; start it yourself and attach with -p");
        if (signal == SIGTRAP && undo_if_reached(pid, &patch))
            return true;
        ptrace(PTRACE_CONT, pid, NULL, GINT_TO_POINTER(signal));
    }
    return sampler_fail(error, SAMPLER_ERROR_FAILED,
                        "the command ended before its probes could be armed");
}

static gpointer release(gpointer target)
{
    GError *error = NULL;
    target_release(target, &error);
    return error;
}

bool hold_at_entry(Target *target, GError **error)
{
    pid_t pid = target_pid(target);
    if (!seize(pid, error))
        return false;
    // Releasing waits for the exec, and a signal may stop the command for this thread before that.
    GThread *releaser = g_thread_new("ptop-release", release, target);
    g_autoptr(GError) not_held = NULL;
    run_to_entry(pid, &not_held);
    GError *not_started = g_thread_join(releaser);
    if (!not_started && !not_held)
        return true;
    if (!not_started)
        hold_end(target, false);
    g_propagate_error(error, not_started ? not_started : g_steal_pointer(&not_held));
    return false;
}

void hold_end(const Target *target, bool run_on)
{
    if (run_on)
        ptrace(PTRACE_DETACH, target_pid(target), NULL, NULL);
    else
        kill(target_pid(target), SIGKILL);
}
