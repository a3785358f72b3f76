#include "tui/screen/loop.h"

#include "tui/signals.h"

#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

// Refreshes come quickly while a profile is young, then twice a second. Costly ones come half as
// often, to stay near a 400th of a CPU, and more rarely still rather than take over a tenth.
enum { FASTEST_REFRESH_US = 25000, USUAL_REFRESH_US = 500000 };
enum { AIMED_REST_PER_WORK = 400, LEAST_REST_PER_WORK = 10 };
// A refresh that would hold up a key waits for a pause in the typing, though not for ever.
enum { NOTICEABLE_US = 8000, PAUSE_US = 300000, LONGEST_WAIT_FOR_PAUSE_US = 2000000 };
// A key that is held down still gets a frame this often.
enum { LONGEST_BURST_US = 30000 };

typedef struct {
    Screen *screen;
    Console *console;
    gint64 refreshed_us, refresh_cost_us, polled_us, typed_us;
    bool more_input;
} Loop;

static void draw(Loop *loop)
{
    Screen *screen = loop->screen;
    Box box = console_begin_frame(loop->console);
    g_array_set_size(screen->buttons, 0);
    screen_draw_header(screen, &box);
    Box selection = screen_draw_footer(screen, &box);
    View *view = screen_view(screen);
    if (view->type->title && box.height > 2) {
        Pen pen = pen_at(screen->theme, box_take_top(&box, 1), 0);
        pen_format(&pen, STYLE_STRONG, " %s", view->type->title);
    }
    view_draw(view, box);
    screen_draw_selection(screen, selection);
    console_end_frame(loop->console);
    screen->dirty = screen->lens && lens_end_frame(screen->lens);
}

static gint64 next_refresh_us(const Loop *loop)
{
    const Screen *screen = loop->screen;
    if (!screen->session || !screen->lens || screen->frozen)
        return G_MAXINT64;
    gint64 age = loop->refreshed_us - screen->started_us;
    gint64 cost = loop->refresh_cost_us;
    gint64 usual = CLAMP(AIMED_REST_PER_WORK * cost, USUAL_REFRESH_US, 2 * USUAL_REFRESH_US);
    gint64 interval = CLAMP(age / 2, FASTEST_REFRESH_US, usual);
    gint64 due = loop->refreshed_us + MAX(interval, LEAST_REST_PER_WORK * cost);
    if (cost < NOTICEABLE_US)
        return due;
    return CLAMP(loop->typed_us + PAUSE_US, due, due + LONGEST_WAIT_FOR_PAUSE_US);
}

static gint64 next_poll_us(const Loop *loop)
{
    const ViewType *type = screen_view(loop->screen)->type;
    return type->poll ? loop->polled_us + type->poll_ms * 1000 : G_MAXINT64;
}

static int timeout_ms(const Loop *loop)
{
    gint64 next_us = MIN(next_refresh_us(loop), next_poll_us(loop));
    if (loop->more_input || loop->screen->dirty)
        return 0;
    if (next_us == G_MAXINT64)
        return -1;
    gint64 wait_us = next_us - g_get_monotonic_time();
    return wait_us <= 0 ? 0 : (int)(wait_us / 1000) + 1;
}

static gint64 own_cpu_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * G_USEC_PER_SEC + time.tv_nsec / 1000;
}

static void run_timers(Loop *loop, bool has_events)
{
    Screen *screen = loop->screen;
    gint64 now = g_get_monotonic_time();
    if (has_events || now >= next_refresh_us(loop)) {
        gint64 before = own_cpu_us();
        screen_refresh(screen);
        if (screen->dirty && !screen->wants_quit)
            draw(loop);
        loop->refreshed_us = now;
        loop->refresh_cost_us = own_cpu_us() - before;
    }
    if (now >= next_poll_us(loop)) {
        View *view = screen_view(screen);
        loop->polled_us = now;
        view->stale = view->type->poll(view);
        screen->dirty |= view->stale;
    }
}

static void read_input(Loop *loop)
{
    Screen *screen = loop->screen;
    loop->typed_us = g_get_monotonic_time();
    gint64 deadline = loop->typed_us + LONGEST_BURST_US;
    Input input;
    do {
        loop->more_input = console_read(loop->console, &input);
        if (loop->more_input)
            screen_handle_input(screen, &input);
    } while (loop->more_input && !screen->wants_quit && !screen->wants_suspend &&
             g_get_monotonic_time() < deadline);
}

// `whom` is as for kill().
static void suspend(Loop *loop, pid_t whom)
{
    Screen *screen = loop->screen;
    console_leave(loop->console);
    if (screen->session)
        session_suspend(screen->session, whom);
    else
        signals_stop_job(whom);
    screen->wants_suspend = false;
    screen->wants_refit = true;
}

static void read_signals(Loop *loop, int fd)
{
    Screen *screen = loop->screen;
    for (int number; (number = signals_next(fd));) {
        if (number == SIGWINCH || number == SIGCONT)
            screen->wants_refit = true;
        else if (number == SIGTSTP)
            suspend(loop, getpid());
        else if (number == SIGUSR1)
            screen_act(screen, ACTION_START_STOP);
        else if (number != SIGUSR2)
            screen->wants_quit = true;
        else if (screen->lens)
            screen_save(screen, NULL);
    }
}

void screen_run(Screen *screen, Console *console, int signal_fd)
{
    Loop loop = {.screen = screen, .console = console, .refreshed_us = g_get_monotonic_time()};
    enum { KEYS, SIGNALS, EVENTS };
    struct pollfd fds[] = {
        [KEYS] = {.fd = console_fd(console), .events = POLLIN},
        [SIGNALS] = {.fd = signal_fd, .events = POLLIN},
        [EVENTS] = {.fd = screen->session ? session_event_fd(screen->session) : -1,
                    .events = POLLIN},
    };
    while (!screen->wants_quit) {
        if (screen->wants_suspend)
            suspend(&loop, 0);
        if (screen->wants_refit)
            console_refit(console);
        if (screen->dirty || screen->wants_refit)
            draw(&loop);
        screen->wants_refit = false;

        if (poll(fds, G_N_ELEMENTS(fds), timeout_ms(&loop)) < 0)
            continue;
        if (fds[KEYS].revents & (POLLHUP | POLLERR | POLLNVAL))
            break;
        if (fds[SIGNALS].revents)
            read_signals(&loop, signal_fd);
        if (fds[KEYS].revents || loop.more_input) {
            read_input(&loop);
            // The answer to a key does not wait for a refresh.
            if (screen->dirty && !screen->wants_quit)
                draw(&loop);
        }
        run_timers(&loop, fds[EVENTS].revents);
    }
}
