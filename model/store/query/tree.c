// Call trees. Only the branches that are asked for are worked out, each segment on its own.
#include "model/store/query/state.h"

typedef struct {
    BranchId parent;
    CounterId counter;
    unsigned shape;
} Path;

// One frame of one node of a layout.
typedef struct {
    uint32_t node, index;
    uint32_t leaf; // in an inverted tree, the node whose own tally this carries
} Cursor;

// A segment's part of a branch.
typedef struct {
    Branch branch; // its kind is FRAME_INLINED or FRAME_FUNCTION
    Span cursors;  // until it is unfolded
    Span children; // from then on
    bool unfolded;
} Twig;

struct Unfolding {
    const Layout *layout;
    bool of_links; // the layout's labels are Links, not locations
    bool inverted;
    unsigned shape;
    GArray *twigs, *cursors;
    IdIndex index; // twigs by BranchId
};

// A cursor one frame further on, and what it counts in.
typedef struct {
    Cursor cursor;
    uint32_t twig;
} Advance;

static unsigned shape_number(TreeShape shape)
{
    return (shape.inverted ? 1u : 0u) + (shape.fold_recursion ? 2u : 0u);
}

static BranchId branch_id(Query *query, Path path)
{
    uint32_t hash = hash_pair(path.parent, (uint64_t)path.counter << 2 | path.shape);
    BranchId id;
    for (IdSearch search = id_search(&query->path_index, hash); id_search_next(&search, &id);) {
        const Path *known = &g_array_index(query->paths, Path, id);
        if (known->parent == path.parent && known->counter == path.counter &&
            known->shape == path.shape)
            return id;
    }
    id = query->paths->len;
    g_array_append_val(query->paths, path);
    id_index_add(&query->path_index, hash, id);
    return id;
}

static Twig *twig_at(const Unfolding *tree, uint32_t index)
{
    return &g_array_index(tree->twigs, Twig, index);
}

static uint32_t add_twig(Unfolding *tree, BranchId id, CounterId counter)
{
    Twig twig = {.branch = {.id = id, .counter = counter, .kind = FRAME_INLINED}};
    id_index_add(&tree->index, hash_pair(id, 0), tree->twigs->len);
    g_array_append_val(tree->twigs, twig);
    return tree->twigs->len - 1;
}

static uint32_t find_twig(const Unfolding *tree, BranchId id)
{
    uint32_t index;
    for (IdSearch search = id_search(&tree->index, hash_pair(id, 0));
         id_search_next(&search, &index);)
        if (twig_at(tree, index)->branch.id == id)
            return index;
    return NO_ID;
}

static Unfolding *unfolding_new(Query *query, Segment *segment, TreeShape shape)
{
    Unfolding *tree = g_new0(Unfolding, 1);
    tree->of_links = shape.fold_recursion || query_joins_repeats(query);
    tree->layout =
        tree->of_links ? query_folded(query, segment, shape.fold_recursion) : &segment->layout;
    tree->inverted = shape.inverted;
    tree->shape = shape_number(shape);
    tree->twigs = g_array_new(false, false, sizeof(Twig));
    tree->cursors = g_array_new(false, false, sizeof(Cursor));
    add_twig(tree, ROOT_BRANCH, NO_ID);
    return tree;
}

void unfolding_free(Unfolding *unfolding)
{
    id_index_clear(&unfolding->index);
    g_array_unref(unfolding->cursors);
    g_array_unref(unfolding->twigs);
    g_free(unfolding);
}

static Chain chain_at(const Query *query, const Unfolding *tree, uint32_t node)
{
    const uint32_t *label = &tree->layout->nodes[node].label;
    return tree->of_links ? (Chain){label, 1} : query_chain(query, *label);
}

// The children of one twig while they are gathered.
typedef struct {
    Query *query;
    Unfolding *tree;
    BranchId parent;
    uint32_t *twigs; // by counter; the root twig, 0, is nobody's child
    GArray *advances;
} Gathering;

