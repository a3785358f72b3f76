#include "sampler/unwind/step.h"
#include "sampler/unwind/walker_private.h"

#define MOST_STACK_SWITCHES 64
#define LARGEST_INFERRED_FRAME (8 << 20)
#define WORDS_BELOW_ROOT 12

typedef enum {
    STEP_DONE,
    STEP_AT_ROOT,
    STEP_FAILED,
    STEP_NEEDS_REGISTERS, // that fast steps did not restore
} Step;

static inline const Region *find_region(Walker *walker, uint64_t address)
{
    const Region *last = walker->region;
    if (last && address - last->mapping.start < last->mapping.end - last->mapping.start)
        return last;
    return address_space_find(walker->space, address);
}

static inline Rule ask(Walker *walker, const Region *region, uint64_t pc, Question question)
{
    return rule_cache_ask(walker->rules, region, pc - region->bias, question);
}

// Interpreters in JIT code push return addresses of their own making.
static bool is_return_address(Walker *walker, const Region *region, uint64_t pc)
{
    return region && (region->jit || ask(walker, region, pc, ASK_IS_RETURN).kind != RULE_NONE);
}

static inline Rule find_rule(Walker *walker)
{
    uint64_t pc = walker->registers.value[REGISTER_PC];
    if (!walker->region->jit)
        return ask(walker, walker->region, pc, walker->exact ? ASK_EXACT : ASK_RETURN);
    if (walker->exact)
        return jit_rule_at(&walker->jit_rules, walker->memory.capture, pc);
    return frame_pointer_rule(RULE_FROM_FP, RULE_INFERRED);
}

// A blocked thread's frame pointer is not given, but its function's code says where it points.
static bool recover_fp(Walker *walker)
{
    Registers *registers = &walker->registers;
    if (walker->region->jit)
        return false;
    Rule size = ask(walker, walker->region, registers->value[REGISTER_PC], ASK_FRAME_SIZE);
    if (size.kind == RULE_NONE)
        return false;
    registers->value[REGISTER_FP] = registers->value[REGISTER_SP] + (uint64_t)size.cfa_offset;
    registers->known |= REGISTER_BIT(REGISTER_FP);
    return true;
}

// A stack grows one way, but signals, coroutines and split stacks lead to other stacks.
static inline bool moves_on(Walker *walker, uint64_t sp, uint64_t caller_sp)
{
    return caller_sp > sp || (caller_sp < sp && walker->switches++ < MOST_STACK_SWITCHES);
}

static inline Step step_fast(Walker *walker, Rule rule)
{
    Registers *registers = &walker->registers;
    bool from_fp = rule.kind != RULE_FROM_SP;
    if (from_fp && !(registers->known & REGISTER_BIT(REGISTER_FP)) && !recover_fp(walker))
        return STEP_FAILED;
    uint64_t sp = registers->value[REGISTER_SP];
    uint64_t cfa =
        (from_fp ? registers->value[REGISTER_FP] : sp) + (uint64_t)(int64_t)rule.cfa_offset;
    bool doubtful = rule.flags & RULE_INFERRED && rule.kind != RULE_GO_SWITCH;
    if (doubtful ? cfa % 8 || cfa - sp - 8 > LARGEST_INFERRED_FRAME : !moves_on(walker, sp, cfa))
        return STEP_FAILED;
    walker->exact = rule.flags & RULE_PREEMPTS;
    return step_by_rule(registers, rule, cfa, &walker->memory) ? STEP_DONE : STEP_FAILED;
}

static Step step_slowly(Walker *walker)
{
    Registers *registers = &walker->registers;
    uint64_t sp = registers->value[REGISTER_SP], pc = registers->value[REGISTER_PC];
    bool signal_frame = false;
    const CfiRow *row =
        function_cache_row(&walker->rules->functions, walker->region,
                           pc - walker->region->bias - !walker->exact, &signal_frame);
    if (!row)
        return STEP_FAILED;
    if (!step_by_row(registers, row, &walker->memory))
        return walker->thorough || walker->depth == 1 ? STEP_FAILED : STEP_NEEDS_REGISTERS;
    walker->exact = signal_frame;
    // vfork holds its return address in a register, and so has no frame at all.
    bool frameless = registers->value[REGISTER_SP] == sp && walker->depth == 1;
    return frameless || moves_on(walker, sp, registers->value[REGISTER_SP]) ? STEP_DONE
                                                                            : STEP_FAILED;
}

