#include "tui/screen/state/pty.h"

#include "sampler/invoking_user.h"
#include "symbols/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { FAREWELL_MS = 1000 };

struct Pty {
    int master, slave;
    int stop; // an eventfd
    GThread *reader;
    pthread_mutex_t lock;
    Transcript *transcript;
    uint64_t byte_count;
};

Pty *pty_new(GError **error)
{
    g_autoptr(Pty) pty = g_new(Pty, 1);
    *pty = (Pty){.master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK),
                 .slave = -1,
                 .stop = eventfd(0, EFD_CLOEXEC),
                 .transcript = transcript_new()};
    if (pty->master >= 0 && pty->stop >= 0 && unlockpt(pty->master) == 0)
        pty->slave = open(ptsname(pty->master), O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (pty->slave < 0) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "cannot open a terminal for the command (%s): use `ptop record`",
                    g_strerror(errno));
        return NULL;
    }
    invoking_user_give(pty->slave);
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(pty->master, TIOCSWINSZ, &size);
    return g_steal_pointer(&pty);
}

void pty_free(Pty *pty)
{
    if (pty->reader) {
        // With no events asked for, only the closing of the command's side ends the wait.
        poll(&(struct pollfd){.fd = pty->master}, 1, FAREWELL_MS);
        eventfd_write(pty->stop, 1);
        g_thread_join(pty->reader);
    }
    const int fds[] = {pty->master, pty->slave, pty->stop};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
    transcript_free(pty->transcript);
    g_free(pty);
}

Launch pty_launch(const Pty *pty, char **argv)
{
    Launch launch = {.argv = argv, .terminal = pty->slave};
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        launch.streams[fd] = isatty(fd) ? pty->slave : -1;
    return launch;
}

static gpointer read_until_closed(gpointer data)
{
    Pty *pty = data;
    struct pollfd fds[] = {{.fd = pty->master, .events = POLLIN},
                           {.fd = pty->stop, .events = POLLIN}};
    char bytes[16384];
    while (!fds[1].revents) {
        poll(fds, G_N_ELEMENTS(fds), -1);
        ssize_t size = read(pty->master, bytes, sizeof bytes);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (size <= 0)
            break;
        pthread_mutex_lock(&pty->lock);
        transcript_feed(pty->transcript, bytes, (size_t)size);
        pty->byte_count += (size_t)size;
        pthread_mutex_unlock(&pty->lock);
    }
    return NULL;
}

void pty_start_reading(Pty *pty)
{
    close(pty->slave);
    pty->slave = -1;
    pty->reader = g_thread_new("ptop-output", read_until_closed, pty);
}

bool pty_send_line(Pty *pty, const char *line)
{
    g_autofree char *typed = g_strconcat(line, "\n", NULL);
    return write(pty->master, typed, strlen(typed)) == (ssize_t)strlen(typed);
}

uint64_t pty_byte_count(Pty *pty)
{
    HOLD_LOCK(&pty->lock);
    return pty->byte_count;
}

GPtrArray *pty_copy_lines(Pty *pty, uint64_t *first)
{
    HOLD_LOCK(&pty->lock);
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    *first = transcript_first(pty->transcript);
    for (uint64_t i = *first; i < transcript_end(pty->transcript); i++)
        g_ptr_array_add(lines, g_strdup(transcript_line(pty->transcript, i)));
    return lines;
}
