// Help: every key, from the action table.
#include "tui/screen/screen.h"

enum { KEYS_WIDTH = 15 };

typedef struct {
    View view;
    char *keys[ACTION_COUNT];
} Help;

static void draw_entry(Pen *pen, const Row *row, View *view)
{
    if (!row->parent) {
        pen_text(pen, STYLE_STRONG, row->name);
        return;
    }
    bool usable = !screen_refusal(view->screen, (Action)row->id);
    Pen keys = pen_take(pen, KEYS_WIDTH);
    pen_right(&keys, usable ? STYLE_KEY : STYLE_DIM, "%s", row->detail);
    pen_format(pen, usable ? STYLE_PLAIN : STYLE_DIM, "  %s", row->name);
}

static const Column entry_column = {"", 1, .grow = 1, .draw = draw_entry};
static const Column *const columns[] = {&entry_column, NULL};

static void init(View *view)
{
    view->table->untitled = true;
    for (Action action = 0; action < ACTION_COUNT; action++)
        ((Help *)view)->keys[action] = action_key_labels(action);
}

static void clear(View *view)
{
    for (Action action = 0; action < ACTION_COUNT; action++)
        g_free(((Help *)view)->keys[action]);
}

static void load(View *view)
{
    uint32_t heading = 0;
    // It starts with the keys that nobody would guess.
    for (int i = 0; i < ACTION_COUNT; i++) {
        Action action = (Action)((ACTION_FOCUS + i) % ACTION_COUNT);
        const ActionInfo *info = action_info(action);
        if (info->group)
            heading =
                table_add(view->table, &(Row){.id = ACTION_COUNT + action, .name = info->group});
        table_add(view->table, &(Row){.id = action,
                                      .parent = heading,
                                      .name = info->help,
                                      .detail = ((Help *)view)->keys[action]});
    }
}

static const Hint hints[] = {{ACTION_BACK, NULL},
                             {ACTION_PAGE_DOWN, "more"},
                             {ACTION_SEARCH, "search"},
                             {ACTION_NONE, NULL}};

const ViewType help_view = {
    .size = sizeof(Help),
    .columns = columns,
    .hints = hints,
    .own_content = true,
    .init = init,
    .clear = clear,
    .load = load,
};
