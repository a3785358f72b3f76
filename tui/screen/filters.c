// The actions that change what every view shows.
#include "tui/screen/screen.h"

#include "tui/screen/columns.h"

static void toggle_selected(Screen *screen, GArray *counters)
{
    CounterId id = view_selected(screen_view(screen));
    if (id == NO_ID) {
        messages_add(&screen->messages, MESSAGE_REFUSAL, "select a function first");
        return;
    }
    guint index = 0;
    while (index < counters->len && g_array_index(counters, CounterId, index) != id)
        index++;
    if (index < counters->len)
        g_array_remove_index(counters, index);
    else if (counters != screen->lens->focus || counters->len < MAX_FOCUS)
        g_array_append_val(counters, id);
    else
        messages_add(&screen->messages, MESSAGE_REFUSAL, "at most %d functions can be in focus",
                     MAX_FOCUS);
    lens_apply(screen->lens);
}

static void switch_clock(Screen *screen)
{
    Lens *lens = screen->lens;
    bool live = screen->status.state == RUN_ATTACHED || screen->status.state == RUN_PROFILING;
    if (!lens->filter.wall && live && !screen->status.waiting) {
        GError *error = NULL;
        sampler_sample_waiting(session_sampler(screen->session), &error);
        if (!screen_check(screen, error))
            return;
        screen->started_us = g_get_monotonic_time();
        messages_add(&screen->messages, MESSAGE_REPLY, "sampling waiting threads from now on");
    } else if (!lens->filter.wall && !live && !lens_summary(lens)->info.has_waiting) {
        messages_add(&screen->messages, MESSAGE_REFUSAL,
                     "this profile has no wall-clock time: take one with --wall");
        return;
    }
    lens->filter.wall = !lens->filter.wall;
    lens_apply(lens);
}

static void toggle_idle(Screen *screen)
{
    Lens *lens = screen->lens;
    if (!lens->filter.wall) {
        messages_add(&screen->messages, MESSAGE_REFUSAL,
                     "idle threads show only in wall-clock time: press c");
        return;
    }
    lens->filter.keep_idle = !lens->filter.keep_idle;
    lens_apply(lens);
}

// What is on the screen becomes the baseline. If that is all so far of a live profile, the window
// moves on to what comes after, which would otherwise be mixed with the baseline itself.
static void take_baseline(Screen *screen)
{
    Lens *lens = screen->lens;
    const Summary *summary = lens_summary(lens);
    if (!summary->total.weight) {
        messages_add(&screen->messages, MESSAGE_REFUSAL, "no samples to take as a baseline");
        return;
    }
    Profile *profile = query_profile(lens->query);
    profile_lock(profile);
    Profile *copy = profile_copy(profile);
    profile_unlock(profile);

    uint64_t bucket_ns = MAX(profile_bucket_ns(copy), 1);
    uint64_t from_ns = lens->filter.from_ns, to_ns = lens->filter.to_ns;
    bool moves_on = lens->growing && !to_ns;
    if (moves_on) {
        to_ns = MAX(summary->info.wall_ns / bucket_ns * bucket_ns, from_ns + bucket_ns);
        lens->filter.from_ns = to_ns;
    }
    g_autofree char *label =
        g_strdup_printf("%s–%s", format_moment(from_ns).text,
                        format_moment(to_ns ? to_ns : summary->info.wall_ns).text);
    if (moves_on)
        lens_apply(lens);
    lens_set_baseline(lens, baseline_new(copy, label, from_ns, to_ns));
    messages_add(&screen->messages, MESSAGE_REPLY, "baseline taken: %s",
                 moves_on ? "showing the change from now on"
                          : "move the time window with [ and ] to compare");
}

static void toggle_baseline(Screen *screen)
{
    Lens *lens = screen->lens;
    if (!lens->baseline) {
        take_baseline(screen);
        return;
    }
    lens_set_baseline(lens, NULL);
    if (lens->filter.from_ns && !lens->filter.to_ns) {
        lens->filter.from_ns = 0;
        lens_apply(lens);
    }
}

static void change_window(Screen *screen, Action action)
{
    Lens *lens = screen->lens;
    if (!lens_summary(lens)->info.wall_ns)
        messages_add(&screen->messages, MESSAGE_REFUSAL, "this profile has no timeline");
    else if (action == ACTION_EARLIER || action == ACTION_LATER)
        lens_move_window(lens, action == ACTION_EARLIER ? -1 : 1);
    else
        lens_scale_window(lens, action == ACTION_NARROWER ? 0.5 : 2);
}

bool screen_act_on_filters(Screen *screen, Action action)
{
    Lens *lens = screen->lens;
    switch (action) {
    case ACTION_FOCUS:
    case ACTION_HIDE:
        toggle_selected(screen, action == ACTION_FOCUS ? lens->focus : lens->hidden);
        return true;
    case ACTION_GROUP:
        lens->filter.by = lens->filter.by == BY_MODULE ? BY_FUNCTION : lens->filter.by + 1;
        lens_apply(lens);
        return true;
    case ACTION_INLINES:
        lens->filter.no_inline = !lens->filter.no_inline;
        lens_apply(lens);
        return true;
    case ACTION_CLOCK:
        switch_clock(screen);
        return true;
    case ACTION_IDLE:
        toggle_idle(screen);
        return true;
    case ACTION_CLEAR_FILTERS:
        lens_clear_filters(lens);
        return true;
    case ACTION_EARLIER:
    case ACTION_LATER:
    case ACTION_NARROWER:
    case ACTION_WIDER:
        change_window(screen, action);
        return true;
    case ACTION_ALL_TIME:
        lens->filter.from_ns = lens->filter.to_ns = 0;
        lens_apply(lens);
        return true;
    case ACTION_BASELINE:
        toggle_baseline(screen);
        return true;
    default:
        return false;
    }
}
