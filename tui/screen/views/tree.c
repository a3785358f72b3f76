// Tree: every call path, top-down or inverted.
#include "tui/screen/columns.h"

#include "tui/reports/rows.h"

// Marks the id of the row that stands for a branch's children under the cutoff.
#define REST_ROW (UINT64_C(1) << 32)
#define USUAL_CUTOFF 0.5

// The hot path ends where it has fallen to this fraction of its start.
enum { MOST_ROWS = 20000, HOT_PATH_FALL = 8 };

// A branch that the user has not touched is open if the one above it is OPEN_BELOW.
typedef enum { UNTOUCHED, CLOSED, OPEN, OPEN_BELOW } Openness;

typedef struct {
    View view;
    TreeShape shape;
    double cutoff;        // percent
    GHashTable *openness; // by BranchId
    GHashTable *uncut;    // branches that show their children under the cutoff too
    GStringChunk *labels;
    bool touched; // until then, the hottest path is open as far as it holds most of the time
    Grouping by;
    int margin; // levels of indentation that are scrolled out of sight
} Tree;

// A row whose children are still to be added.
typedef struct {
    Limb limb;
    uint32_t row;
    bool open_below;
} Pending;

static void draw_branch(Pen *pen, const Row *row, View *view)
{
    Tree *tree = (Tree *)view;
    // Deep down, the indentation scrolls sideways so that the selection keeps room for its name.
    int depth = (int)table_selected(view->table)->depth, most = pen_room(pen) * 2 / 5;
    if (depth - tree->margin > most || depth < tree->margin)
        tree->margin = MAX(depth - most * 2 / 3, 0);
    int indent = (int)row->depth - tree->margin;
    if (indent < 0 || indent > pen_room(pen) * 2 / 3) {
        pen_take(pen, indent < 0 ? 0 : pen_room(pen) * 2 / 3);
        pen_format(pen, STYLE_DIM, "%u", row->depth);
        indent = 0;
    }
    draw_fold(pen, row, indent);
    if (row->kind == FRAME_INLINED)
        pen_name(pen, STYLE_PLAIN, row->name);
    else
        draw_name(pen, row, view);
}

static void draw_kind(Pen *pen, const Row *row, G_GNUC_UNUSED View *view)
{
    if (row->has_counter)
        pen_text(pen, row->kind == FRAME_FUNCTION ? STYLE_DIM : kind_style(row->kind),
                 frame_kind_name(row->kind));
}

static const Column branch_column = {
    "", 44, .grow = 1, .left = true, .draw = draw_branch, .text = row_name};
static const Column kind_column = {"KIND", 8, .drop = 3, .left = true, .draw = draw_kind};
static const Column wide_module_column = {"MODULE", 16, .drop = 9, .left = true,
                                          .draw = draw_module};
static const Column *const columns[] = {&total_percent_column,
                                        &change_column,
                                        &change_percent_column,
                                        &self_percent_column,
                                        &total_column,
                                        &self_column,
                                        &samples_column,
                                        &branch_column,
                                        &kind_column,
                                        &wide_module_column,
                                        NULL};

static void init(View *view)
{
    Tree *tree = (Tree *)view;
    const Options *options = view->screen->options;
    tree->shape = (TreeShape){.inverted = options->inverted, .fold_recursion = true};
    tree->cutoff = options->cutoff < 0 ? USUAL_CUTOFF : options->cutoff;
    tree->openness = g_hash_table_new(NULL, NULL);
    tree->uncut = g_hash_table_new(NULL, NULL);
    tree->labels = g_string_chunk_new(256);
}

static void clear(View *view)
{
    Tree *tree = (Tree *)view;
    g_hash_table_unref(tree->openness);
    g_hash_table_unref(tree->uncut);
    g_string_chunk_free(tree->labels);
}

static Openness openness_of(const Tree *tree, uint64_t id)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(tree->openness, GUINT_TO_POINTER(id)));
}

static void set_openness(Tree *tree, uint64_t id, Openness openness)
{
    g_hash_table_insert(tree->openness, GUINT_TO_POINTER(id), GUINT_TO_POINTER(openness));
    tree->view.stale = true;
}

static uint64_t cutoff_weight(const Tree *tree)
{
    return (uint64_t)((double)lens_summary(tree->view.screen->lens)->total.weight * tree->cutoff /
                      100);
}

