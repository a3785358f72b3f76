// The bottom of the screen: messages, the selection in full, the quality line and the hints.
#include "tui/screen/columns.h"

#include "tui/reports/rows.h"

// Below these heights, a line makes way for rows.
enum { HEIGHT_FOR_HINTS = 4, HEIGHT_FOR_QUALITY = 10, HEIGHT_FOR_SELECTION = 14 };
enum { ENOUGH_SAMPLES = 50, LOW_COMPLETE_PERCENT = 90 };

void screen_add_button(Screen *screen, const Pen *pen, int start, Action action)
{
    Button button = {{start, pen->y, pen->x - start, 1}, action};
    g_array_append_val(screen->buttons, button);
}

static int hint_width(Action action, const char *label)
{
    g_autofree char *key = key_label(action_info(action)->keys[0]);
    return text_width(key) + text_width(label) + text_width("   ");
}

void screen_draw_hint(Screen *screen, Pen *pen, Action action, const char *label)
{
    g_autofree char *key = key_label(action_info(action)->keys[0]);
    pen_take(pen, 1);
    int start = pen->x;
    pen_text(pen, STYLE_KEY, key);
    pen_format(pen, STYLE_PLAIN, " %s", label);
    screen_add_button(screen, pen, start, action);
    pen_take(pen, 1);
}

static void offer(Screen *screen, Pen *pen, Action action, const char *label)
{
    label = label ? label : action_info(action)->hint;
    if (!screen_refusal(screen, action) &&
        hint_width(action, label) + hint_width(ACTION_QUIT, "quit") <= pen_room(pen) + 1)
        screen_draw_hint(screen, pen, action, label);
}

// What the state of the run calls for comes before what the view offers.
static void offer_run_control(Screen *screen, Pen *pen)
{
    if (screen->frozen)
        offer(screen, pen, ACTION_FREEZE, "unfreeze");
    if (screen->status.state == RUN_ATTACHED)
        offer(screen, pen, ACTION_START_STOP, "start");
    if (!screen->lens->growing)
        offer(screen, pen, screen->pty ? ACTION_RERUN : ACTION_PICK, NULL);
    offer(screen, pen, ACTION_OUTPUT, NULL);
}

static void draw_hints(Screen *screen, View *view, Pen pen)
{
    if (view->type != &help_view)
        offer(screen, &pen, ACTION_HELP, NULL);
    if (view->search) {
        pen_format(&pen, STYLE_BADGE, " /%s ", view->search);
        offer(screen, &pen, ACTION_BACK, "clear");
    }
    if (!screen->overlays->len)
        offer_run_control(screen, &pen);
    for (const Hint *hint = view->type->hints; hint->action != ACTION_NONE; hint++) {
        bool controls_run = action_info(hint->action)->needs == NEEDS_TARGET;
        if (!(hint->action == ACTION_BACK && (view->search || !screen->lens)) &&
            !(controls_run && screen->status.state != RUN_PROFILING))
            offer(screen, &pen, hint->action, hint->label);
    }
    screen_draw_hint(screen, &pen, ACTION_QUIT, action_info(ACTION_QUIT)->hint);
}

static void draw_quality(Screen *screen, Pen pen)
{
    unsigned unread = screen->messages.unread;
    if (unread) {
        pen_right(&pen, STYLE_WARNING, " %u notice%s ", unread, unread == 1 ? "" : "s");
        pen_right(&pen, STYLE_KEY, " %c", action_info(ACTION_MESSAGES)->keys[0]);
    }
    if (!screen->lens)
        return;
    const Summary *summary = lens_summary(screen->lens);
    const ProfileInfo *info = &summary->info;
    if (*info->engine || summary->cpu.samples || screen->session)
        pen_format(&pen, STYLE_DIM, " %s samples", format_count(summary->total.samples).text);
    if (*info->engine && summary->cpu.samples) {
        // Rounded down, so that 100% means every one.
        double complete =
            MIN((int)(percent_of(info->complete, summary->cpu.samples) * 10), 1000) / 10.0;
        pen_text(&pen, STYLE_DIM, " · ");
        pen_format(&pen, complete < LOW_COMPLETE_PERCENT ? STYLE_WARNING : STYLE_DIM,
                   "%.1f%% complete", complete);
        if (info->joined)
            pen_format(&pen, STYLE_DIM, " · %.1f%% joined",
                       percent_of(info->joined, summary->cpu.samples));
        pen_text(&pen, STYLE_DIM, " · ");
        pen_format(&pen, info->lost ? STYLE_WARNING : STYLE_DIM, "%s lost",
                   format_count(info->lost).text);
    }
    if (screen->status.state == RUN_PROFILING)
        pen_format(&pen, STYLE_DIM, " · ptop %.1f%% cpu", screen->own_cpu.percent);
}

