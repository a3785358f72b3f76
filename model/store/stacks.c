// Adding and reading a profile's stacks.
#include "model/store/store.h"

// One frame of a thread's last stack, and the stack that ends there.
typedef struct {
    uint64_t address;
    ModuleId module;
    StackId stack;
} Step;

StackId profile_add_callee(Profile *profile, StackId caller, LocationId location)
{
    return stack_tree_add(&profile->tree, caller, location);
}

// How many outer frames are those of `last`.
static size_t shared_depth(const GArray *last, const Frame *frames, size_t depth)
{
    const Step *steps = (const Step *)last->data;
    size_t shared = 0, most = MIN(depth, last->len);
    for (; shared < most; shared++) {
        const Frame *frame = &frames[depth - 1 - shared];
        if (steps[shared].address != frame->address || steps[shared].module != frame->module)
            break;
    }
    return shared;
}

StackId profile_add_stack(Profile *profile, ThreadId thread, const Frame *frames, size_t depth)
{
    GArray **last = &profile->last_stacks[thread % LAST_STACK_SLOTS];
    if (!*last)
        *last = g_array_new(false, false, sizeof(Step));
    size_t shared = shared_depth(*last, frames, depth);
    // The target has had the caches since the last batch: let the misses overlap.
    for (size_t i = depth - shared; i-- > 0;)
        id_index_prefetch(&profile->location_index, frame_hash(frames[i]));

    Step *steps = (Step *)g_array_set_size(*last, (guint)depth)->data;
    for (size_t i = shared; i < depth; i++) {
        Frame frame = frames[depth - 1 - i];
        steps[i] = (Step){frame.address, frame.module, profile_add_location(profile, frame)};
    }
    // Each new step holds its location so far, since only this second loop is a chain of misses.
    StackId stack = shared ? steps[shared - 1].stack : ROOT_STACK;
    for (size_t i = shared; i < depth; i++)
        stack = steps[i].stack = stack_tree_add(&profile->tree, stack, steps[i].stack);
    return stack;
}

void store_replace_tree(Profile *profile, StackTree tree)
{
    stack_tree_clear(&profile->tree);
    profile->tree = tree;
    for (size_t i = 0; i < LAST_STACK_SLOTS; i++)
        array_replace(&profile->last_stacks[i], NULL);
    profile->numbering++;
}

uint64_t profile_numbering(Profile *profile)
{
    return profile->numbering;
}

uint32_t profile_stack_count(Profile *profile)
{
    return profile->tree.stacks->len;
}

StackId profile_stack_caller(Profile *profile, StackId id)
{
    return stack_tree_stacks(&profile->tree)[id].caller;
}

LocationId profile_stack_location(Profile *profile, StackId id)
{
    return stack_tree_stacks(&profile->tree)[id].location;
}
