#include "sampler/unwind/walker_private.h"
#include "symbols/unwind/table.h"

#define DEEPEST_STACK (1 << 20)
// A read this late joins a caller that changes every 50 ms wrongly once in 50 times. Most come
// within a twentieth of it. A later one must show frames that have stood this many times as long.
#define PROMPT_JOIN_NS NS_PER_MS
#define STANDING_PER_DELAY 8
// Only a stack that has grown this large has its history kept.
#define LARGE_STACK (16 << 10)

static bool same_function(void *data, uint64_t address, uint64_t other)
{
    const Walker *walker = data;
    const Region *region = address_space_find(walker->space, address);
    uint64_t start, end;
    return region &&
           unwind_table_find_function(module_unwind_table(region->module),
                                      address - region->bias - 1, &start, &end) &&
           other - region->bias - 1 - start < end - start;
}

Walker *walker_new(size_t max_depth)
{
    Walker *walker = g_new0(Walker, 1);
    walker->rules = rule_cache_new();
    walker->max_depth = CLAMP(max_depth, 1, DEEPEST_STACK);
    walker->frames = g_new(Frame, walker->max_depth);
    walker->unknown = marker_frame(UNKNOWN_MARKER);
    walker->memory = (StackReader){.same_function = same_function, .data = walker};
    return walker;
}

void walker_free(Walker *walker)
{
    if (!walker)
        return;
    stack_reader_clear(&walker->memory);
    rule_cache_free(walker->rules);
    g_free(walker->frames);
    g_free(walker);
}

static void prefetch_trail(const Walker *walker, const Trail *trail)
{
    const StackPiece *copy = &walker->memory.copy;
    for (size_t i = 0; i < trail->length; i++) {
        __builtin_prefetch(walker->rules->sets[trail->frames[i].answer_set]);
        uint32_t offset = trail->frames[i].slot - (uint32_t)copy->start;
        if (offset < copy->word_starts)
            __builtin_prefetch(copy->bytes + offset);
    }
}

static WalkEnd judge_join(Walker *walker, const Capture *capture, WalkEnd end)
{
    History *history = &walker->histories[(unsigned)capture->tid % REMEMBERED_THREADS];
    bool joined = stack_is_joined(&walker->memory);
    uint64_t seen_ns = joined ? MAX(walker->memory.read_ns, capture->time_ns) : capture->time_ns;
    uint64_t size = walker->registers.value[REGISTER_SP] - capture->registers.value[REGISTER_SP];
    if ((end == WALK_COMPLETE || end == WALK_JOINED) && !capture->at_rest &&
        (size > LARGE_STACK || history->tid == capture->tid))
        history_note(history, capture->tid, walker->frames, walker->depth, seen_ns);

    uint64_t delay_ns = seen_ns - capture->time_ns;
    if (delay_ns <= PROMPT_JOIN_NS ||
        (end == WALK_JOINED && history->tid == capture->tid &&
         history_stood_since(history, walker->depth - walker->copied_depth,
                             capture->time_ns - STANDING_PER_DELAY * delay_ns)))
        return end;
    walker->depth = walker->copied_depth;
    return WALK_TOO_LATE;
}

static Walk walk_of_pc_alone(Walker *walker, uint64_t pc)
{
    const Region *region = address_space_find(walker->space, pc);
    walker->frames[0] = region ? (Frame){pc - region->bias, region->id} : walker->unknown;
    return (Walk){walker->frames, 1, WALK_STUCK, !region};
}

Walk walker_walk(Walker *walker, AddressSpace *space, const Capture *capture)
{
    walker->space = space;
    if (!(capture->registers.known & 1U << REGISTER_SP))
        return walk_of_pc_alone(walker, capture->registers.value[REGISTER_PC]);
    Trail *trail = &walker->trails[(unsigned)capture->tid % REMEMBERED_THREADS];
    stack_reader_begin(&walker->memory, capture);
    prefetch_trail(walker, trail);
    WalkEnd end = judge_join(walker, capture, walk_frames(walker, trail));
    trail->length = MIN(walker->depth, TRAIL_LENGTH);
    return (Walk){walker->frames, walker->depth, end, walker->left_mappings};
}