static void draw_advice(Screen *screen, Box *box)
{
    const Lens *lens = screen->lens;
    if (lens->growing && lens_summary(lens)->total.samples < ENOUGH_SAMPLES)
        return;
    if (screen->advice_version != lens->version) {
        screen->advice_version = lens->version;
        g_free(screen->advice);
        screen->advice = unnamed_hint(lens->query);
    }
    if (screen->advice) {
        Pen pen = pen_at(screen->theme, box_take_bottom(box, 1), 0);
        pen_format(&pen, STYLE_WARNING, " %s", screen->advice);
    }
}

static char *location_of(const Counter *counter, int room)
{
    if (!counter->file)
        return g_strdup("");
    g_autofree char *base = g_path_get_basename(counter->file);
    const char *file =
        text_width(counter->file) + text_width("  :99999") <= room ? counter->file : base;
    return counter->line ? g_strdup_printf("  %s:%u", file, counter->line)
                         : g_strdup_printf("  %s", file);
}

void screen_describe_counter(Screen *screen, Pen *pen, CounterId id)
{
    const Counter *counter = query_counter(screen->lens->query, id);
    int spare = pen_room(pen) - text_width(counter->name) - text_width(counter->module) - 2;
    g_autofree char *location = location_of(counter, spare);
    Pen name = pen_take(pen, MAX(pen_room(pen) - text_width(location), pen_room(pen) / 2));
    pen_name(&name, STYLE_STRONG, counter->name);
    pen->x = name.x;
    if (spare >= text_width(location) && *counter->module)
        pen_format(pen, STYLE_DIM, "  %s", counter->module);
    pen_text(pen, STYLE_DIM, location);
}

void screen_draw_selection(Screen *screen, Box line)
{
    View *view = screen_view(screen);
    Pen pen = pen_at(screen->theme, line, 0);
    pen_take(&pen, 1);
    if (view->type->describe)
        view->type->describe(view, &pen);
    else if (view_selected(view) != NO_ID)
        screen_describe_counter(screen, &pen, view_selected(view));
}

// The newest is lowest, and is the last to lose its place.
static void draw_messages(Screen *screen, Box *box)
{
    int budget = MAX(box->height / 3, 1);
    GPtrArray *showing = screen->messages.showing;
    for (guint i = showing->len; i > 0 && budget > 0; i--) {
        Message *message = showing->pdata[i - 1];
        g_autoptr(GPtrArray) lines = wrap_text(message->text, box->width - 2);
        Box place = box_take_bottom(box, MIN((int)lines->len, budget));
        budget -= place.height;
        for (int line = 0; line < place.height; line++) {
            Pen pen = pen_at(screen->theme, place, line);
            pen_format(&pen, message_is_trouble(message) ? STYLE_WARNING : STYLE_ACCENT, " %s",
                       (char *)lines->pdata[line]);
        }
        message->drawn = true;
    }
}

static Pen take_line(const Screen *screen, Box *box)
{
    return pen_at(screen->theme, box_take_bottom(box, 1), 0);
}

Box screen_draw_footer(Screen *screen, Box *box)
{
    View *view = screen_view(screen);
    int height = box->y + box->height;
    if (screen->prompt) {
        Pen pen = take_line(screen, box);
        pen_take(&pen, 1);
        prompt_draw(screen->prompt, &pen);
    } else if (height >= HEIGHT_FOR_HINTS) {
        draw_hints(screen, view, take_line(screen, box));
    }
    if (height >= HEIGHT_FOR_QUALITY)
        draw_quality(screen, take_line(screen, box));
    if (height >= HEIGHT_FOR_SELECTION && !view->type->own_content)
        draw_advice(screen, box);
    draw_messages(screen, box);
    return box_take_bottom(box, height >= HEIGHT_FOR_SELECTION);
}