static Step step_over_signal(Walker *walker)
{
    walker->exact = true;
    return walker->switches++ < MOST_STACK_SWITCHES &&
                   step_by_signal_context(&walker->registers, &walker->memory)
               ? STEP_DONE
               : STEP_FAILED;
}

// Start-up code without call-frame information, such as musl's, never returns, so following it
// shows nothing. A root's return address cannot be stale, so if it is the next one, it is the
// caller.
static Step step_to_root(Walker *walker, uint64_t sp)
{
    for (uint64_t slot = sp, i = 0; i < WORDS_BELOW_ROOT; slot += 8, i++) {
        uint64_t word;
        if (!piece_read(&walker->memory.copy, slot, &word) &&
            !(walker->memory.capture->at_rest && stack_read(&walker->memory, slot, &word)) &&
            !piece_read(&walker->memory.live, slot, &word))
            break;
        const Region *region = find_region(walker, word);
        if (!is_return_address(walker, region, word))
            continue;
        if (!walker_is_root(walker, region, word, false))
            break;
        walker->registers.value[REGISTER_PC] = word;
        walker->region = region;
        walker->left_mappings = false;
        walker->exact = false;
        return STEP_DONE;
    }
    return STEP_FAILED;
}

// Where the present frame's caller is in the kernel's chain; past its end if it is not there.
static size_t find_caller_in_chain(const Walker *walker)
{
    const Capture *capture = walker->memory.capture;
    uint64_t fp = capture->registers.value[REGISTER_FP];
    size_t index = 1;
    for (; index < capture->frame_chain_size && fp != walker->registers.value[REGISTER_FP];
         index++) {
        if (!piece_read(&walker->memory.copy, fp, &fp))
            return capture->frame_chain_size;
    }
    return index;
}

// Go leaves a goroutine's stack for microseconds, so it has changed before it can be read. But Go
// keeps frame pointers, which the kernel followed at the time.
static Step step_to_goroutine(Walker *walker, Rule rule)
{
    const Capture *capture = walker->memory.capture;
    if (walker->registers.value[REGISTER_FP] == 0)
        return STEP_AT_ROOT;
    if (rule.flags & RULE_HIDES_CALLER && walker->depth < walker->max_depth)
        walker->frames[walker->depth++] = walker->unknown;
    size_t index = find_caller_in_chain(walker);
    if (index >= capture->frame_chain_size)
        return step_fast(walker, rule);
    for (; index < capture->frame_chain_size && walker->depth < walker->max_depth; index++) {
        uint64_t pc = capture->frame_chain[index];
        const Region *region = find_region(walker, pc);
        if (!region || region->jit)
            break;
        rule = ask(walker, region, pc, ASK_RETURN);
        walker->frames[walker->depth++] = (Frame){pc - region->bias - 1, region->id};
        if (rule.kind == RULE_ROOT)
            return STEP_AT_ROOT;
        if (!(rule.flags & RULE_GO) || rule.flags & RULE_PREEMPTS)
            break;
    }
    return STEP_FAILED;
}

static inline Step step(Walker *walker, Rule rule)
{
    if (G_LIKELY(rule.kind == RULE_FROM_SP || rule.kind == RULE_FROM_FP)) {
        bool has_row = !(rule.flags & (RULE_INFERRED | RULE_GO));
        return walker->thorough && has_row ? step_slowly(walker) : step_fast(walker, rule);
    }
    switch (rule.kind) {
    case RULE_ROOT:
        return STEP_AT_ROOT;
    case RULE_FULL_ROW:
        return step_slowly(walker);
    case RULE_SIGNAL_RETURN:
        return step_over_signal(walker);
    case RULE_GO_SWITCH:
        return step_to_goroutine(walker, rule);
    default:
        return STEP_FAILED;
    }
}

