// Output: what a started command has written to its terminal.
#include "tui/screen/screen.h"

enum { POLL_MS = 100 };

typedef struct {
    View view;
    GPtrArray *lines;
    uint64_t byte_count;
    bool scrolled; // away from the end, which the view otherwise follows
} Output;

static void draw_line(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    pen_text(pen, STYLE_PLAIN, row->name);
}

static const Column line_column = {"", 1, .grow = 1, .draw = draw_line};
static const Column *const columns[] = {&line_column, NULL};

static void clear(View *view)
{
    g_clear_pointer(&((Output *)view)->lines, g_ptr_array_unref);
}

static bool has_more(View *view)
{
    return pty_byte_count(view->screen->pty) != ((Output *)view)->byte_count;
}

static void load(View *view)
{
    Output *output = (Output *)view;
    uint64_t first = 0;
    clear(view);
    output->byte_count = pty_byte_count(view->screen->pty);
    output->lines = pty_copy_lines(view->screen->pty, &first);
    for (guint i = 0; i < output->lines->len; i++)
        table_add(view->table, &(Row){.id = first + i, .name = output->lines->pdata[i]});
}

static void draw(View *view, Box box)
{
    view->table->untitled = true;
    view->table->unfocused = !((Output *)view)->scrolled;
    if (view->table->unfocused)
        table_act(view->table, ACTION_LAST);
    view_draw_table(view, box);
}

// The part of a long line that its row has no room for.
static void describe(View *view, Pen *pen)
{
    const Row *row = table_selected(view->table);
    g_autoptr(GPtrArray) lines = row ? wrap_text(row->name, pen_room(pen) - 2) : NULL;
    for (guint i = 1; lines && i < lines->len; i++)
        pen_format(pen, STYLE_DIM, "%s%s ", i == 1 ? "… " : "", (char *)lines->pdata[i]);
}

static void send_line(Screen *screen, const char *line)
{
    if (!pty_send_line(screen->pty, line))
        messages_add(&screen->messages, MESSAGE_REFUSAL, "the command is not taking input");
}

static bool act(View *view, Action action)
{
    if (action == ACTION_ENTER) {
        screen_ask(view->screen, prompt_new("Type to the command:", "", ""),
                   (Answerer){.accepted = send_line});
        return true;
    }
    if (!table_act(view->table, action))
        return false;
    ((Output *)view)->scrolled = view->table->selected < table_count(view->table) - 1;
    return true;
}

static const Hint hints[] = {{ACTION_BACK, NULL},   {ACTION_ENTER, "type a line"},
                             {ACTION_SEARCH, NULL}, {ACTION_LAST, "follow"},
                             {ACTION_RERUN, NULL},  {ACTION_NONE, NULL}};

const ViewType output_view = {
    .title = "The command's output",
    .size = sizeof(Output),
    .columns = columns,
    .hints = hints,
    .empty = "It has written nothing.",
    .own_content = true,
    .clear = clear,
    .load = load,
    .poll = has_more,
    .poll_ms = POLL_MS,
    .draw = draw,
    .describe = describe,
    .act = act,
};
