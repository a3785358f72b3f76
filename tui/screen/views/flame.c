// Flame: the tree as boxes as wide as their time, the root on top.
#include "tui/screen/columns.h"

#include <math.h>
#include <string.h>

enum { LEVELS_AHEAD = 400 };

// The tiles are listed level by level, from left to right.
typedef struct {
    Limb limb;
    const char *name;
    guint parent;
    int depth;
    double start; // in columns, before rounding
    int x, width;
} Tile;

typedef struct {
    View view;
    TreeShape shape;
    GArray *tiles;
    GArray *zoom;    // the BranchIds from under the root to the one that fills the width
    GArray *unzooms; // the lengths that `zoom` had before
    BranchId selected_id;
    guint selected;
    int top; // the first level in sight
    Box box;
} Flame;

static Tile *tile_at(const Flame *flame, guint index)
{
    return &g_array_index(flame->tiles, Tile, index);
}

static void init(View *view)
{
    Flame *flame = (Flame *)view;
    flame->shape.inverted = view->screen->options->inverted;
    flame->tiles = g_array_new(FALSE, FALSE, sizeof(Tile));
    flame->zoom = g_array_new(FALSE, FALSE, sizeof(BranchId));
    flame->unzooms = g_array_new(FALSE, FALSE, sizeof(guint));
}

static void clear(View *view)
{
    Flame *flame = (Flame *)view;
    g_array_unref(flame->tiles);
    g_array_unref(flame->zoom);
    g_array_unref(flame->unzooms);
}

static int compare_names(gconstpointer first, gconstpointer second)
{
    const Tile *a = first, *b = second;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->limb.now.id > b->limb.now.id) - (a->limb.now.id < b->limb.now.id);
}

static Tile child_tile(const Flame *flame, guint parent, const Limb *limb)
{
    Tile tile = *tile_at(flame, parent);
    tile.limb = *limb;
    tile.name = query_counter(flame->view.screen->lens->query, limb->now.counter)->name;
    tile.parent = parent;
    tile.depth++;
    return tile;
}

// False if the branch that was zoomed to no longer has any time.
static bool add_zoomed_child(Flame *flame, guint parent, const GArray *limbs)
{
    BranchId id = g_array_index(flame->zoom, BranchId, tile_at(flame, parent)->depth);
    for (guint i = 0; i < limbs->len; i++) {
        if (g_array_index(limbs, Limb, i).now.id == id) {
            Tile tile = child_tile(flame, parent, &g_array_index(limbs, Limb, i));
            g_array_append_val(flame->tiles, tile);
            return true;
        }
    }
    return false;
}

// By name, so that boxes keep their places as the weights change.
static void add_children(Flame *flame, guint parent, const GArray *limbs, double scale)
{
    g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(Tile));
    for (guint i = 0; i < limbs->len; i++) {
        const Limb *limb = &g_array_index(limbs, Limb, i);
        if ((double)limb->now.total.weight * scale < 0.5)
            break;
        Tile tile = child_tile(flame, parent, limb);
        g_array_append_val(children, tile);
    }
    g_array_sort(children, compare_names);
    double start = tile_at(flame, parent)->start;
    int limit = tile_at(flame, parent)->x + tile_at(flame, parent)->width;
    for (guint i = 0; i < children->len; i++) {
        Tile *tile = &g_array_index(children, Tile, i);
        tile->start = start;
        start += (double)tile->limb.now.total.weight * scale;
        tile->x = (int)lround(tile->start);
        tile->width = MIN((int)lround(start), limit) - tile->x;
        if (tile->width > 0)
            g_array_append_vals(flame->tiles, tile, 1);
    }
}

static void select_tile(Flame *flame, guint index)
{
    flame->selected = index;
    flame->selected_id = tile_at(flame, index)->limb.now.id;
}

