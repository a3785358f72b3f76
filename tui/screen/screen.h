// The state of the whole screen, and the ways between its views. All of tui/screen/ runs on the
// main thread.
#pragma once

#include "tui/screen/state/lens.h"
#include "tui/screen/state/messages.h"
#include "tui/screen/state/meter.h"
#include "tui/screen/state/pty.h"
#include "tui/screen/view.h"
#include "tui/screen/widgets/console.h"
#include "tui/screen/widgets/prompt.h"
#include "tui/session.h"

// The tabs are the first actions, in order.
enum { TAB_COUNT = ACTION_NEXT_TAB };

// `typing` is told of each edit, with NULL if the question is cancelled. It may be NULL.
typedef struct {
    void (*accepted)(Screen *screen, const char *answer);
    void (*typing)(Screen *screen, const char *answer);
} Answerer;

// Something on the screen that a click acts on.
typedef struct {
    Box box;
    Action action;
} Button;

// The header's graph, as last drawn.
typedef struct {
    Box box;
    GArray *weights;  // of uint64_t
    uint64_t version; // the lens's
    int pressed;      // the column where a drag began, or -1
} Timeline;

struct Screen {
    const Options *options;
    const Theme *theme;
    Messages messages;

    Session *session;     // NULL for a saved profile
    Pty *pty;             // a started command's, or NULL
    SamplerStatus status; // as of the last refresh
    Meter target_cpu, own_cpu;
    gint64 started_us; // when samples last began to come
    bool frozen;

    Lens *lens; // NULL until there is a profile, and so are the tabs
    View *tabs[TAB_COUNT];
    Action tab, came_from; // Esc leads to `came_from`, unless that is ACTION_NONE
    GPtrArray *overlays;   // of View; the last covers the tabs
    Prompt *prompt;
    Answerer answerer;
    char *save_path; // waits for leave to replace a file

    Timeline timeline;
    GArray *buttons;
    char *advice;            // on unnamed code, or NULL
    uint64_t advice_version; // the lens's

    bool dirty; // needs drawing
    bool wants_refit, wants_suspend, wants_quit;
};

// screen.c

// `session` is NULL for a saved profile. Neither it nor `theme` is taken over.
Screen *screen_new(const Options *options, Session *session, const Theme *theme);
void screen_free(Screen *screen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Screen, screen_free)

// Shows this profile, with fresh views, in place of any other.
bool screen_show_profile(Screen *screen, Profile *profile, GError **error);
// The view in front, up to date.
View *screen_view(Screen *screen);
void screen_show_tab(Screen *screen, Action tab);
// Goes to a tab from which Esc leads back.
void screen_visit_tab(Screen *screen, Action tab);
// Covers the tabs with a new view. If one of its type is in front, closes that and returns NULL.
View *screen_toggle_overlay(Screen *screen, const ViewType *type);
void screen_go_back(Screen *screen);
// Takes over `prompt`.
void screen_ask(Screen *screen, Prompt *prompt, Answerer answerer);
// Shows the error, if there is one, and frees it. True if there was none.
bool screen_check(Screen *screen, GError *error);

// dispatch.c

void screen_handle_input(Screen *screen, const Input *input);
void screen_act(Screen *screen, Action action);
// NULL if the action makes sense now, else why it does not.
const char *screen_refusal(const Screen *screen, Action action);

// Each of these returns false for an action that is not its own.
bool screen_act_on_filters(Screen *screen, Action action);
bool screen_act_on_target(Screen *screen, Action action);

// target.c

bool screen_attach(Screen *screen, pid_t pid, GError **error);
// Starts the options' command.
bool screen_launch(Screen *screen, GError **error);
// Takes in the session's events, and unless the display is frozen, its samples.
void screen_refresh(Screen *screen);
// A copy of all that was sampled, with the names that can be had quickly; NULL with no target.
Profile *screen_last_profile(Screen *screen);

// saving.c

void screen_ask_to_save(Screen *screen);
// NULL for the default name.
void screen_save(Screen *screen, const char *path);

// header.c and footer.c. Each cuts its lines off the box.

void screen_draw_header(Screen *screen, Box *box);
// Returns the line about the selection, which is drawn after the view.
Box screen_draw_footer(Screen *screen, Box *box);
void screen_draw_selection(Screen *screen, Box line);
// Draws an action's key and a label, which a click then acts on.
void screen_draw_hint(Screen *screen, Pen *pen, Action action, const char *label);
// Makes what `pen` wrote since column `start` act on a click.
void screen_add_button(Screen *screen, const Pen *pen, int start, Action action);
// A counter's full name, module and location.
void screen_describe_counter(Screen *screen, Pen *pen, CounterId id);
