#include "model/store/query/layout.h"

// The scratch word of a stack is first a mark, then the size of its subtree, and last its node.

static const Record *picked_record(const LayoutSource *source, uint32_t index)
{
    return &source->records[g_array_index(source->picked, uint32_t, index)];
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
        if (i + AHEAD < source->picked->len) {
            StackId soon = picked_record(source, i + AHEAD)->stack;
            __builtin_prefetch(&source->stacks[soon]);
            __builtin_prefetch(&source->scratch[soon]);
        }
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
    const Stack *stacks = source->stacks;
    uint32_t *scratch = source->scratch;
    // For each used stack, first how far its node lies after its caller's, and then its size.
    g_autofree uint32_t *spans = g_new(uint32_t, count);
    for (uint32_t i = count; i-- > 0;) {
        uint32_t *caller_size = &scratch[stacks[used[i]].caller];
        spans[i] = *caller_size;
        *caller_size += scratch[used[i]];
    }
    scratch[ROOT_STACK] = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t size = scratch[used[i]];
        scratch[used[i]] = scratch[stacks[used[i]].caller] + spans[i];
        spans[i] = size;
    }
    Layout layout = {.count = count + 1, .nodes = g_new(LayoutNode, count + 3)};
    layout.nodes[0] = (LayoutNode){.label = HIDDEN_LABEL, .end = layout.count};
    for (uint32_t i = 0; i < count; i++) {
        if (i + 2 * AHEAD < count)
            __builtin_prefetch(&layout.nodes[scratch[used[i + 2 * AHEAD]]], 1);
        uint32_t node = scratch[used[i]];
        Stack stack = stacks[used[i]];
        layout.nodes[node] = (LayoutNode){
            .label = stack.location, .parent = scratch[stack.caller], .end = node + spans[i]};
    }
    return layout;
}

// Takes out the nodes with empty chains, whose stacks then belong to the nearest node above.
static void leave_out(Layout *layout, const LayoutSource *source, const StackId *used,
                      uint32_t count)
{
    LayoutNode *nodes = layout->nodes;
    g_autofree uint32_t *moved_to = g_new0(uint32_t, layout->count);
    uint32_t kept = 1;
    for (uint32_t node = 1; node < layout->count; node++) {
        uint32_t parent = moved_to[nodes[node].parent], label = nodes[node].label;
        moved_to[node] = source->chains[label].count ? kept++ : parent;
        if (moved_to[node] != parent)
            nodes[kept - 1] = (LayoutNode){.label = label, .parent = parent, .end = kept};
    }
    nodes[0].end = layout->count = kept;
    for (uint32_t node = kept - 1; node > 0; node--)
        nodes[nodes[node].parent].end = MAX(nodes[nodes[node].parent].end, nodes[node].end);
    for (uint32_t i = 0; i < count; i++)
        source->scratch[used[i]] = moved_to[source->scratch[used[i]]];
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
    for (uint32_t i = 0; i < source->picked->len; i++) {
        if (i + AHEAD < source->picked->len)
            __builtin_prefetch(&nodes[node_of(source, i + AHEAD, hidden_node)]);
        tally_add(&sums[nodes[node_of(source, i, hidden_node)].first_leaf + 1],
                  picked_record(source, i)->tally);
    }
    for (uint32_t leaf = 0; leaf < leaves; leaf++)
        tally_add(&sums[leaf + 1], sums[leaf]);
}

Layout layout_new(const LayoutSource *source)
{
    uint32_t count;
    g_autofree StackId *used = mark_stacks(source, &count);
    Layout layout = place_nodes(source, used, count);
    if (source->chains)
        leave_out(&layout, source, used, count);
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