static void load(View *view)
{
    Flame *flame = (Flame *)view;
    Lens *lens = view->screen->lens;
    Tile root = {.limb = lens_root(lens), .name = "all", .width = flame->box.width};
    int deepest = MAX(flame->top, (int)flame->zoom->len) + LEVELS_AHEAD;
    g_array_set_size(flame->tiles, 0);
    g_array_append_val(flame->tiles, root);
    for (guint i = 0; i < flame->tiles->len && tile_at(flame, i)->depth < deepest; i++) {
        if (!tile_at(flame, i)->limb.now.has_children)
            continue;
        g_autoptr(GArray) limbs = lens_limbs(lens, flame->shape, &tile_at(flame, i)->limb);
        // Down to the zoomed tile there is one on each level.
        if (i < flame->zoom->len && add_zoomed_child(flame, i, limbs))
            continue;
        g_array_set_size(flame->zoom, MIN(flame->zoom->len, i));
        uint64_t whole = tile_at(flame, flame->zoom->len)->limb.now.total.weight;
        add_children(flame, i, limbs, flame->box.width / (double)MAX(whole, 1));
    }
    g_array_set_size(flame->zoom, MIN(flame->zoom->len, flame->tiles->len - 1));
    flame->selected = flame->zoom->len;
    for (guint i = 0; i < flame->tiles->len; i++) {
        if (tile_at(flame, i)->limb.now.id == flame->selected_id)
            flame->selected = i;
    }
}

static bool is_match(const Flame *flame, guint index)
{
    return flame->view.search && index > 0 &&
           text_matches(tile_at(flame, index)->name, flame->view.search);
}

static Style tile_style(const Flame *flame, guint index)
{
    const Tile *tile = tile_at(flame, index);
    const Lens *lens = flame->view.screen->lens;
    guint hash = g_str_hash(tile->name) * 2654435761U >> 16;
    if (is_match(flame, index))
        return STYLE_BOX_MATCH;
    int level = lens->baseline
                    ? change_level(lens, (double)tile->limb.now.total.weight, tile->limb.before)
                    : 0;
    if (level)
        return (Style)(level > 0 ? STYLE_BOX_MORE + level - 1 : STYLE_BOX_LESS - level - 1);
    FrameKind kind = tile->limb.now.kind;
    if (lens->baseline || flame->view.search || index < flame->zoom->len || kind == FRAME_UNKNOWN ||
        kind == FRAME_FOLDED)
        return STYLE_BOX_GREY + hash % PLAIN_SHADES;
    if (kind == FRAME_KERNEL || kind == FRAME_JIT)
        return (kind == FRAME_KERNEL ? STYLE_BOX_KERNEL : STYLE_BOX_JIT) + hash % PLAIN_SHADES;
    return STYLE_BOX_WARM + hash % WARM_SHADES;
}

static void draw_tile(const Flame *flame, guint index)
{
    const Screen *screen = flame->view.screen;
    const Tile *tile = tile_at(flame, index);
    Pen line = pen_at(screen->theme, flame->box, tile->depth - flame->top);
    pen_take(&line, tile->x);
    Pen pen = pen_take(&line, tile->width);
    pen.selected = index == flame->selected;
    Style style = tile_style(flame, index);
    pen_fill(&pen, style);
    pen_text(&pen, style, screen->theme->ascii || !screen->theme->coloured ? "│" : "▏");
    double now = (double)tile->limb.now.total.weight;
    if (pen_room(&pen) >= text_width(tile->name) + text_width(" 100.0% ") && screen->lens->baseline)
        pen_right(&pen, style, "%s ", format_change(now, tile->limb.before).text);
    else if (pen_room(&pen) >= text_width(tile->name) + text_width("    100.0% "))
        pen_right(
            &pen, style, "%.1f%% ",
            percent_of(tile->limb.now.total.weight, lens_summary(screen->lens)->total.weight));
    if (pen_room(&pen) > 2)
        pen_name(&pen, style, tile->name);
}

