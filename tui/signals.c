#include "tui/signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

// The list ends with 0.
static sigset_t block(const int *signals)
{
    sigset_t set;
    sigemptyset(&set);
    for (; *signals; signals++) {
        // What ptop was started to ignore, as nohup does with SIGHUP, stays ignored.
        struct sigaction action;
        if (*signals != SIGHUP || sigaction(SIGHUP, NULL, &action) != 0 ||
            action.sa_handler != SIG_IGN)
            sigaddset(&set, *signals);
    }
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

int signals_open(void)
{
    sigset_t set =
        block((int[]){SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH, SIGTSTP, SIGCONT, 0});
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

int signals_next(int fd)
{
    struct signalfd_siginfo info;
    return read(fd, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
}

void signals_stop_job(pid_t whom)
{
    // Unlike SIGSTOP, this is discarded where there is no shell to continue the job.
    sigset_t stop, blocked;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    struct sigaction before;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &before);
    pthread_sigmask(SIG_UNBLOCK, &stop, &blocked);
    kill(whom, SIGTSTP);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    sigaction(SIGTSTP, &before, NULL);
}

void signals_make_write_errors_harmless(void)
{
    block((int[]){SIGPIPE, SIGXFSZ, 0});
}

void signals_unblock_all(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}
