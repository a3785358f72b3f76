#include "symbols/elf/dwarf/child.h"

#include "symbols/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { POLL_SLICE_MS = 100 };

struct Child {
    pthread_mutex_t lock; // guards changes to the rest
    pid_t pid;
    int socket;
    uint64_t past_cpu_ns;
    gint is_cancelled;
};

Child *child_new(void)
{
    Child *child = g_new0(Child, 1);
    return child;
}

static uint64_t cpu_ns_of(pid_t pid)
{
    clockid_t clock;
    struct timespec used;
    if (pid == 0 || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 0;
    return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

static void stop(Child *child)
{
    pthread_mutex_lock(&child->lock);
    pid_t pid = child->pid;
    child->past_cpu_ns += cpu_ns_of(pid);
    child->pid = 0;
    pthread_mutex_unlock(&child->lock);
    if (pid == 0)
        return;
    kill(pid, SIGKILL);
    close(child->socket);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
}

void child_free(Child *child)
{
    stop(child);
    g_free(child);
}

static pid_t spawn(int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    // libdwarf prints some complaints, which would land on the screen or in a report.
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    // In a group of its own, it is still there to resolve lines after Ctrl-C.
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    char *argv[] = {"ptop", CHILD_ARGUMENT, NULL};
    pid_t pid;
    int failure = posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure ? 0 : pid;
}

static bool start(Child *child)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    pid_t pid = spawn(sockets[1]);
    close(sockets[1]);
    if (pid == 0)
        close(sockets[0]);
    HOLD_LOCK(&child->lock);
    child->pid = pid;
    child->socket = sockets[0];
    return pid != 0;
}

// Patience is spent in slices, so that time for which ptop was suspended counts as one.
static ChildOutcome wait_for(Child *child, short event, int64_t *patience_us)
{
    for (; *patience_us > 0; *patience_us -= POLL_SLICE_MS * 1000) {
        if (child_is_cancelled(child))
            return CHILD_CANCELLED;
        if (poll(&(struct pollfd){child->socket, event, 0}, 1, POLL_SLICE_MS) > 0)
            return CHILD_ANSWERED;
    }
    return CHILD_HUNG;
}

static ChildOutcome transfer(Child *child, short event, void *bytes, size_t size,
                             int64_t *patience_us)
{
    for (size_t done = 0; done < size;) {
        ChildOutcome outcome = wait_for(child, event, patience_us);
        if (outcome != CHILD_ANSWERED)
            return outcome;
        char *rest = (char *)bytes + done;
        ssize_t count = event == POLLIN
                            ? recv(child->socket, rest, size - done, MSG_DONTWAIT)
                            : send(child->socket, rest, size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || (errno != EINTR && errno != EAGAIN))
            return CHILD_DIED;
    }
    return CHILD_ANSWERED;
}

static bool send_header(Child *child, RequestHeader header, const int files[FILE_COUNT])
{
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(FILE_COUNT * sizeof(int))];
    } control;
    memset(&control, 0, sizeof control);
    size_t size = 0;
    for (unsigned i = 0; i < FILE_COUNT; i++) {
        if (files[i] < 0)
            continue;
        header.files |= 1U << i;
        memcpy(control.space + CMSG_LEN(size), &files[i], sizeof(int));
        size += sizeof(int);
    }
    control.header.cmsg_len = CMSG_LEN(size);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    struct msghdr message = {.msg_iov = &(struct iovec){&header, sizeof header},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(size)};
    return sendmsg(child->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof header;
}

static ChildOutcome receive_reply(Child *child, GByteArray *reply, int64_t *patience_us)
{
    uint32_t size = 0;
    ChildOutcome outcome = transfer(child, POLLIN, &size, sizeof size, patience_us);
    if (outcome != CHILD_ANSWERED)
        return outcome;
    if (size > LARGEST_REPLY)
        return CHILD_DIED;
    g_byte_array_set_size(reply, size);
    return transfer(child, POLLIN, reply->data, size, patience_us);
}

ChildOutcome child_ask(Child *child, RequestHeader header, const int files[FILE_COUNT],
                       const GByteArray *body, int64_t timeout_us, GByteArray *reply)
{
    header.size = body->len;
    ChildOutcome outcome = CHILD_DIED;
    if (!child_is_cancelled(child) && (child->pid || start(child)) &&
        send_header(child, header, files))
        outcome = transfer(child, POLLOUT, body->data, body->len, &timeout_us);
    if (outcome == CHILD_ANSWERED)
        outcome = receive_reply(child, reply, &timeout_us);
    if (outcome == CHILD_ANSWERED)
        return outcome;
    stop(child);
    return child_is_cancelled(child) ? CHILD_CANCELLED : outcome;
}

void child_cancel(Child *child)
{
    HOLD_LOCK(&child->lock);
    g_atomic_int_set(&child->is_cancelled, TRUE);
    if (child->pid)
        shutdown(child->socket, SHUT_RDWR);
}

bool child_is_cancelled(Child *child)
{
    return g_atomic_int_get(&child->is_cancelled);
}

uint64_t child_cpu_ns(Child *child)
{
    HOLD_LOCK(&child->lock);
    return child->past_cpu_ns + cpu_ns_of(child->pid);
}