static void draw(View *view, Box box)
{
    Flame *flame = (Flame *)view;
    view->stale = box.width != flame->box.width;
    flame->box = box;
    view_update(view);
    if (!lens_summary(view->screen->lens)->total.weight) {
        view_draw_empty(view, box);
        return;
    }
    // What the selection calls stays in sight below it.
    int depth = tile_at(flame, flame->selected)->depth;
    int levels = tile_at(flame, flame->tiles->len - 1)->depth + 1;
    flame->top = CLAMP(flame->top, depth - box.height / 2, depth - (box.height > 2));
    flame->top = MAX(MIN(flame->top, levels - box.height), 0);
    for (guint i = 0; i < flame->tiles->len; i++) {
        int line = tile_at(flame, i)->depth - flame->top;
        if (line >= 0 && line < box.height)
            draw_tile(flame, i);
    }
}

static CounterId selected(View *view)
{
    Flame *flame = (Flame *)view;
    return tile_at(flame, flame->selected)->limb.now.counter;
}

// The time in the boxes that match, leaving out those inside another.
static uint64_t matched_weight(const Flame *flame)
{
    uint64_t weight = 0;
    g_autofree bool *covered = g_new0(bool, flame->tiles->len);
    for (guint i = 1; i < flame->tiles->len; i++) {
        bool inside = covered[tile_at(flame, i)->parent];
        covered[i] = inside || is_match(flame, i);
        if (covered[i] && !inside)
            weight += tile_at(flame, MAX(i, flame->zoom->len))->limb.now.total.weight;
    }
    return weight;
}

static void describe(View *view, Pen *pen)
{
    Flame *flame = (Flame *)view;
    const Lens *lens = view->screen->lens;
    const Summary *summary = lens_summary(lens);
    const Limb *limb = &tile_at(flame, flame->selected)->limb;
    uint64_t weight = limb->now.total.weight;
    if (!weight)
        return;
    if (view->search)
        pen_right(pen, STYLE_BOX_MATCH, " %.1f%% highlighted ",
                  percent_of(matched_weight(flame), summary->total.weight));
    pen_format(pen, STYLE_ACCENT, "%.1f%% %s  ", percent_of(weight, summary->total.weight),
               format_weight(weight, summary->info.unit).text);
    if (lens->baseline)
        pen_format(pen, STYLE_WARNING, "%s  ", format_change((double)weight, limb->before).text);
    if (selected(view) != NO_ID)
        screen_describe_counter(view->screen, pen, selected(view));
    else
        pen_text(pen, STYLE_STRONG,
                 flame->shape.inverted ? "all, inverted: callers are below" : "all");
}

// To the heaviest child. False if there is none.
static bool go_down(Flame *flame)
{
    guint heaviest = 0;
    for (guint i = flame->selected + 1;
         i < flame->tiles->len && tile_at(flame, i)->parent <= flame->selected; i++) {
        if (tile_at(flame, i)->parent == flame->selected &&
            (!heaviest || tile_at(flame, i)->limb.now.total.weight >
                              tile_at(flame, heaviest)->limb.now.total.weight))
            heaviest = i;
    }
    if (heaviest)
        select_tile(flame, heaviest);
    return heaviest != 0;
}

static void move_vertically(Flame *flame, int levels)
{
    for (; levels < 0 && flame->selected; levels++)
        select_tile(flame, tile_at(flame, flame->selected)->parent);
    while (levels-- > 0 && go_down(flame))
        continue;
    // Levels this far down have not been laid out yet.
    int depth = tile_at(flame, flame->selected)->depth;
    if (depth > LEVELS_AHEAD / 2) {
        flame->top = MAX(flame->top, depth - flame->box.height / 2);
        flame->view.stale = true;
    }
}

static void move_sideways(Flame *flame, int step)
{
    guint next = flame->selected + (guint)step;
    if (next < flame->tiles->len &&
        tile_at(flame, next)->depth == tile_at(flame, flame->selected)->depth)
        select_tile(flame, next);
}

static void go_to_next_match(Flame *flame)
{
    for (guint step = 1; step <= flame->tiles->len; step++) {
        guint index = (flame->selected + step) % flame->tiles->len;
        if (is_match(flame, index)) {
            select_tile(flame, index);
            return;
        }
    }
}

