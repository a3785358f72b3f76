#include "sampler/target.h"

#include "sampler/descriptors.h"
#include "sampler/invoking_user.h"
#include "sampler/process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_NOT_STARTED = 127, TERMINATION_GRACE_MS = 500 };

struct Target {
    pid_t pid;
    char *name, *command_line;
    int pidfd;
    bool own_child; // started by ptop and not yet reaped
    // To a held command: one byte lets it go, and it answers with an errno or by closing at exec.
    int gate;
};

static Target *target_new(pid_t pid, char *name, char *command_line)
{
    Target *target = g_new(Target, 1);
    *target = (Target){
        .pid = pid,
        .name = name,
        .command_line = command_line,
        .pidfd = (int)syscall(SYS_pidfd_open, pid, 0),
        .gate = -1,
    };
    return target;
}

Target *target_attach(pid_t pid, GError **error)
{
    pid_t process = process_of_thread(pid);
    if (process > 0)
        pid = process;
    if (pid == getpid()) {
        g_set_error(error, SAMPLER_ERROR, SAMPLER_ERROR_FAILED,
                    "process %d is this ptop; profile it from another one", pid);
        return NULL;
    }
    if (!process_check_access(pid, error))
        return NULL;
    ProcessStat stat = {0};
    process_stat(pid, 0, &stat);
    return target_new(pid, g_strdup(stat.name), process_command_line(pid));
}

static bool take_streams(const Launch *launch)
{
    if (launch->terminal >= 0 && (setsid() < 0 || ioctl(launch->terminal, TIOCSCTTY, 0) != 0))
        return false;
    for (int stream = 0; stream < 3; stream++) {
        if (launch->streams[stream] >= 0 && dup2(launch->streams[stream], stream) < 0)
            return false;
    }
    return true;
}

// The parent has threads, so only async-signal-safe calls may be made here.
G_GNUC_NORETURN static void run_child(const Launch *launch, const InvokingUser *user,
                                      char **environment, int gate)
{
    char go = 0;
    if (read(gate, &go, 1) != 1)
        _exit(EXIT_NOT_STARTED);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    descriptors_restore_limit();
    if (take_streams(launch) && invoking_user_become(user))
        execvpe(launch->argv[0], launch->argv, environment);
    int cause = errno;
    send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(EXIT_NOT_STARTED);
}

Target *target_launch(const Launch *launch, GError **error)
{
    const InvokingUser *user = invoking_user();
    g_auto(GStrv) environment = invoking_user_environ(g_get_environ());
    int gate[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) == 0 ? fork() : -1;
    int cause = errno;
    if (pid == 0) {
        close(gate[0]);
        run_child(launch, user, environment, gate[1]);
    }
    close(gate[1]);
    if (pid < 0) {
        close(gate[0]);
        g_set_error(error, SAMPLER_ERROR, SAMPLER_ERROR_FAILED, "cannot start %s: %s",
                    launch->argv[0], g_strerror(cause));
        return NULL;
    }
    Target *target =
        target_new(pid, g_path_get_basename(launch->argv[0]), g_strjoinv(" ", launch->argv));
    target->own_child = true;
    target->gate = gate[0];
    return target;
}

bool target_release(Target *target, GError **error)
{
    int cause = 0;
    if (send(target->gate, "", 1, MSG_NOSIGNAL) != 1 ||
        TEMP_FAILURE_RETRY(read(target->gate, &cause, sizeof cause)) < 0)
        cause = errno;
    close(target->gate);
    target->gate = -1;
    if (cause == 0)
        return true;
    target_reap(target);
    return sampler_fail(error, SAMPLER_ERROR_FAILED, "cannot start %s: %s", target->name,
                        cause == ENOENT ? "no such command" : g_strerror(cause));
}

static bool exits_within(const Target *target, int timeout_ms)
{
    if (target->pidfd < 0)
        return process_has_exited(target->pid);
    return poll(&(struct pollfd){.fd = target->pidfd, .events = POLLIN}, 1, timeout_ms) > 0;
}

void target_free(Target *target)
{
    if (target->own_child) {
        kill(target->pid, target_is_held(target) ? SIGKILL : SIGTERM);
        // A stopped command would never see the signal.
        kill(target->pid, SIGCONT);
        if (exits_within(target, TERMINATION_GRACE_MS))
            target_reap(target);
    }
    if (target->gate >= 0)
        close(target->gate);
    if (target->pidfd >= 0)
        close(target->pidfd);
    g_free(target->name);
    g_free(target->command_line);
    g_free(target);
}

pid_t target_pid(const Target *target)
{
    return target->pid;
}

const char *target_name(const Target *target)
{
    return target->name;
}

const char *target_command_line(const Target *target)
{
    return target->command_line;
}

bool target_is_held(const Target *target)
{
    return target->gate >= 0;
}

int target_exit_fd(const Target *target)
{
    return target->pidfd;
}

bool target_has_exited(const Target *target)
{
    return exits_within(target, 0);
}

int target_reap(Target *target)
{
    int status = -1;
    if (target->own_child)
        TEMP_FAILURE_RETRY(waitpid(target->pid, &status, 0));
    target->own_child = false;
    return status;
}
