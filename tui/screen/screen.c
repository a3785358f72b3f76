#include "tui/screen/screen.h"

static const ViewType *const tab_types[TAB_COUNT] = {
    [ACTION_TOP_OF_STACK] = &top_of_stack_view,
    [ACTION_ON_STACK] = &on_stack_view,
    [ACTION_CALLS] = &calls_view,
    [ACTION_TREE] = &tree_view,
    [ACTION_FLAME] = &flame_view,
    [ACTION_THREADS] = &threads_view,
    [ACTION_PROBES] = &probes_view,
};

Screen *screen_new(const Options *options, Session *session, const Theme *theme)
{
    Screen *screen = g_new(Screen, 1);
    *screen = (Screen){
        .options = options,
        .theme = theme,
        .session = session,
        .came_from = ACTION_NONE,
        .overlays = g_ptr_array_new_with_free_func((GDestroyNotify)view_free),
        .timeline = {.weights = g_array_new(FALSE, TRUE, sizeof(uint64_t)), .pressed = -1},
        .buttons = g_array_new(FALSE, FALSE, sizeof(Button)),
        .dirty = true,
    };
    messages_init(&screen->messages);
    return screen;
}

static void close_profile(Screen *screen)
{
    g_ptr_array_set_size(screen->overlays, 0);
    for (size_t i = 0; i < TAB_COUNT; i++)
        g_clear_pointer(&screen->tabs[i], view_free);
    g_clear_pointer(&screen->lens, lens_free);
    g_clear_pointer(&screen->advice, g_free);
    screen->advice_version = screen->timeline.version = 0;
    screen->came_from = ACTION_NONE;
}

void screen_free(Screen *screen)
{
    close_profile(screen);
    g_clear_pointer(&screen->prompt, prompt_free);
    g_clear_pointer(&screen->pty, pty_free);
    g_ptr_array_unref(screen->overlays);
    g_array_unref(screen->timeline.weights);
    g_array_unref(screen->buttons);
    messages_clear(&screen->messages);
    g_free(screen->save_path);
    g_free(screen);
}

bool screen_show_profile(Screen *screen, Profile *profile, GError **error)
{
    Filter filter = screen->options->filter;
    if (screen->lens) {
        filter.wall = screen->lens->filter.wall;
        filter.by = screen->lens->filter.by;
    }
    Lens *lens = lens_new(profile, &filter, error);
    if (!lens)
        return false;
    close_profile(screen);
    screen->lens = lens;
    for (size_t i = 0; i < TAB_COUNT; i++)
        screen->tabs[i] = view_new(tab_types[i], screen);
    return true;
}

static View *top_overlay(const Screen *screen)
{
    return screen->overlays->len ? screen->overlays->pdata[screen->overlays->len - 1] : NULL;
}

View *screen_view(Screen *screen)
{
    View *view = top_overlay(screen) ? top_overlay(screen) : screen->tabs[screen->tab];
    view_update(view);
    return view;
}

void screen_show_tab(Screen *screen, Action tab)
{
    g_ptr_array_set_size(screen->overlays, 0);
    screen->tab = tab;
    screen->came_from = ACTION_NONE;
}

void screen_visit_tab(Screen *screen, Action tab)
{
    Action from = screen->tab == tab ? screen->came_from : screen->tab;
    screen_show_tab(screen, tab);
    screen->came_from = from;
}

View *screen_toggle_overlay(Screen *screen, const ViewType *type)
{
    if (top_overlay(screen) && top_overlay(screen)->type == type) {
        screen_go_back(screen);
        return NULL;
    }
    for (guint i = screen->overlays->len; i > 0; i--) {
        if (((View *)screen->overlays->pdata[i - 1])->type == type)
            g_ptr_array_remove_index(screen->overlays, i - 1);
    }
    g_ptr_array_add(screen->overlays, view_new(type, screen));
    return top_overlay(screen);
}

void screen_go_back(Screen *screen)
{
    // With no profile, nothing lies under the picker.
    if (screen->overlays->len > (screen->lens ? 0 : 1))
        g_ptr_array_remove_index(screen->overlays, screen->overlays->len - 1);
    else if (screen->came_from != ACTION_NONE)
        screen_show_tab(screen, screen->came_from);
}

void screen_ask(Screen *screen, Prompt *prompt, Answerer answerer)
{
    g_clear_pointer(&screen->prompt, prompt_free);
    screen->prompt = prompt;
    screen->answerer = answerer;
}

bool screen_check(Screen *screen, GError *error)
{
    if (!error)
        return true;
    messages_add(&screen->messages, MESSAGE_REFUSAL, "%s", error->message);
    g_error_free(error);
    return false;
}
