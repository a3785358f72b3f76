// The screen's side of a live session: its target, its events and the actions that control it.
#include "tui/screen/screen.h"

#define LAST_NAMES_TIMEOUT_NS (500 * NS_PER_MS)

static void log_event(Screen *screen, const Event *event)
{
    Messages *messages = &screen->messages;
    switch (event->kind) {
    case EVENT_PROFILING_STARTED:
        screen->started_us = g_get_monotonic_time();
        messages_add(messages, MESSAGE_NOTIFICATION, "profiling started");
        break;
    case EVENT_PROFILING_STOPPED:
        messages_add(messages, MESSAGE_NOTIFICATION, "profiling stopped");
        break;
    case EVENT_PROFILE_RESET:
        messages_add(messages, MESSAGE_NOTIFICATION, "profile reset; u undoes it");
        break;
    case EVENT_SNAPSHOT_SAVED:
        messages_add(messages, MESSAGE_NOTIFICATION, "saved %s", event->text);
        break;
    case EVENT_TARGET_EXITED:
        messages_add(messages, MESSAGE_NOTIFICATION, "process %d exited; its profile stays",
                     event->pid);
        break;
    default:
        messages_add(messages, MESSAGE_NOTICE, "%s", event->text);
    }
    screen->dirty = true;
}

static void read_samples(Screen *screen)
{
    Lens *lens = screen->lens;
    bool growing = screen->status.state == RUN_PROFILING || screen->status.state == RUN_ATTACHED;
    bool run_ended = lens->growing && !growing;
    lens->growing = growing;
    screen->dirty |= lens_refresh(lens);
    if (run_ended && lens->baseline)
        lens_apply(lens);
    if (screen->status.state != RUN_PROFILING)
        return;
    const Summary *summary = lens_summary(lens);
    meter_read(&screen->target_cpu, summary->cpu.weight, summary->info.wall_ns);
    meter_read(&screen->own_cpu, screen->status.own_cpu_ns,
               (uint64_t)g_get_monotonic_time() * NS_PER_US);
    messages_expire(&screen->messages);
    screen->dirty = true;
}

void screen_refresh(Screen *screen)
{
    for (Event event; session_next_event(screen->session, &event);)
        log_event(screen, &event);
    if (!screen->lens)
        return;
    SamplerStatus status = sampler_status(session_sampler(screen->session));
    screen->dirty |= status.state != screen->status.state;
    screen->status = status;
    if (!screen->frozen)
        read_samples(screen);
}

static bool show_target(Screen *screen, GError **error)
{
    if (!screen_show_profile(screen, session_profile(screen->session), error))
        return false;
    Sampler *sampler = session_sampler(screen->session);
    // A command that has ended already has nothing more to sample.
    if (screen->lens->filter.wall && !sampler_status(sampler).waiting)
        sampler_sample_waiting(sampler, NULL);
    screen->frozen = false;
    screen->target_cpu = (Meter){0};
    screen->dirty = true;
    screen_refresh(screen);
    return true;
}

bool screen_attach(Screen *screen, pid_t pid, GError **error)
{
    if (!session_attach(screen->session, pid, error))
        return false;
    g_clear_pointer(&screen->pty, pty_free);
    screen->tab = ACTION_TOP_OF_STACK;
    return show_target(screen, error);
}

bool screen_launch(Screen *screen, GError **error)
{
    g_autoptr(Pty) pty = pty_new(error);
    if (!pty)
        return false;
    Launch launch = pty_launch(pty, screen->options->arguments);
    if (!session_launch(screen->session, &launch, error))
        return false;
    pty_start_reading(pty);
    g_clear_pointer(&screen->pty, pty_free);
    screen->pty = g_steal_pointer(&pty);
    return show_target(screen, error);
}

Profile *screen_last_profile(Screen *screen)
{
    Sampler *sampler = session_sampler(screen->session);
    return sampler ? sampler_snapshot(sampler, false, LAST_NAMES_TIMEOUT_NS, NULL, NULL) : NULL;
}

static void run_again(Screen *screen, GError **error)
{
    bool finished = sampler_status(session_sampler(screen->session)).state == RUN_TARGET_GONE;
    g_autoptr(Profile) last_run = screen_last_profile(screen);
    profile_info(last_run)->whole_run &= finished;
    if (screen_launch(screen, error))
        lens_set_baseline(screen->lens,
                          baseline_new(g_steal_pointer(&last_run), "the last run", 0, 0));
}

// The timeline has changed, so a window on the old one means nothing.
static void start_afresh(Screen *screen)
{
    screen->frozen = false;
    screen->target_cpu = (Meter){0};
    screen->started_us = g_get_monotonic_time();
    screen->lens->filter.from_ns = screen->lens->filter.to_ns = 0;
    lens_refresh(screen->lens);
    lens_apply(screen->lens);
}

bool screen_act_on_target(Screen *screen, Action action)
{
    Sampler *sampler = screen->session ? session_sampler(screen->session) : NULL;
    GError *error = NULL;
    switch (action) {
    case ACTION_START_STOP:
        session_toggle(screen->session, &error);
        break;
    case ACTION_RESET:
        if (sampler_reset(sampler, &error))
            start_afresh(screen);
        break;
    case ACTION_UNDO_RESET:
        if (sampler_undo_reset(sampler, &error)) {
            start_afresh(screen);
            messages_add(&screen->messages, MESSAGE_REPLY, "reset undone");
        }
        break;
    case ACTION_FREEZE:
        screen->frozen = !screen->frozen;
        break;
    case ACTION_DETACH:
        sampler_detach(sampler, &error);
        break;
    case ACTION_RERUN:
        run_again(screen, &error);
        break;
    default:
        return false;
    }
    screen_refresh(screen);
    screen_check(screen, error);
    return true;
}
