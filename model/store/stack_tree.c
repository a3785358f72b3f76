#include "model/store/stack_tree.h"

StackTree stack_tree_new(void)
{
    StackTree tree = {.stacks = g_array_new(false, false, sizeof(Stack))};
    Stack root = {.caller = NO_ID, .location = NO_ID};
    g_array_append_val(tree.stacks, root);
    return tree;
}

StackTree stack_tree_copy(const StackTree *tree)
{
    return (StackTree){.stacks = g_array_copy(tree->stacks), .index = id_index_copy(&tree->index)};
}

void stack_tree_clear(StackTree *tree)
{
    g_clear_pointer(&tree->stacks, g_array_unref);
    id_index_clear(&tree->index);
}

static bool same_stack(Stack a, Stack b)
{
    return a.caller == b.caller && a.location == b.location;
}

StackId stack_tree_add(StackTree *tree, StackId caller, LocationId location)
{
    const Stack *stacks = stack_tree_stacks(tree);
    Stack stack = {.caller = caller, .location = location};
    StackId fresh = tree->stacks->len, id;
    if (caller + 1 != fresh) {
        if (same_stack(stacks[caller + 1], stack))
            return caller + 1;
        uint32_t hash = hash_pair(caller, location);
        for (IdSearch search = id_search(&tree->index, hash); id_search_next(&search, &id);)
            if (same_stack(stacks[id], stack))
                return id;
        id_index_add(&tree->index, hash, fresh);
    }
    g_array_append_val(tree->stacks, stack);
    return fresh;
}
