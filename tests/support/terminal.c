#include "tests/support/terminal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATIENCE_SECONDS = 30, POLL_US = 15000 };

struct Terminal {
    char *tmux; // the command that talks to its server
    pid_t server;
    char *text;
};

// Returns tmux's output, which lasts until the next call.
G_GNUC_PRINTF(2, 3) static const char *tmux(Terminal *terminal, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(terminal->text);
    terminal->text = shell_output("%s %s", terminal->tmux, command);
    return terminal->text;
}

Terminal *terminal_start(int columns, int lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *script = g_strdup_printf("%s\necho \"[status $?]\"; read -r", command);
    g_autofree char *quoted = g_shell_quote(script);

    static unsigned count;
    g_autofree char *socket = g_strdup_printf("%s/tmux-%u", scratch_dir(), ++count);
    Terminal *terminal = g_new0(Terminal, 1);
    terminal->tmux = g_strdup_printf("env -u TMUX -u NO_COLOR -u LC_ALL -u LC_CTYPE LANG=C.UTF-8 "
                                     "tmux -u -f /dev/null -S '%s'",
                                     socket);
    // In the foreground, the server ends with this program even if a test fails.
    terminal->server = start_program("%s -D >/dev/null", terminal->tmux);
    wait_until("test -S '%s'", socket);
    tmux(terminal,
         "set -g status off \\; set -g default-terminal screen-256color \\; "
         "new-session -d -x %d -y %d bash -c %s",
         columns, lines, quoted);
    return terminal;
}

void terminal_close(Terminal *terminal)
{
    // A hang-up's SIGCONT can leave LeakSanitizer waiting for ever, so ptop ends before it.
    g_autofree char *session = g_strchomp(g_strdup(terminal_property(terminal, "#{pane_pid}")));
    wait_until("! pkill -x -s %s -r R,S,D ptop", session);
    terminal_hang_up(terminal);
}

void terminal_hang_up(Terminal *terminal)
{
    kill_program(terminal->server);
    g_free(terminal->tmux);
    g_free(terminal->text);
    g_free(terminal);
}

void terminal_keys(Terminal *terminal, const char *keys)
{
    g_auto(GStrv) names = g_strsplit(keys, " ", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *quoted = g_shell_quote(*name);
        tmux(terminal, "send-keys -- %s", quoted);
    }
}

void terminal_type(Terminal *terminal, const char *text)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (; *text; text++)
        g_string_append_printf(bytes, " %02x", (unsigned char)*text);
    tmux(terminal, "send-keys -H%s", bytes->str);
}

void terminal_search(Terminal *terminal, const char *text)
{
    g_autofree char *typed = g_strdup_printf("/\025%s\r", text);
    terminal_type(terminal, typed);
}

void terminal_drag(Terminal *terminal, int line, int from_column, int to_column)
{
    // The X10 form, which this type of terminal uses, counts from '!'.
    g_autofree char *drag = g_strdup_printf("\033[M %c%c\033[M#%c%c", '!' + from_column, '!' + line,
                                            '!' + to_column, '!' + line);
    terminal_type(terminal, drag);
}

void terminal_click(Terminal *terminal, const char *text)
{
    g_autofree char *regex = g_regex_escape_string(text, -1);
    g_auto(GStrv) lines = g_strsplit(terminal_expect(terminal, "%s", regex), "\n", -1);
    for (int line = 0; lines[line]; line++) {
        const char *found = strstr(lines[line], text);
        if (found) {
            int column = (int)g_utf8_pointer_to_offset(lines[line], found);
            terminal_drag(terminal, line, column, column);
            return;
        }
    }
}

void terminal_resize(Terminal *terminal, int columns, int lines)
{
    tmux(terminal, "resize-window -x %d -y %d", columns, lines);
}

typedef struct {
    bool present;
    double least, most; // of the first group, unless they are equal
    double found;
} Wish;

static bool is_granted(const GRegex *regex, const char *screen, Wish *wish)
{
    g_autoptr(GMatchInfo) match = NULL;
    bool present = g_regex_match(regex, screen, 0, &match);
    if (!present || wish->least == wish->most)
        return present == wish->present;
    g_autofree char *number = g_match_info_fetch(match, 1);
    g_auto(GStrv) groups = g_strsplit(number, ",", -1);
    g_autofree char *digits = g_strjoinv("", groups);
    wish->found = g_ascii_strtod(digits, NULL);
    return wish->found >= wish->least && wish->found <= wish->most;
}

static const char *poll_screen(Terminal *terminal, const char *pattern, Wish *wish)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    assert_non_null(regex);
    gint64 deadline = g_get_monotonic_time() + PATIENCE_SECONDS * G_USEC_PER_SEC;
    while (!is_granted(regex, tmux(terminal, "capture-pane -p"), wish)) {
        if (g_get_monotonic_time() > deadline) {
            fprintf(stderr, "%s", terminal->text);
            fail_msg("the screen never %s /%s/", wish->present ? "matched" : "lost", pattern);
        }
        g_usleep(POLL_US);
    }
    return terminal->text;
}

const char *terminal_expect(Terminal *terminal, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *regex = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return poll_screen(terminal, regex, &(Wish){.present = true});
}

const char *terminal_expect_no(Terminal *terminal, const char *regex)
{
    return poll_screen(terminal, regex, &(Wish){.present = false});
}

double terminal_expect_number(Terminal *terminal, const char *regex, double least, double most)
{
    Wish wish = {.present = true, .least = least, .most = most};
    poll_screen(terminal, regex, &wish);
    return wish.found;
}

const char *terminal_styled(Terminal *terminal)
{
    return tmux(terminal, "capture-pane -p -e");
}

const char *terminal_property(Terminal *terminal, const char *format)
{
    tmux(terminal, "display-message -p '%s'", format);
    return g_strchomp(terminal->text);
}

pid_t terminal_ptop(Terminal *terminal)
{
    g_autofree char *pid =
        shell_output("pgrep -o -x -s %s ptop", terminal_property(terminal, "#{pane_pid}"));
    return (pid_t)strtol(pid, NULL, 10);
}