// Moves to the caller's code. False if the step cannot have found a true caller.
static inline bool enter_caller(Walker *walker, Rule rule)
{
    uint64_t pc = walker->registers.value[REGISTER_PC];
    const Region *region = find_region(walker, pc - !walker->exact);
    if (!region) {
        walker->left_mappings = true;
        return false;
    }
    walker->region = region;
    bool doubtful = rule.flags & RULE_INFERRED || stack_is_joined(&walker->memory);
    return !doubtful || walker->exact || is_return_address(walker, region, pc);
}

static inline Step step_and_enter(Walker *walker, Rule rule)
{
    Step outcome = step(walker, rule);
    if (outcome != STEP_DONE)
        return outcome;
    // Code that makes a stack of its own marks the end with a null return address.
    if (walker->registers.value[REGISTER_PC] == 0 && !rule.flags &&
        !stack_is_joined(&walker->memory))
        return STEP_AT_ROOT;
    return enter_caller(walker, rule) ? STEP_DONE : STEP_FAILED;
}

static inline Step advance(Walker *walker, Rule rule)
{
    uint64_t sp = walker->registers.value[REGISTER_SP];
    bool has_no_table =
        !walker->region->jit && (rule.kind == RULE_NONE || rule.flags == RULE_INFERRED);
    Step outcome = step_and_enter(walker, rule);
    return outcome == STEP_FAILED && has_no_table ? step_to_root(walker, sp) : outcome;
}

bool walker_is_root(Walker *walker, const Region *region, uint64_t pc, bool exact)
{
    return !region->jit &&
           ask(walker, region, pc, exact ? ASK_EXACT : ASK_RETURN).kind == RULE_ROOT;
}

static WalkEnd why_stuck(const Walker *walker)
{
    if (walker->memory.access == STACK_DENIED)
        return WALK_UNREADABLE;
    return walker->memory.access == STACK_TOO_LATE ? WALK_TOO_LATE : WALK_STUCK;
}

static void start_at_top(Walker *walker, bool thorough)
{
    const Capture *capture = walker->memory.capture;
    walker->registers = capture->registers;
    walker->region = address_space_find(walker->space, capture->registers.value[REGISTER_PC]);
    walker->depth = 0;
    walker->switches = 0;
    walker->exact = true;
    walker->thorough = thorough;
    walker->left_mappings = !walker->region;
}

WalkEnd walk_frames(Walker *walker, Trail *trail)
{
    start_at_top(walker, false);
    if (!walker->region) {
        walker->frames[walker->depth++] = walker->unknown;
        return WALK_STUCK;
    }
    const uint64_t *value = walker->registers.value;
    while (walker->depth < walker->max_depth) {
        Rule rule = find_rule(walker);
        bool inside_call = !walker->exact && !(rule.flags & RULE_TRAMPOLINE);
        uint64_t address = value[REGISTER_PC] - walker->region->bias;
        trail->frames[walker->depth % TRAIL_LENGTH].slot = (uint32_t)value[REGISTER_SP] - 8;
        trail->frames[walker->depth % TRAIL_LENGTH].answer_set =
            answer_set(answer_key(walker->region->id, address, ASK_RETURN));
        walker->frames[walker->depth++] = (Frame){address - inside_call, walker->region->id};

        if (walker->memory.access == STACK_COPY_ONLY)
            walker->copied_depth = walker->depth;

        Step outcome = advance(walker, rule);
        if (outcome == STEP_NEEDS_REGISTERS) {
            start_at_top(walker, true);
            continue;
        }
        if (outcome == STEP_AT_ROOT)
            return stack_is_joined(&walker->memory) ? WALK_JOINED : WALK_COMPLETE;
        if (outcome == STEP_FAILED)
            return why_stuck(walker);
    }
    return WALK_TOO_DEEP;
}
