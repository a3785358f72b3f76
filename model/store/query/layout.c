#include "model/store/query/layout.h"

// The scratch word of a stack is first a mark, then the size of its subtree, and last its node.

static const Record *picked_record(const LayoutSource *source, uint32_t index)
{
    return &source->records[g_array_index(source->picked, uint32_t, index)];
}

static bool is_left_out(const LayoutSource *source, StackId id)
{
    return source->chains && source->chains[source->stacks[id].location].count == 0;
}

static void reverse(StackId *ids, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        StackId swapped = ids[i];
        ids[i] = ids[count - 1 - i];
        ids[count - 1 - i] = swapped;
    }
}

// The stacks that the records use, callers first, without the root.
static StackId *mark_stacks(const LayoutSource *source, uint32_t *count)
{
    uint32_t length = 0, capacity = 1024;
    StackId *used = g_new(StackId, capacity);
    source->scratch[ROOT_STACK] = 1;
    for (uint32_t i = 0; i < source->picked->len; i++) {
        uint32_t start = length;
        for (StackId id = picked_record(source, i)->stack; !source->scratch[id];
             id = source->stacks[id].caller) {
            if (length == capacity)
                used = g_renew(StackId, used, capacity *= 2);
            source->scratch[id] = 1;
            used[length++] = id;
        }
        reverse(used + start, length - start);
    }
    *count = length;
    return used;
}

static Layout place_nodes(const LayoutSource *source, const StackId *used, uint32_t count)
{
    uint32_t *scratch = source->scratch;
    for (uint32_t i = count; i-- > 0;) {
        scratch[used[i]] -= is_left_out(source, used[i]);
        scratch[source->stacks[used[i]].caller] += scratch[used[i]];
    }
    Layout layout = {.count = scratch[ROOT_STACK]};
    LayoutNode *nodes = layout.nodes = g_new(LayoutNode, layout.count + 2);
    nodes[0] = (LayoutNode){.label = HIDDEN_LABEL, .end = 1};
    scratch[ROOT_STACK] = 0;
    // A node's end moves on as its children are placed.
    for (uint32_t i = 0; i < count; i++) {
        Stack stack = source->stacks[used[i]];
        uint32_t node = scratch[stack.caller];
        if (!is_left_out(source, used[i])) {
            uint32_t parent = node;
            node = nodes[parent].end;
            nodes[parent].end += scratch[used[i]];
            nodes[node] = (LayoutNode){.label = stack.location, .parent = parent, .end = node + 1};
        }
        scratch[used[i]] = node;
    }
    return layout;
}

static uint32_t node_of(const LayoutSource *source, uint32_t index, uint32_t hidden_node)
{
    uint32_t node = source->scratch[picked_record(source, index)->stack];
    return node ? node : hidden_node;
}

static void sum_leaves(Layout *layout, const LayoutSource *source)
{
    LayoutNode *nodes = layout->nodes;
    uint32_t hidden_node = layout->count;
    nodes[hidden_node] = (LayoutNode){.label = HIDDEN_LABEL, .end = hidden_node + 1};
    nodes[hidden_node + 1] = (LayoutNode){0};
    for (uint32_t i = 0; i < source->picked->len; i++)
        nodes[node_of(source, i, hidden_node)].first_leaf = 1;
    if (nodes[hidden_node].first_leaf)
        nodes[0].end = ++layout->count;

    uint32_t leaves = 0;
    for (uint32_t node = 0; node <= layout->count; node++) {
        uint32_t is_leaf = nodes[node].first_leaf;
        nodes[node].first_leaf = leaves;
        leaves += is_leaf;
    }
    Tally *sums = layout->before_leaf = g_new0(Tally, leaves + 1);
    for (uint32_t i = 0; i < source->picked->len; i++)
        tally_add(&sums[nodes[node_of(source, i, hidden_node)].first_leaf + 1],
                  picked_record(source, i)->tally);
    for (uint32_t leaf = 0; leaf < leaves; leaf++)
        tally_add(&sums[leaf + 1], sums[leaf]);
}

Layout layout_new(const LayoutSource *source)
{
    uint32_t count;
    g_autofree StackId *used = mark_stacks(source, &count);
    Layout layout = place_nodes(source, used, count);
    sum_leaves(&layout, source);
    for (uint32_t i = 0; i < count; i++)
        source->scratch[used[i]] = 0;
    return layout;
}

void layout_clear(Layout *layout)
{
    g_free(layout->nodes);
    g_free(layout->before_leaf);
    *layout = (Layout){0};
}
