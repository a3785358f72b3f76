#include "tests/support/raw_terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_US = 60 * G_USEC_PER_SEC };

static void take_terminal(G_GNUC_UNUSED gpointer unused)
{
    setsid();
    ioctl(STDIN_FILENO, TIOCSCTTY, 0);
}

RawTerminal raw_terminal_start(int columns, int lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    RawTerminal terminal = {.master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
    assert_int_equal(unlockpt(terminal.master), 0);
    terminal.slave = open(ptsname(terminal.master), O_RDWR | O_NOCTTY | O_CLOEXEC);
    raw_terminal_resize(&terminal, columns, lines);
    g_autofree char *script =
        g_strconcat("TERM=xterm-256color LC_ALL=C.UTF-8 exec ", command, NULL);
    assert_true(g_spawn_async_with_fds(scratch_dir(), (char *[]){"/bin/bash", "-c", script, NULL},
                                       NULL, G_SPAWN_DO_NOT_REAP_CHILD, take_terminal, NULL,
                                       &terminal.pid, terminal.slave, terminal.slave, -1, NULL));
    return terminal;
}

void raw_terminal_resize(const RawTerminal *terminal, int columns, int lines)
{
    struct winsize size = {.ws_row = (unsigned short)lines, .ws_col = (unsigned short)columns};
    assert_int_equal(ioctl(terminal->master, TIOCSWINSZ, &size), 0);
}

size_t raw_terminal_read(const RawTerminal *terminal, GString *output, int timeout_ms)
{
    char bytes[65536];
    if (poll(&(struct pollfd){.fd = terminal->master, .events = POLLIN}, 1, timeout_ms) < 1)
        return 0;
    ssize_t size = read(terminal->master, bytes, sizeof bytes);
    assert_true(size > 0);
    if (output)
        g_string_append_len(output, bytes, size);
    return (size_t)size;
}

static bool has_ended(const RawTerminal *terminal)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)terminal->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid;
}

static void require_progress(const RawTerminal *terminal, gint64 since_us)
{
    if (has_ended(terminal))
        fail_msg("the program ended");
    if (g_get_monotonic_time() - since_us > PATIENCE_US) {
        kill(terminal->pid, SIGKILL);
        fail_msg("the program hangs");
    }
}

void raw_terminal_send(const RawTerminal *terminal, const char *bytes)
{
    gint64 start = g_get_monotonic_time();
    assert_int_equal(write(terminal->master, bytes, strlen(bytes)), strlen(bytes));
    // Output that was there before the input was taken is no answer to it.
    for (;;) {
        struct pollfd output = {.fd = terminal->master, .events = POLLIN};
        poll(&output, 1, 1);
        if (poll(&(struct pollfd){.fd = terminal->slave, .events = POLLIN}, 1, 0) == 0)
            return;
        require_progress(terminal, start);
        raw_terminal_read(terminal, NULL, 0);
    }
}

void raw_terminal_expect(const RawTerminal *terminal, const char *text)
{
    gint64 start = g_get_monotonic_time();
    g_autoptr(GString) output = g_string_new(NULL);
    while (!strstr(output->str, text)) {
        require_progress(terminal, start);
        raw_terminal_read(terminal, output, 100);
    }
}

size_t raw_terminal_watch(const RawTerminal *terminal, int duration_ms)
{
    size_t size = 0;
    for (gint64 end = g_get_monotonic_time() + duration_ms * 1000; g_get_monotonic_time() < end;)
        size += raw_terminal_read(terminal, NULL, (int)((end - g_get_monotonic_time()) / 1000 + 1));
    return size;
}

int raw_terminal_quit(RawTerminal *terminal)
{
    gint64 start = g_get_monotonic_time();
    assert_int_equal(write(terminal->master, "q", 1), 1);
    while (!has_ended(terminal)) {
        if (g_get_monotonic_time() - start > PATIENCE_US)
            kill(terminal->pid, SIGKILL);
        raw_terminal_read(terminal, NULL, 10);
    }
    close(terminal->master);
    close(terminal->slave);
    return wait_program(terminal->pid);
}