static void gather(Gathering *gathering, Cursor cursor)
{
    Unfolding *tree = gathering->tree;
    const Layout *layout = tree->layout;
    Chain chain = chain_at(gathering->query, tree, cursor.node);
    cursor.index = MIN(cursor.index, chain.count - 1);
    Link link = chain.links[cursor.index];
    uint32_t *index = &gathering->twigs[link_counter(link)];
    if (*index == 0) {
        Path path = {gathering->parent, link_counter(link), tree->shape};
        *index = add_twig(tree, branch_id(gathering->query, path), path.counter);
    }
    Twig *twig = twig_at(tree, *index);
    Branch *branch = &twig->branch;
    bool innermost = cursor.index + 1 == chain.count, goes_on;
    if (tree->inverted) {
        tally_add(&branch->total, layout_self(layout, cursor.leaf));
        branch->self = gathering->parent == ROOT_BRANCH ? branch->total : (Tally){0};
        goes_on = cursor.index > 0 || layout->nodes[cursor.node].parent != 0;
    } else {
        tally_add(&branch->total, layout_total(layout, cursor.node));
        tally_add(&branch->self, innermost ? layout_self(layout, cursor.node) : (Tally){0});
        goes_on = !innermost || layout->nodes[cursor.node].end > cursor.node + 1;
    }
    if (!(link & LINK_INLINED))
        branch->kind = FRAME_FUNCTION;
    if (!goes_on)
        return;
    branch->has_children = true;
    twig->cursors.count++;
    Advance advance = {cursor, *index};
    g_array_append_val(gathering->advances, advance);
}

static void gather_callees(Gathering *gathering, uint32_t node)
{
    const LayoutNode *nodes = gathering->tree->layout->nodes;
    for (uint32_t child = node + 1; child < nodes[node].end; child = nodes[child].end)
        gather(gathering, (Cursor){.node = child});
}

// An index of NO_ID means the innermost frame of the node.
static void gather_next(Gathering *gathering, Cursor from)
{
    const Unfolding *tree = gathering->tree;
    if (tree->inverted && from.index > 0)
        gather(gathering, (Cursor){from.node, from.index - 1, from.leaf});
    else if (tree->inverted)
        gather(gathering, (Cursor){tree->layout->nodes[from.node].parent, NO_ID, from.leaf});
    else if (from.index + 1 < chain_at(gathering->query, tree, from.node).count)
        gather(gathering, (Cursor){.node = from.node, .index = from.index + 1});
    else
        gather_callees(gathering, from.node);
}

static void gather_roots(Gathering *gathering)
{
    const Layout *layout = gathering->tree->layout;
    if (!gathering->tree->inverted) {
        gather_callees(gathering, 0);
        return;
    }
    for (uint32_t node = 1; node < layout->count; node++)
        if (layout_has_self(layout, node))
            gather(gathering, (Cursor){node, NO_ID, node});
}

// Hands each child its cursors, in the room of the parent's if they fit.
static void deal_cursors(Unfolding *tree, Span room, Span children, const GArray *advances)
{
    if (advances->len > room.count) {
        room.first = tree->cursors->len;
        g_array_set_size(tree->cursors, room.first + advances->len);
    }
    for (uint32_t i = 0; i < children.count; i++) {
        Span *cursors = &twig_at(tree, children.first + i)->cursors;
        cursors->first = room.first;
        room.first += cursors->count;
        cursors->count = 0;
    }
    for (uint32_t i = 0; i < advances->len; i++) {
        const Advance *advance = &g_array_index(advances, Advance, i);
        Span *cursors = &twig_at(tree, advance->twig)->cursors;
        g_array_index(tree->cursors, Cursor, cursors->first + cursors->count++) = advance->cursor;
    }
}

