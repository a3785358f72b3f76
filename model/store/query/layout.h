// The stacks of some facts, laid out depth first. Every subtree is then one run of nodes, so its
// total is a difference of two running sums, and one scan answers a question with no recursion.
#pragma once

#include "model/store/store.h"

// The label of the node that takes stacks whose frames are all left out.
#define HIDDEN_LABEL NO_ID

typedef struct {
    uint32_t label; // the location of its stack
    uint32_t parent;
    uint32_t end;        // the first node after its subtree
    uint32_t first_leaf; // how many nodes before it have a tally of their own
} LayoutNode;

// LayoutNode 0 is the root. Nodes have one more at `count`, and so do the leaves.
typedef struct {
    LayoutNode *nodes;
    Tally *before_leaf; // running sums
    uint32_t count;
} Layout;

typedef struct {
    const Stack *stacks;
    const Record *records;
    const GArray *picked; // the indexes of the records to lay out
    uint32_t *scratch;    // a zero for each stack; left as found
    const Span *chains;   // if not NULL, a location with an empty chain is left out
} LayoutSource;

Layout layout_new(const LayoutSource *source);
void layout_clear(Layout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)

// The tally of the nodes from `from` up to `to`.
static inline Tally layout_sum(const Layout *layout, uint32_t from, uint32_t to)
{
    Tally before = layout->before_leaf[layout->nodes[from].first_leaf];
    Tally after = layout->before_leaf[layout->nodes[to].first_leaf];
    return (Tally){after.weight - before.weight, after.samples - before.samples};
}

static inline Tally layout_self(const Layout *layout, uint32_t node)
{
    return layout_sum(layout, node, node + 1);
}

static inline Tally layout_total(const Layout *layout, uint32_t node)
{
    return layout_sum(layout, node, layout->nodes[node].end);
}

static inline bool layout_has_self(const Layout *layout, uint32_t node)
{
    return layout->nodes[node].first_leaf != layout->nodes[node + 1].first_leaf;
}

// Makes recursion count once in a scan: whether `node` lies outside the subtrees that something
// has counted so far. `base` places this layout after those that were scanned before it.
static inline bool layout_counts_anew(const Layout *layout, uint32_t node, uint64_t base,
                                      uint64_t *counted_until)
{
    if (base + node < *counted_until)
        return false;
    *counted_until = base + layout->nodes[node].end;
    return true;
}