// Opens the heaviest child of each branch from `id` down, while it has `least` and outweighs its
// parent's own time. Returns the last.
static BranchId open_hot_path(Tree *tree, BranchId id, uint64_t self, uint64_t least)
{
    for (;;) {
        g_autoptr(GArray) children =
            query_branches(tree->view.screen->lens->query, tree->shape, id);
        const Branch *child = children->len ? &g_array_index(children, Branch, 0) : NULL;
        if (openness_of(tree, id) != OPEN_BELOW)
            set_openness(tree, id, OPEN);
        if (!child || child->total.weight < MAX(least, self))
            return id;
        id = child->id;
        self = tree->shape.inverted ? 0 : child->self.weight;
    }
}

static void add_rest(Tree *tree, const Pending *parent, const GArray *limbs, guint first)
{
    Row row = {.id = REST_ROW | parent->limb.now.id, .parent = parent->row, .last = true};
    for (guint i = first; i < limbs->len; i++) {
        const Limb *limb = &g_array_index(limbs, Limb, i);
        row.weight = row.total.weight += limb->now.total.weight;
        row.total.samples += limb->now.total.samples;
        row.before += limb->before;
    }
    // Next to rows that show, a remainder that is itself under the cutoff would be only clutter.
    if (first > 0 && row.weight < cutoff_weight(tree))
        return;
    g_autofree char *label = g_strdup_printf("… %s more", format_count(limbs->len - first).text);
    row.name = g_string_chunk_insert(tree->labels, label);
    table_add(tree->view.table, &row);
}

static void add_children(Tree *tree, const Pending *parent, GArray *pending)
{
    View *view = &tree->view;
    Lens *lens = view->screen->lens;
    bool uncut = g_hash_table_contains(tree->uncut, GUINT_TO_POINTER(parent->limb.now.id));
    uint64_t least = uncut ? 0 : cutoff_weight(tree);
    g_autoptr(GArray) limbs = lens_limbs(lens, tree->shape, &parent->limb);
    for (guint i = 0; i < limbs->len; i++) {
        const Limb *limb = &g_array_index(limbs, Limb, i);
        if (limb->now.total.weight < least || (view->table->rows->len >= MOST_ROWS && !uncut)) {
            if (!view->search)
                add_rest(tree, parent, limbs, i);
            return;
        }
        Openness openness = openness_of(tree, limb->now.id);
        bool open_below = openness == OPEN_BELOW || (parent->open_below && openness != CLOSED);
        bool open = limb->now.has_children && (open_below || openness == OPEN || view->search);
        Row row = counter_row(query_counter(lens->query, limb->now.counter));
        row.id = limb->now.id;
        row.parent = parent->row;
        row.kind = limb->now.kind;
        row.fold = open ? FOLD_OPEN : limb->now.has_children ? FOLD_CLOSED : FOLD_LEAF;
        row.self = limb->now.self;
        row.total = limb->now.total;
        row.weight = limb->now.total.weight;
        row.before = limb->before;
        Pending child = {*limb, table_add(view->table, &row), open_below};
        if (open)
            g_array_append_val(pending, child);
    }
}

static void start_over(Tree *tree)
{
    g_hash_table_remove_all(tree->uncut);
    tree->touched = tree->view.table->moved = false;
    tree->view.stale = true;
}

static void set_title(Tree *tree)
{
    g_autofree char *title =
        g_strdup_printf("%s%s · %g%% cutoff", tree->shape.inverted ? "INVERTED" : "TOP-DOWN",
                        tree->shape.fold_recursion ? "" : " · unfolded", tree->cutoff);
    table_set_title(tree->view.table, &branch_column, g_string_chunk_insert(tree->labels, title));
}

static void load(View *view)
{
    Tree *tree = (Tree *)view;
    Lens *lens = view->screen->lens;
    if (tree->by != lens->filter.by)
        start_over(tree);
    tree->by = lens->filter.by;
    if (!tree->touched) {
        g_hash_table_remove_all(tree->openness);
        if (!tree->shape.inverted)
            open_hot_path(tree, ROOT_BRANCH, 0, lens_summary(lens)->total.weight / 3);
    }
    view->stale = false;
    g_string_chunk_clear(tree->labels);
    set_title(tree);

    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(Pending));
    g_array_append_vals(pending, &(Pending){.limb = lens_root(lens)}, 1);
    for (guint i = 0; i < pending->len; i++) {
        Pending parent = g_array_index(pending, Pending, i);
        add_children(tree, &parent, pending);
    }
}

static void next_cutoff(Tree *tree)
{
    static const double cutoffs[] = {5, 2, 1, USUAL_CUTOFF, 0.1, 0.01, 0};
    size_t next = 0;
    while (next < G_N_ELEMENTS(cutoffs) && cutoffs[next] >= tree->cutoff)
        next++;
    tree->cutoff = cutoffs[next % G_N_ELEMENTS(cutoffs)];
    g_hash_table_remove_all(tree->uncut);
    tree->view.stale = true;
}