// Returns the children of a twig.
static Span unfold(Query *query, Unfolding *tree, uint32_t index)
{
    Twig twig = *twig_at(tree, index);
    if (twig.unfolded || (index > 0 && twig.cursors.count == 0))
        return twig.children;
    g_autoptr(GArray) advances = g_array_new(false, false, sizeof(Advance));
    Gathering gathering = {query, tree, twig.branch.id, (uint32_t *)query->counter_scratch->data,
                           advances};
    Span children = {.first = tree->twigs->len};
    if (index == 0)
        gather_roots(&gathering);
    for (uint32_t i = 0; i < twig.cursors.count; i++)
        gather_next(&gathering, g_array_index(tree->cursors, Cursor, twig.cursors.first + i));
    children.count = tree->twigs->len - children.first;
    for (uint32_t i = 0; i < children.count; i++)
        gathering.twigs[twig_at(tree, children.first + i)->branch.counter] = 0;
    deal_cursors(tree, twig.cursors, children, advances);
    twig_at(tree, index)->children = children;
    twig_at(tree, index)->unfolded = true;
    return children;
}

// Unfolds the way to a branch. Where the segment has no part of it, the twig is empty.
static uint32_t reach_twig(Query *query, Unfolding *tree, BranchId id)
{
    uint32_t index = find_twig(tree, id);
    if (index != NO_ID)
        return index;
    g_autoptr(GArray) way = ARRAY_OF(BranchId);
    for (; index == NO_ID; index = find_twig(tree, id)) {
        g_array_append_val(way, id);
        id = g_array_index(query->paths, Path, id).parent;
    }
    for (uint32_t i = way->len; i-- > 0;) {
        id = g_array_index(way, BranchId, i);
        unfold(query, tree, index);
        index = find_twig(tree, id);
        index = index != NO_ID ? index : add_twig(tree, id, NO_ID);
    }
    return index;
}

static void add_part(GArray *branches, uint32_t *row_plus_one, const Branch *part)
{
    if (*row_plus_one == 0) {
        *row_plus_one = g_array_append_vals(branches, part, 1)->len;
        return;
    }
    Branch *branch = &g_array_index(branches, Branch, *row_plus_one - 1);
    tally_add(&branch->self, part->self);
    tally_add(&branch->total, part->total);
    branch->has_children |= part->has_children;
    branch->kind = part->kind == FRAME_INLINED ? branch->kind : part->kind;
}

static int compare_branches(const void *a, const void *b)
{
    const Branch *left = a, *right = b;
    int order = compare_tallies(left->total, right->total);
    return order ? order : COMPARE(left->counter, right->counter);
}

GArray *query_branches(Query *query, TreeShape shape, BranchId parent)
{
    HOLD(query_enter(query));
    GArray *branches = g_array_new(false, false, sizeof(Branch));
    if (!query->paths)
        query->paths = g_array_set_size(ARRAY_OF(Path), ROOT_BRANCH + 1);
    if (parent >= query->paths->len)
        return branches;
    array_reach(query->counter_scratch, query->catalog.entries->len);
    GPtrArray *segments = query_segments(query);
    g_autofree Span *parts = g_new(Span, segments->len);
    for (uint32_t i = 0; i < segments->len; i++) {
        Unfolding **tree = &((Segment *)segments->pdata[i])->trees[shape_number(shape)];
        *tree = *tree ? *tree : unfolding_new(query, segments->pdata[i], shape);
        parts[i] = unfold(query, *tree, reach_twig(query, *tree, parent));
    }

    uint32_t *rows = (uint32_t *)query->counter_scratch->data;
    for (uint32_t i = 0; i < segments->len; i++) {
        const Unfolding *tree = ((Segment *)segments->pdata[i])->trees[shape_number(shape)];
        for (uint32_t j = 0; j < parts[i].count; j++) {
            const Branch *part = &twig_at(tree, parts[i].first + j)->branch;
            add_part(branches, &rows[part->counter], part);
        }
    }
    for (uint32_t i = 0; i < branches->len; i++) {
        Branch *branch = &g_array_index(branches, Branch, i);
        rows[branch->counter] = 0;
        if (branch->kind != FRAME_INLINED)
            branch->kind = catalog_entry(&query->catalog, branch->counter)->counter.kind;
    }
    g_array_sort(branches, compare_branches);
    return branches;
}
