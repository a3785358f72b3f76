#include "tui/screen/view.h"

#include "tui/screen/screen.h"

View *view_new(const ViewType *type, Screen *screen)
{
    View *view = g_malloc0(type->size);
    *view = (View){.type = type, .screen = screen, .stale = true};
    if (type->columns)
        view->table = table_new(view, type->columns, type->sort);
    if (type->init)
        type->init(view);
    return view;
}

void view_free(View *view)
{
    if (view->type->clear)
        view->type->clear(view);
    g_clear_pointer(&view->table, table_free);
    g_free(view->search);
    g_free(view);
}

void view_update(View *view)
{
    uint64_t version = view->type->own_content ? 0 : view->screen->lens->version;
    if (!view->stale && view->loaded == version)
        return;
    view->stale = false;
    view->loaded = version;
    if (view->table)
        table_clear(view->table);
    view->type->load(view);
    if (view->table)
        table_arrange(view->table, view->search);
}

static const char *why_empty(const View *view)
{
    const Screen *screen = view->screen;
    bool has_samples = view->type->own_content || lens_summary(screen->lens)->total.weight;
    if (view->search && has_samples)
        return "Nothing matches the search. Esc clears it.";
    if (view->type->empty && has_samples)
        return view->type->empty;
    const Lens *lens = screen->lens;
    const Summary *summary = lens_summary(lens);
    if (summary->idle_threads)
        return "Every thread only waited. Press i to show idle threads.";
    if (summary->unfiltered.weight && (lens_is_filtered(lens) || lens->filter.to_ns))
        return "No samples pass the filters. Press X to clear them.";
    if (!screen->session)
        return "This profile has no samples.";
    if (screen->status.state == RUN_ATTACHED)
        return "Not profiling. Press s to start.";
    if (screen->status.state != RUN_PROFILING)
        return screen->pty ? "No samples. Press o for the command's output." : "No samples.";
    if (lens->filter.wall || lens->filter.from_ns || summary->info.wall_ns < NS_PER_SECOND)
        return "Waiting for samples…";
    return "The process uses no CPU time. Press c to see where it waits.";
}

void view_draw_empty(View *view, Box box)
{
    const char *why = why_empty(view);
    Pen pen = pen_at(view->screen->theme, box, box.height / 3 + (box.height > 1));
    pen_take(&pen, (box.width - text_width(why)) / 2);
    pen_text(&pen, STYLE_DIM, why);
}

void view_draw_table(View *view, Box box)
{
    table_draw(view->table, view->screen->theme, box);
    if (table_count(view->table) == 0)
        view_draw_empty(view, box);
}

void view_draw(View *view, Box box)
{
    (view->type->draw ? view->type->draw : view_draw_table)(view, box);
}

bool view_act(View *view, Action action)
{
    return (view->type->act && view->type->act(view, action)) ||
           (view->table && table_act(view->table, action));
}

bool view_click(View *view, int x, int y)
{
    return view->type->click ? view->type->click(view, x, y) : table_click(view->table, x, y);
}

CounterId view_selected(View *view)
{
    if (view->type->selected)
        return view->type->selected(view);
    const Row *row = view->table ? table_selected(view->table) : NULL;
    return row && row->has_counter ? row->counter : NO_ID;
}

void view_set_search(View *view, const char *search)
{
    g_free(view->search);
    view->search = search && *search ? g_strdup(search) : NULL;
    view->stale = true;
}
