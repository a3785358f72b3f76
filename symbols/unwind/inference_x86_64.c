#include "symbols/unwind/flow_x86_64.h"

#include <glib.h>
#include <string.h>

#define STEPS_TO_RETURN 1500
#define STEPS_FROM_START 10000
#define STEPS_IN_PROLOGUE 14
#define FARTHEST_PROLOGUE 4096

// Visits each instruction that can be reached from one address.
typedef struct {
    FlowReader reader;
    GQueue pending; // of Flow
    GHashTable *seen;
    Flow flow;
    bool ended;       // the present path has
    bool incomplete;  // some path could not be followed
    size_t remaining; // steps
} Search;

static void search_init(Search *search, const CodeSource *code, Flow from, size_t steps)
{
    *search = (Search){.flow = from, .seen = g_hash_table_new(NULL, NULL), .remaining = steps};
    flow_reader_init(&search->reader, code);
}

static void search_clear(Search *search)
{
    g_queue_clear_full(&search->pending, g_free);
    g_hash_table_unref(search->seen);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

// Makes `flow` stand before an instruction not yet visited. False if there is none.
static bool search_advance(Search *search)
{
    while (search->ended || !g_hash_table_add(search->seen, GSIZE_TO_POINTER(search->flow.pc))) {
        g_autofree Flow *next = g_queue_pop_head(&search->pending);
        if (!next)
            return false;
        search->flow = *next;
        search->ended = false;
    }
    if (search->remaining-- > 0)
        return true;
    search->incomplete = true;
    return false;
}

// A call may never return, so the paths past one are tried last.
static FlowStep search_step(Search *search)
{
    uint64_t target = 0;
    FlowStep step = flow_step(&search->reader, &search->flow, &target);
    if (step == FLOW_BRANCH) {
        Flow *taken = g_memdup2(&search->flow, sizeof(Flow));
        taken->pc = target;
        g_queue_push_head(&search->pending, taken);
    } else if (step == FLOW_CALL) {
        g_queue_push_tail(&search->pending, g_memdup2(&search->flow, sizeof(Flow)));
    }
    search->ended = step != FLOW_NEXT && step != FLOW_BRANCH;
    search->incomplete |= step == FLOW_LOST;
    return step;
}

static Rule make_rule(Value return_slot, Value caller_fp)
{
    if (!value_is_address(return_slot) || return_slot.offset < 0)
        return (Rule){.kind = RULE_NONE};
    Rule rule = {.kind = return_slot.base == BASE_SP ? RULE_FROM_SP : RULE_FROM_FP,
                 .flags = RULE_INFERRED,
                 .cfa_offset = return_slot.offset + 8};
    int32_t fp_offset = caller_fp.offset - rule.cfa_offset;
    if (caller_fp.loaded && caller_fp.base == return_slot.base && fp_offset < 0 &&
        fp_offset >= INT16_MIN)
        rule.fp_offset = (int16_t)fp_offset;
    else if (!same_value(caller_fp, (Value){.base = BASE_FP}))
        rule.flags |= RULE_LOSES_FP;
    return rule;
}

// After a call that never returns, the flow runs on into the next function, which leaves with the
// stack as it was at that call. A true return does not, for calls are made on an aligned stack.
static Rule rule_on_leaving(const Flow *flow)
{
    if (flow->sp.base == flow->sp_at_call.base && flow->sp.offset <= flow->sp_at_call.offset)
        return (Rule){.kind = RULE_NONE};
    return make_rule(flow->sp, flow->fp);
}

Rule infer_frame_pointer_rule(const CodeSource *code, uint64_t pc)
{
    FlowReader reader;
    flow_reader_init(&reader, code);
    Flow flow = flow_begin(pc);
    FlowStep step = FLOW_NEXT;
    for (size_t i = 0; i < STEPS_IN_PROLOGUE && (step == FLOW_NEXT || step == FLOW_BRANCH); i++)
        step = flow_step(&reader, &flow, &(uint64_t){0});

    Rule rule = {.kind = RULE_NONE};
    if (step == FLOW_LEAVES) {
        rule = make_rule(flow.sp, flow.fp);
    } else if (value_is_address(flow.fp)) {
        Value return_slot = flow.fp, saved_fp = flow.fp;
        return_slot.offset += 8;
        saved_fp.loaded = true;
        rule =
            make_rule(return_slot, same_value(flow.fp, flow.fp_slot) ? flow.fp_in_slot : saved_fp);
    }
    if (rule.kind != RULE_NONE && !(rule.flags & RULE_LOSES_FP))
        return rule;
    // The frame is already gone, or is yet to be made in a place that cannot be known.
    if (!flow.fp.loaded && (step == FLOW_LEAVES || flow.sp.base == BASE_UNKNOWN))
        return (Rule){.kind = RULE_NONE};
    return frame_pointer_rule(RULE_FROM_FP, RULE_INFERRED);
}

static bool flow_between(const CodeSource *code, uint64_t start, uint64_t pc, size_t steps,
                         Flow *flow)
{
    g_auto(Search) search;
    search_init(&search, code, flow_begin(start), steps);
    while (search_advance(&search)) {
        if (search.flow.pc == pc) {
            *flow = search.flow;
            return true;
        }
        search_step(&search);
    }
    return false;
}

// Code that only a jump table or an exception leads to has the frame that the first call has.
static bool flow_to_first_call(const CodeSource *code, uint64_t start, Flow *flow)
{
    g_auto(Search) search;
    search_init(&search, code, flow_begin(start), STEPS_TO_RETURN);
    while (search_advance(&search)) {
        FlowStep step = search_step(&search);
        *flow = search.flow;
        if ((step == FLOW_CALL || step == FLOW_LOST) && flow->fp.base == BASE_SP)
            return true;
    }
    return false;
}

bool infer_frame_size(const CodeSource *code, uint64_t start, uint64_t pc, int32_t *size)
{
    Flow flow;
    if (!flow_between(code, start, pc, STEPS_FROM_START, &flow) &&
        !flow_to_first_call(code, start, &flow))
        return false;
    *size = flow.fp.offset - flow.sp.offset;
    return value_is_address(flow.sp) && value_is_address(flow.fp) && flow.sp.base == BASE_SP &&
           flow.fp.base == BASE_SP && *size >= 0;
}

// True if the nearest prologue before `pc` sets up a frame pointer, and leads there.
static bool has_frame_pointer(const CodeSource *code, uint64_t pc)
{
    uint8_t bytes[FARTHEST_PROLOGUE];
    size_t size = MIN(sizeof bytes, pc);
    // The file has nothing before the start of the code's segment.
    while (size > 0 && code_read(code, pc - size, bytes, size) != size)
        size /= 2;
    for (size_t back = 1, tries = 0; back <= size && tries < 2; back++) {
        const uint8_t *at = bytes + size - back;
        Flow flow;
        // push %rbp, and soon after it mov %rsp,%rbp
        if (*at != 0x55 || !memmem(at, MIN(back, 24), "\x48\x89\xe5", 3))
            continue;
        tries++;
        if (flow_between(code, pc - back, pc, STEPS_TO_RETURN, &flow))
            return same_value(flow.fp, (Value){.base = BASE_SP, .offset = -8});
    }
    return false;
}

// True if `pc` is in the straight run of code that begins at `start`.
static bool runs_straight_to(const CodeSource *code, uint64_t start, uint64_t pc)
{
    FlowReader reader;
    flow_reader_init(&reader, code);
    Flow flow = flow_begin(start);
    for (size_t i = 0; i < 24 && flow.pc < pc; i++) {
        FlowStep step = flow_step(&reader, &flow, &(uint64_t){0});
        if (step != FLOW_NEXT && step != FLOW_CALL)
            return false;
    }
    return flow.pc == pc;
}

// The ABI marks a thread's outermost frame by clearing the frame pointer; such code never returns.
static bool is_thread_start(const CodeSource *code, uint64_t pc)
{
    uint8_t bytes[12];
    if (code_read(code, pc - sizeof bytes, bytes, sizeof bytes) != sizeof bytes)
        return false;
    const uint8_t *clear = memmem(bytes, sizeof bytes, "\x31\xed\x5f", 3); // xor %ebp,%ebp; pop
    return clear && runs_straight_to(code, pc - sizeof bytes + (uint64_t)(clear - bytes), pc);
}

Rule infer_rule(const CodeSource *code, uint64_t pc, bool is_return_address, uint64_t entry)
{
    if ((entry && pc - entry < 128 && runs_straight_to(code, entry, pc)) ||
        is_thread_start(code, pc))
        return (Rule){.kind = RULE_ROOT};

    Flow from = flow_begin(pc);
    if (is_return_address)
        from.sp_at_call = from.sp;
    g_auto(Search) search;
    search_init(&search, code, from, STEPS_TO_RETURN);
    Rule tail_call = {.kind = RULE_NONE};
    while (search_advance(&search)) {
        FlowStep step = search_step(&search);
        if (step != FLOW_LEAVES && step != FLOW_LOST)
            continue;
        Rule rule = rule_on_leaving(&search.flow);
        if (step == FLOW_LEAVES && rule.kind != RULE_NONE)
            return rule;
        if (tail_call.kind == RULE_NONE)
            tail_call = rule;
        search.incomplete |= !value_is_address(search.flow.sp);
    }
    // Where nothing returns, a computed jump is a tail call, unless there is a frame to undo first.
    Rule by_frame_pointer = frame_pointer_rule(RULE_FROM_FP, RULE_INFERRED);
    if (tail_call.kind != RULE_NONE || !search.incomplete)
        return has_frame_pointer(code, pc) ? by_frame_pointer : tail_call;
    return is_return_address ? by_frame_pointer : infer_frame_pointer_rule(code, pc);
}

Rule infer_trampoline_rule(const CodeSource *code, uint64_t pc)
{
    static const struct {
        const char *code;
        size_t size;
        RuleKind kind;
    } trampolines[] = {
        {"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9, RULE_SIGNAL_RETURN}, // mov $15,%rax; syscall
        {"\xb8\x0f\0\0\0\x0f\x05", 7, RULE_SIGNAL_RETURN},         // mov $15,%eax; syscall
        // glibc's __start_context: mov %rbx,%rsp; mov (%rsp),%rdi
        {"\x48\x89\xdc\x48\x8b\x3c\x24", 7, RULE_ROOT},
        {"\xf3\x0f\x1e\xfa\x48\x89\xdc\x48\x8b\x3c\x24", 11, RULE_ROOT},
    };
    enum { LONGEST = 11 };
    uint8_t bytes[2 * LONGEST] = {0};
    code_read(code, pc - LONGEST, bytes, sizeof bytes);
    for (size_t i = 0; i < G_N_ELEMENTS(trampolines); i++) {
        // A thread that is in a system call stands just after it.
        size_t size = trampolines[i].size, before = trampolines[i].kind == RULE_ROOT ? 0 : size;
        if (memmem(bytes + LONGEST - before, before + size, trampolines[i].code, size))
            return (Rule){.kind = (uint8_t)trampolines[i].kind, .flags = RULE_TRAMPOLINE};
    }
    return (Rule){.kind = RULE_NONE};
}

bool follows_call(const CodeSource *code, uint64_t address)
{
    FlowReader reader;
    flow_reader_init(&reader, code);
    for (uint64_t length = 7; length >= 2; length--) {
        Flow flow = flow_begin(address - length);
        if (flow_step(&reader, &flow, &(uint64_t){0}) == FLOW_CALL && flow.pc == address)
            return true;
    }
    return false;
}
