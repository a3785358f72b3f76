// The log of notices and notifications, newest first.
#include "tui/screen/screen.h"

enum { POLL_MS = 250, TIME_WIDTH = 8, MARGINS = 4 };

typedef struct {
    View view;
    GStringChunk *text;
    uint64_t version;
    int width;
} Log;

static void draw_time(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    pen_text(pen, STYLE_DIM, row->detail ? row->detail : "");
}

static void draw_text(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    pen_text(pen, row->weight ? STYLE_WARNING : STYLE_PLAIN, row->name);
}

static const Column time_column = {"TIME", TIME_WIDTH, .draw = draw_time};
static const Column text_column = {"MESSAGE", 1, .grow = 1, .left = true, .draw = draw_text};
static const Column *const columns[] = {&time_column, &text_column, NULL};

static void init(View *view)
{
    ((Log *)view)->text = g_string_chunk_new(1024);
}

static void clear(View *view)
{
    g_string_chunk_free(((Log *)view)->text);
}

static bool has_more(View *view)
{
    return ((Log *)view)->version != view->screen->messages.version;
}

static void add_message(Log *log, const Message *message)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(message->time_us / G_USEC_PER_SEC);
    g_autofree char *clock = g_date_time_format(time, "%T");
    g_autoptr(GPtrArray) lines =
        wrap_text(message->text, MAX(log->width - TIME_WIDTH - MARGINS, 20));
    for (guint i = 0; i < lines->len; i++)
        table_add(log->view.table,
                  &(Row){.id = (uint64_t)message->time_us + i,
                         .name = g_string_chunk_insert(log->text, lines->pdata[i]),
                         .detail = i ? NULL : g_string_chunk_insert(log->text, clock),
                         .weight = message_is_trouble(message)});
}

static void load(View *view)
{
    Log *log = (Log *)view;
    Messages *messages = &view->screen->messages;
    log->version = messages->version;
    messages->unread = 0;
    g_string_chunk_clear(log->text);
    for (guint i = messages->log->len; i > 0; i--) {
        Message *message = messages->log->pdata[i - 1];
        message->drawn = true;
        add_message(log, message);
    }
}

static void draw(View *view, Box box)
{
    Log *log = (Log *)view;
    view->stale = log->width != box.width;
    log->width = box.width;
    view_update(view);
    view_draw_table(view, box);
}

static const Hint hints[] = {{ACTION_BACK, NULL}, {ACTION_SEARCH, NULL}, {ACTION_NONE, NULL}};

const ViewType messages_view = {
    .title = "Notices and notifications",
    .size = sizeof(Log),
    .columns = columns,
    .hints = hints,
    .empty = "There are none.",
    .own_content = true,
    .init = init,
    .clear = clear,
    .load = load,
    .poll = has_more,
    .poll_ms = POLL_MS,
    .draw = draw,
};
