// The tree of stacks. One thread at a time.
#pragma once

#include "model/store/id_index.h"

typedef struct {
    StackId caller;
    LocationId location;
} Stack;

typedef struct {
    GArray *stacks; // of Stack; only ever appended to, so that a query can keep a reference
    // Leaves out each stack that directly follows its caller, as most new ones do.
    IdIndex index;
} StackTree;

// A tree of just the root.
StackTree stack_tree_new(void);
StackTree stack_tree_copy(const StackTree *tree);
void stack_tree_clear(StackTree *tree);
// Finds or adds the stack in which `caller` calls `location`.
StackId stack_tree_add(StackTree *tree, StackId caller, LocationId location);

static inline const Stack *stack_tree_stacks(const StackTree *tree)
{
    return (const Stack *)tree->stacks->data;
}