// What the user closed or opened below this row no longer counts.
static void expand_all(Tree *tree)
{
    Table *table = tree->view.table;
    const Row *top = table_selected(table), *row;
    for (int i = table->selected + 1; (row = table_row(table, i)) && row->depth > top->depth; i++) {
        if (row->has_counter)
            set_openness(tree, row->id, UNTOUCHED);
    }
    set_openness(tree, top->id, OPEN_BELOW);
}

// A search opens branches only while it lasts; those that lead to its find stay open afterwards.
static void keep_way_open(Tree *tree, const Row *row)
{
    while ((row = table_parent(tree->view.table, row))) {
        if (openness_of(tree, row->id) < OPEN)
            set_openness(tree, row->id, OPEN);
    }
}

static bool act_on_branch(Tree *tree, const Row *row, Action action)
{
    Table *table = tree->view.table;
    switch (action) {
    case ACTION_EXPAND:
    case ACTION_RIGHT:
        if (row->fold == FOLD_CLOSED)
            set_openness(tree, row->id, OPEN);
        else if (row->fold == FOLD_OPEN)
            table_act(table, ACTION_DOWN);
        return true;
    case ACTION_COLLAPSE:
    case ACTION_LEFT:
        if (row->fold == FOLD_OPEN && !tree->view.search)
            set_openness(tree, row->id, CLOSED);
        else if (row->parent)
            table_select_id(table, table_parent(table, row)->id);
        return true;
    case ACTION_EXPAND_ALL:
        if (row->has_counter)
            expand_all(tree);
        return true;
    case ACTION_HOT_PATH:
        if (row->has_counter)
            table_select_id(table,
                            open_hot_path(tree, (BranchId)row->id,
                                          tree->shape.inverted ? 0 : row->self.weight,
                                          MAX(cutoff_weight(tree), row->weight / HOT_PATH_FALL)));
        return true;
    default:
        return false;
    }
}

static bool act(View *view, Action action)
{
    Tree *tree = (Tree *)view;
    const Row *row = table_selected(view->table);
    if (action == ACTION_INVERT || action == ACTION_FOLD_RECURSION) {
        tree->shape.inverted ^= action == ACTION_INVERT;
        tree->shape.fold_recursion ^= action == ACTION_FOLD_RECURSION;
        start_over(tree);
        return true;
    }
    if (action == ACTION_CUTOFF) {
        next_cutoff(tree);
        return true;
    }
    if (!row)
        return false;
    tree->touched |= action >= ACTION_UP && action <= ACTION_HOT_PATH;
    if (action == ACTION_BACK && view->search)
        keep_way_open(tree, row);
    if (!row->has_counter &&
        (action == ACTION_ENTER || action == ACTION_RIGHT || action == ACTION_EXPAND)) {
        g_hash_table_add(tree->uncut, GUINT_TO_POINTER((BranchId)row->id));
        view->stale = true;
        return true;
    }
    return act_on_branch(tree, row, action);
}

// A second click opens or closes.
static bool click(View *view, int x, int y)
{
    ((Tree *)view)->touched = true;
    if (table_click(view->table, x, y))
        act(view, table_selected(view->table)->fold == FOLD_OPEN ? ACTION_COLLAPSE : ACTION_EXPAND);
    return false;
}

// A narrow screen has no room for all of these as columns.
static void describe(View *view, Pen *pen)
{
    const Row *row = table_selected(view->table);
    if (!row || !row->has_counter)
        return;
    const char *unit = lens_summary(view->screen->lens)->info.unit;
    if (!table_shows(view->table, &samples_column))
        pen_right(pen, STYLE_DIM, "  self %s · %s samples ",
                  format_weight(row->self.weight, unit).text,
                  format_count(row->total.samples).text);
    screen_describe_counter(view->screen, pen, row->counter);
}

static const Hint hints[] = {{ACTION_EXPAND, NULL},         {ACTION_COLLAPSE, NULL},
                             {ACTION_HOT_PATH, NULL},       {ACTION_INVERT, NULL},
                             {ACTION_CUTOFF, NULL},         {ACTION_EXPAND_ALL, NULL},
                             {ACTION_FOLD_RECURSION, NULL}, {ACTION_SEARCH, NULL},
                             {ACTION_ENTER, NULL},          {ACTION_NONE, NULL}};

const ViewType tree_view = {
    .size = sizeof(Tree),
    .columns = columns,
    .sort = &total_percent_column,
    .hints = hints,
    .init = init,
    .clear = clear,
    .load = load,
    .describe = describe,
    .act = act,
    .click = click,
};