static void zoom_in(Flame *flame)
{
    guint depth = (guint)tile_at(flame, flame->selected)->depth;
    if (depth > flame->zoom->len)
        g_array_append_val(flame->unzooms, flame->zoom->len);
    g_array_set_size(flame->zoom, depth);
    for (const Tile *tile = tile_at(flame, flame->selected); tile->depth > 0;
         tile = tile_at(flame, tile->parent))
        g_array_index(flame->zoom, BranchId, tile->depth - 1) = tile->limb.now.id;
    flame->top = (int)depth - 1;
    flame->view.stale = true;
}

static bool zoom_out(Flame *flame)
{
    guint depth = flame->zoom->len;
    if (!depth)
        return false;
    while (depth >= flame->zoom->len) {
        guint count = flame->unzooms->len;
        depth = count ? g_array_index(flame->unzooms, guint, count - 1) : 0;
        g_array_set_size(flame->unzooms, count - (count > 0));
    }
    g_array_set_size(flame->zoom, depth);
    flame->top = (int)depth - 1;
    flame->view.stale = true;
    return true;
}

static int levels_moved(const Flame *flame, Action action)
{
    int page = MAX(flame->box.height / 2, 1);
    switch (action) {
    case ACTION_UP:
        return -1;
    case ACTION_DOWN:
        return 1;
    case ACTION_PAGE_UP:
        return -page;
    case ACTION_PAGE_DOWN:
        return page;
    case ACTION_FIRST:
        return -G_MAXINT;
    case ACTION_LAST:
    case ACTION_HOT_PATH:
        return G_MAXINT;
    default:
        return 0;
    }
}

static bool act(View *view, Action action)
{
    Flame *flame = (Flame *)view;
    switch (action) {
    case ACTION_LEFT:
    case ACTION_RIGHT:
        move_sideways(flame, action == ACTION_LEFT ? -1 : 1);
        return true;
    case ACTION_ENTER:
    case ACTION_EXPAND:
        zoom_in(flame);
        return true;
    case ACTION_BACK:
    case ACTION_COLLAPSE:
        return !view->search && zoom_out(flame);
    case ACTION_NEXT_MATCH:
        go_to_next_match(flame);
        return true;
    case ACTION_INVERT:
    case ACTION_FOLD_RECURSION:
        flame->shape.inverted ^= action == ACTION_INVERT;
        flame->shape.fold_recursion ^= action == ACTION_FOLD_RECURSION;
        g_array_set_size(flame->zoom, 0);
        select_tile(flame, 0);
        view->stale = true;
        return true;
    default:
        if (levels_moved(flame, action))
            move_vertically(flame, levels_moved(flame, action));
        return levels_moved(flame, action) != 0;
    }
}

static bool click(View *view, int x, int y)
{
    Flame *flame = (Flame *)view;
    for (guint i = 0; i < flame->tiles->len && box_contains(flame->box, x, y); i++) {
        const Tile *tile = tile_at(flame, i);
        Box place = {flame->box.x + tile->x, flame->box.y + tile->depth - flame->top, tile->width,
                     1};
        if (box_contains(place, x, y)) {
            bool again = i == flame->selected;
            select_tile(flame, i);
            return again;
        }
    }
    return false;
}

static const Hint hints[] = {
    {ACTION_ENTER, "zoom"},        {ACTION_BACK, "zoom out"}, {ACTION_SEARCH, "highlight"},
    {ACTION_HOT_PATH, NULL},       {ACTION_INVERT, NULL},     {ACTION_NEXT_MATCH, NULL},
    {ACTION_FOLD_RECURSION, NULL}, {ACTION_SOURCE, NULL},     {ACTION_NONE, NULL}};

const ViewType flame_view = {
    .size = sizeof(Flame),
    .hints = hints,
    .init = init,
    .clear = clear,
    .load = load,
    .draw = draw,
    .describe = describe,
    .act = act,
    .click = click,
    .selected = selected,
};
