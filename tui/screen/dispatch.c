// From keys and clicks to actions, and from an action to whatever carries it out.
#include "tui/screen/screen.h"

#include "tui/screen/views/probes.h"

enum { WHEEL_LINES = 3 };

const char *screen_refusal(const Screen *screen, Action action)
{
    Need needs = action_info(action)->needs;
    if (needs >= NEEDS_SESSION && !screen->session)
        return "this is a saved profile, not a running process";
    if (needs == NEEDS_COMMAND && !screen->pty)
        return "ptop did not start this process; use ptop -- COMMAND";
    if (needs != NEEDS_NOTHING && needs != NEEDS_SESSION && !screen->lens)
        return "not attached to a process";
    return NULL;
}

static void search_for(Screen *screen, const char *text)
{
    view_set_search(screen_view(screen), text);
}

static void go_to_tab(Screen *screen, Action tab)
{
    CounterId selected = view_selected(screen_view(screen));
    if (tab == ACTION_CALLS && screen->tab != ACTION_CALLS && selected != NO_ID) {
        calls_start_at(screen->tabs[tab], selected, action_info(screen->tab)->hint);
        screen_visit_tab(screen, tab);
    } else {
        screen_show_tab(screen, tab);
    }
}

static void open_source(Screen *screen)
{
    CounterId selected = view_selected(screen_view(screen));
    if (selected == NO_ID)
        messages_add(&screen->messages, MESSAGE_REFUSAL, "select a function first");
    else
        source_show(screen_toggle_overlay(screen, &source_view), selected);
}

static void act_on_screen(Screen *screen, View *view, Action action)
{
    switch (action) {
    case ACTION_NEXT_TAB:
    case ACTION_PREVIOUS_TAB:
        go_to_tab(screen,
                  (screen->tab + (action == ACTION_NEXT_TAB ? 1 : TAB_COUNT - 1)) % TAB_COUNT);
        break;
    case ACTION_ENTER:
        if (view_selected(view) != NO_ID)
            go_to_tab(screen, ACTION_CALLS);
        break;
    case ACTION_BACK:
        screen_go_back(screen);
        break;
    case ACTION_SEARCH:
        screen_ask(screen, prompt_new("Search:", view->search, ""),
                   (Answerer){search_for, search_for});
        break;
    case ACTION_CHOOSE_THREADS:
        screen_visit_tab(screen, ACTION_THREADS);
        break;
    case ACTION_SOURCE:
        open_source(screen);
        break;
    case ACTION_OUTPUT:
        screen_toggle_overlay(screen, &output_view);
        break;
    case ACTION_MESSAGES:
        screen_toggle_overlay(screen, &messages_view);
        break;
    case ACTION_HELP:
        screen_toggle_overlay(screen, &help_view);
        break;
    case ACTION_PICK:
        screen_toggle_overlay(screen, &picker_view);
        break;
    case ACTION_SAVE:
        screen_ask_to_save(screen);
        break;
    case ACTION_REDRAW:
        screen->wants_refit = true;
        break;
    case ACTION_SUSPEND:
        screen->wants_suspend = true;
        break;
    case ACTION_QUIT:
        screen->wants_quit = true;
        break;
    default:
        if ((int)action < TAB_COUNT)
            go_to_tab(screen, action);
    }
}

void screen_act(Screen *screen, Action action)
{
    screen->dirty = true;
    const char *refusal = screen_refusal(screen, action);
    if (refusal) {
        messages_add(&screen->messages, MESSAGE_REFUSAL, "%s", refusal);
        return;
    }
    View *view = screen_view(screen);
    if (view_act(view, action))
        return;
    if (action == ACTION_BACK && view->search)
        view_set_search(view, NULL);
    else if (action == ACTION_RIGHT || action == ACTION_LEFT)
        screen_act(screen, action == ACTION_RIGHT ? ACTION_ENTER : ACTION_BACK);
    else if (!screen_act_on_filters(screen, action) && !screen_act_on_target(screen, action) &&
             !screen_act_on_probes(screen, action))
        act_on_screen(screen, view, action);
}

static void answer_prompt(Screen *screen, int key)
{
    Answerer answerer = screen->answerer;
    PromptResult result = prompt_key(screen->prompt, key);
    if (result == PROMPT_IGNORED) {
        Action action = action_for_key(key);
        if ((action >= ACTION_UP && action <= ACTION_LAST) || action == ACTION_REDRAW ||
            action == ACTION_SUSPEND)
            screen_act(screen, action);
    } else if (result == PROMPT_ACCEPTED) {
        g_autoptr(Prompt) prompt = g_steal_pointer(&screen->prompt);
        answerer.accepted(screen, prompt_answer(prompt));
    } else {
        if (result == PROMPT_CANCELLED)
            g_clear_pointer(&screen->prompt, prompt_free);
        if (answerer.typing)
            answerer.typing(screen, screen->prompt ? prompt_answer(screen->prompt) : NULL);
    }
}

static double time_at(const Screen *screen, double column)
{
    return column / screen->timeline.box.width * (double)lens_summary(screen->lens)->info.wall_ns;
}

// A click on the graph moves the time window there, and a drag draws a new one.
static void release_on_timeline(Screen *screen, int x)
{
    Timeline *timeline = &screen->timeline;
    if (timeline->pressed < 0 || timeline->box.width < 1)
        return;
    int from = timeline->pressed, to = CLAMP(x - timeline->box.x, 0, timeline->box.width - 1);
    timeline->pressed = -1;
    if (from == to)
        lens_centre_window(screen->lens, time_at(screen, to + 0.5));
    else
        lens_set_window(screen->lens, time_at(screen, MIN(from, to)),
                        time_at(screen, MAX(from, to) + 1));
}

static void press(Screen *screen, int x, int y)
{
    Timeline *timeline = &screen->timeline;
    timeline->pressed = box_contains(timeline->box, x, y) ? x - timeline->box.x : -1;
    for (guint i = 0; i < screen->buttons->len; i++) {
        Button button = g_array_index(screen->buttons, Button, i);
        if (box_contains(button.box, x, y)) {
            screen_act(screen, button.action);
            return;
        }
    }
    if (view_click(screen_view(screen), x, y))
        screen_act(screen, ACTION_ENTER);
}

void screen_handle_input(Screen *screen, const Input *input)
{
    screen->dirty = true;
    if (input->kind != INPUT_RELEASE)
        messages_dismiss(&screen->messages);
    switch (input->kind) {
    case INPUT_KEY:
        if (screen->prompt)
            answer_prompt(screen, input->key);
        else if (action_for_key(input->key) != ACTION_NONE)
            screen_act(screen, action_for_key(input->key));
        break;
    case INPUT_PRESS:
        g_clear_pointer(&screen->prompt, prompt_free);
        press(screen, input->x, input->y);
        break;
    case INPUT_RELEASE:
        release_on_timeline(screen, input->x);
        break;
    case INPUT_WHEEL_UP:
    case INPUT_WHEEL_DOWN:
        for (int i = 0; i < WHEEL_LINES; i++)
            screen_act(screen, input->kind == INPUT_WHEEL_UP ? ACTION_UP : ACTION_DOWN);
        break;
    }
}
