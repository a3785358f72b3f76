// Folding recursion: a counter that is already on the path cuts the path back to there.
#include "model/store/query/state.h"

// One frame of the folded path.
typedef struct {
    CounterId counter;
    StackId stack;
} Place;

// What a push overwrote. A path that is cut back keeps its tail, so one write is all there is to
// take back when the scan leaves a subtree.
typedef struct {
    uint32_t until; // the end of that subtree
    uint32_t depth_before, written_depth;
    Place place_before;
    CounterId counter;
    uint32_t counter_depth_before;
} Undo;

typedef struct {
    bool any;
    GArray *stacks; // of Stack, whose locations are Links; equal ones are not merged
    GArray *path;   // of Place
    GArray *undo;   // of Undo; the first `undo_count` are in use
    uint32_t undo_count;
    uint32_t *depths; // by counter, where it was last pushed
    uint32_t depth;
} Folder;

static Place *place_at(const Folder *folder, uint32_t depth)
{
    return &g_array_index(folder->path, Place, depth);
}

static void step(Folder *folder, Link link, uint32_t until)
{
    CounterId counter = link_counter(link);
    uint32_t seen = folder->depths[counter];
    bool on_path = seen > 0 && seen <= folder->depth && place_at(folder, seen)->counter == counter;
    bool folds = on_path && (folder->any || seen == folder->depth);
    uint32_t depth = folds ? seen : folder->depth + 1;

    array_reach(folder->path, depth + 1);
    array_reach(folder->undo, folder->undo_count + 1);
    g_array_index(folder->undo, Undo, folder->undo_count++) =
        (Undo){until, folder->depth, depth, *place_at(folder, depth), counter, seen};
    if (!folds) {
        Stack stack = {.caller = place_at(folder, folder->depth)->stack, .location = link};
        *place_at(folder, depth) = (Place){counter, folder->stacks->len};
        g_array_append_val(folder->stacks, stack);
        folder->depths[counter] = depth;
    }
    folder->depth = depth;
}

static void leave_subtrees(Folder *folder, uint32_t node)
{
    for (; folder->undo_count > 0; folder->undo_count--) {
        const Undo *undo = &g_array_index(folder->undo, Undo, folder->undo_count - 1);
        if (undo->until > node)
            break;
        *place_at(folder, undo->written_depth) = undo->place_before;
        folder->depths[undo->counter] = undo->counter_depth_before;
        folder->depth = undo->depth_before;
    }
}

static Layout fold(const Query *query, const Layout *layout, bool any)
{
    g_autoptr(GArray) stacks = g_array_sized_new(false, true, sizeof(Stack), layout->count);
    g_autoptr(GArray) path = ARRAY_OF(Place);
    g_autoptr(GArray) undo = ARRAY_OF(Undo);
    g_autofree uint32_t *depths = g_new0(uint32_t, query->catalog.entries->len);
    Folder folder = {.any = any,
                     .stacks = g_array_set_size(stacks, 1),
                     .path = g_array_set_size(path, 1),
                     .undo = undo,
                     .depths = depths};
    uint32_t leaves = layout->nodes[layout->count].first_leaf;
    g_autofree Record *records = g_new(Record, leaves);
    g_autoptr(GArray) picked = g_array_set_size(ARRAY_OF(uint32_t), leaves);
    for (uint32_t node = 1; node < layout->count; node++) {
        const LayoutNode *at = &layout->nodes[node];
        if (node + AHEAD < layout->count)
            __builtin_prefetch(query_chain_span(query, at[AHEAD].label));
        leave_subtrees(&folder, node);
        Chain chain = query_chain(query, at->label);
        for (uint32_t i = 0; i < chain.count; i++)
            step(&folder, chain.links[i], at->end);
        if (!layout_has_self(layout, node))
            continue;
        records[at->first_leaf] = (Record){.tally = layout_self(layout, node),
                                           .stack = place_at(&folder, folder.depth)->stack};
        g_array_index(picked, uint32_t, at->first_leaf) = at->first_leaf;
    }
    g_autofree uint32_t *scratch = g_new0(uint32_t, stacks->len);
    return layout_new(&(LayoutSource){.stacks = (const Stack *)stacks->data,
                                      .records = records,
                                      .picked = picked,
                                      .scratch = scratch});
}

const Layout *query_folded(Query *query, Segment *segment, bool any)
{
    if (!segment->folded[any].nodes)
        segment->folded[any] = fold(query, &segment->layout, any);
    return &segment->folded[any];
}
