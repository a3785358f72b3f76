#include "sampler/waiting/system_calls.h"

#include <glib.h>
#include <string.h>
#include <sys/syscall.h>

#define SLEEPS(name)                                                                               \
    {                                                                                              \
        .marker = "[" name "]", .only_sleeps = true                                                \
    }
#define SLEEPS_ON_DESCRIPTOR(name)                                                                 \
    {                                                                                              \
        .marker = "[" name "]", .takes_descriptor = true, .only_sleeps = true                      \
    }
#define WORKS(name)                                                                                \
    {                                                                                              \
        .marker = "[" name "]"                                                                     \
    }
#define WORKS_ON_DESCRIPTOR(name)                                                                  \
    {                                                                                              \
        .marker = "[" name "]", .takes_descriptor = true                                           \
    }

// Variants of one call share its marker.
static const SystemCall calls[] = {
    [SYS_futex] = SLEEPS("futex"),
    [SYS_nanosleep] = SLEEPS("sleep"),
    [SYS_clock_nanosleep] = SLEEPS("sleep"),
    [SYS_pause] = SLEEPS("pause"),
    [SYS_rt_sigsuspend] = SLEEPS("sigsuspend"),
    [SYS_rt_sigtimedwait] = SLEEPS("sigwait"),
    [SYS_poll] = SLEEPS("poll"),
    [SYS_ppoll] = SLEEPS("poll"),
    [SYS_select] = SLEEPS("select"),
    [SYS_pselect6] = SLEEPS("select"),
    [SYS_wait4] = SLEEPS("wait"),
    [SYS_waitid] = SLEEPS("wait"),
    [SYS_vfork] = SLEEPS("vfork"),
    [SYS_clone] = SLEEPS("clone"),
    [SYS_clone3] = SLEEPS("clone"),
    [SYS_semop] = SLEEPS("semop"),
    [SYS_semtimedop] = SLEEPS("semop"),
    [SYS_msgrcv] = SLEEPS("msgrcv"),
    [SYS_msgsnd] = SLEEPS("msgsnd"),
    [SYS_restart_syscall] = SLEEPS("restart_syscall"),
    [SYS_io_getevents] = SLEEPS("io_getevents"),
    [SYS_epoll_wait] = SLEEPS("epoll_wait"),
    [SYS_epoll_pwait] = SLEEPS("epoll_wait"),
    [SYS_epoll_pwait2] = SLEEPS("epoll_wait"),
    [SYS_io_uring_enter] = SLEEPS("io_uring_enter"),
    [SYS_accept] = SLEEPS_ON_DESCRIPTOR("accept"),
    [SYS_accept4] = SLEEPS_ON_DESCRIPTOR("accept"),
    [SYS_connect] = SLEEPS_ON_DESCRIPTOR("connect"),
    [SYS_recvfrom] = SLEEPS_ON_DESCRIPTOR("recv"),
    [SYS_recvmsg] = SLEEPS_ON_DESCRIPTOR("recv"),
    [SYS_recvmmsg] = SLEEPS_ON_DESCRIPTOR("recv"),
    [SYS_sendto] = SLEEPS_ON_DESCRIPTOR("send"),
    [SYS_sendmsg] = SLEEPS_ON_DESCRIPTOR("send"),
    [SYS_sendmmsg] = SLEEPS_ON_DESCRIPTOR("send"),
    [SYS_flock] = SLEEPS_ON_DESCRIPTOR("flock"),
    [SYS_fcntl] = SLEEPS_ON_DESCRIPTOR("fcntl"),
    [SYS_mq_timedreceive] = SLEEPS_ON_DESCRIPTOR("mq_receive"),
    [SYS_mq_timedsend] = SLEEPS_ON_DESCRIPTOR("mq_send"),
    [SYS_read] = WORKS_ON_DESCRIPTOR("read"),
    [SYS_readv] = WORKS_ON_DESCRIPTOR("read"),
    [SYS_pread64] = WORKS_ON_DESCRIPTOR("read"),
    [SYS_preadv] = WORKS_ON_DESCRIPTOR("read"),
    [SYS_preadv2] = WORKS_ON_DESCRIPTOR("read"),
    [SYS_write] = WORKS_ON_DESCRIPTOR("write"),
    [SYS_writev] = WORKS_ON_DESCRIPTOR("write"),
    [SYS_pwrite64] = WORKS_ON_DESCRIPTOR("write"),
    [SYS_pwritev] = WORKS_ON_DESCRIPTOR("write"),
    [SYS_pwritev2] = WORKS_ON_DESCRIPTOR("write"),
    [SYS_sendfile] = WORKS_ON_DESCRIPTOR("sendfile"),
    [SYS_splice] = WORKS_ON_DESCRIPTOR("splice"),
    [SYS_fsync] = WORKS_ON_DESCRIPTOR("fsync"),
    [SYS_fdatasync] = WORKS_ON_DESCRIPTOR("fsync"),
    [SYS_ioctl] = WORKS_ON_DESCRIPTOR("ioctl"),
    [SYS_close] = WORKS_ON_DESCRIPTOR("close"),
    [SYS_open] = WORKS("open"),
    [SYS_openat] = WORKS("open"),
    [SYS_mmap] = SLEEPS("mmap"),
    [SYS_munmap] = SLEEPS("munmap"),
    [SYS_mprotect] = SLEEPS("mprotect"),
    [SYS_madvise] = SLEEPS("madvise"),
};

const SystemCall *system_call_find(long number)
{
    bool known = number >= 0 && (size_t)number < G_N_ELEMENTS(calls) && calls[number].marker;
    return known ? &calls[number] : NULL;
}

long system_call_restarted(const uint8_t *code, size_t size)
{
    static const uint8_t restartable[] = {SYS_clock_nanosleep, SYS_nanosleep, SYS_futex, SYS_poll};
    for (size_t i = 0; i < sizeof restartable; i++) {
        const uint8_t load_into_eax[] = {0xb8, restartable[i], 0, 0, 0};
        if (memmem(code, size, load_into_eax, sizeof load_into_eax))
            return restartable[i];
    }
    return SYS_restart_syscall;
}
