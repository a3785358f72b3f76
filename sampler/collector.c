#include "sampler/collector.h"

#include "sampler/monitor.h"
#include "sampler/process.h"
#include "symbols/names.h"

#include <string.h>

// Unsampled time is booked in slices no shorter than this, and no more of them than this.
#define UNSAMPLED_SLICE_NS (100 * NS_PER_MS)
enum { MOST_UNSAMPLED_SLICES = 20 };
// If the recorder falls this far behind, samples count as lost rather than fill the memory.
enum { MOST_PENDING_FRAMES = 16 << 20 };

struct Collector {
    CollectorOptions options;
    Monitor monitor;
    Roster *roster;
    Walker *walker;
    Batch batch;
    GHashTable *told;
    GHashTable *uprobes;    // their addresses
    GPtrArray *jit_modules; // by id; NULL for other kinds
    ModuleId kernel;
    Frame truncated, probe_overhead;
    TimeKind running_counts_in;
    uint64_t covered_ns, reread_due_ns;
    bool clock_runs;
    uint64_t clock_base_ns;  // the profile's clock when it was last started, stopped or set
    uint64_t clock_since_ns; // monotonic_ns() then
};

Collector *collector_new(const CollectorOptions *options)
{
    Collector *collector = g_new0(Collector, 1);
    collector->options = *options;
    monitor_init(&collector->monitor);
    collector->roster = roster_new(options->modules);
    collector->walker = walker_new(options->max_depth);
    batch_init(&collector->batch);
    collector->told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    collector->uprobes = g_hash_table_new(NULL, NULL);
    collector->jit_modules = g_ptr_array_new();
    g_ptr_array_add(collector->jit_modules, NULL); // MARKER_MODULE
    collector->probe_overhead = marker_frame("[probe overhead]");
    collector->truncated = marker_frame(TRUNCATED_MARKER);
    collector->running_counts_in = TIME_CPU;
    return collector;
}

void collector_free(Collector *collector)
{
    roster_free(collector->roster);
    walker_free(collector->walker);
    batch_clear(&collector->batch);
    g_hash_table_unref(collector->told);
    g_hash_table_unref(collector->uprobes);
    g_ptr_array_unref(collector->jit_modules);
    monitor_clear(&collector->monitor);
    g_free(collector);
}

void collector_notice(Collector *collector, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    MONITOR_HOLD(&collector->monitor);
    if (g_hash_table_add(collector->told, message))
        collector->options.notice(collector->options.notice_data, message);
}

void collector_scan(Collector *collector, pid_t pid, bool children)
{
    g_autoptr(GArray) family = process_list_family(pid, children);
    MONITOR_HOLD(&collector->monitor);
    roster_scan(collector->roster, family);
}

void collector_note_birth(Collector *collector, const Birth *birth)
{
    MONITOR_HOLD(&collector->monitor);
    roster_add_birth(collector->roster, birth);
}

void collector_note_exit(Collector *collector, pid_t tid)
{
    MONITOR_HOLD(&collector->monitor);
    roster_remove_thread(collector->roster, tid);
}

void collector_note_name(Collector *collector, pid_t pid, pid_t tid, const char *name)
{
    MONITOR_HOLD(&collector->monitor);
    roster_rename(collector->roster, pid, tid, name);
}

void collector_note_exec(Collector *collector, pid_t pid, const char *name)
{
    MONITOR_HOLD(&collector->monitor);
    roster_exec(collector->roster, pid, name);
}

void collector_note_mapping(Collector *collector, pid_t pid, const Mapping *mapping)
{
    MONITOR_HOLD(&collector->monitor);
    TargetProcess *process = roster_find_process(collector->roster, pid);
    if (process)
        address_space_map(roster_address_space(process), mapping);
}

void collector_note_stale_mappings(Collector *collector, pid_t pid)
{
    MONITOR_HOLD(&collector->monitor);
    TargetProcess *process = roster_find_process(collector->roster, pid);
    if (process)
        process->stale_mappings = true;
}

void collector_note_lost(Collector *collector, uint64_t count)
{
    MONITOR_HOLD(&collector->monitor);
    collector->batch.lost += count;
    roster_mark_all_stale(collector->roster);
}

static uint64_t profile_time(const Collector *collector, uint64_t time_ns)
{
    bool later = collector->clock_runs && time_ns > collector->clock_since_ns;
    return collector->clock_base_ns + (later ? time_ns - collector->clock_since_ns : 0);
}

// Closes a sample whose frames were appended from `first_frame` on.
static void end_sample(Collector *collector, TargetThread *thread, guint first_frame,
                       BatchSample sample)
{
    if (thread) {
        sample.thread = thread->label;
        memcpy(sample.thread.process_name, thread->process->name, THREAD_NAME_SIZE);
    }
    sample.monotonic_ns = sample.time_ns;
    sample.time_ns = profile_time(collector, sample.time_ns);
    sample.depth = collector->batch.frames->len - first_frame;
    g_array_append_val(collector->batch.samples, sample);
    if (sample.counts_in & TIME_CPU) {
        collector->covered_ns += sample.tally.weight;
        if (thread)
            thread->covered_ns += sample.tally.weight;
    }
}

static bool reaches_root(WalkEnd end)
{
    return end == WALK_COMPLETE || end == WALK_JOINED;
}

// A JIT reuses addresses, so its frames are tied now to the code that is there.
static void pin_jit_frames(Collector *collector, Frame *frames, size_t depth)
{
    GPtrArray *jits = collector->jit_modules;
    for (Frame *frame = frames; frame < frames + depth; frame++) {
        while (jits->len <= frame->module) {
            Module *module = module_set_get(collector->options.modules, jits->len);
            g_ptr_array_add(jits, module_kind(module) == MODULE_JIT ? module : NULL);
        }
        if (jits->pdata[frame->module])
            frame->address = module_pin_jit_address(jits->pdata[frame->module], frame->address);
    }
}

static void append_walk(Collector *collector, GArray *frames, Walk walk)
{
    guint first = frames->len;
    g_array_append_vals(frames, walk.frames, (guint)walk.depth);
    if (walk.depth > 0)
        pin_jit_frames(collector, &g_array_index(frames, Frame, first), walk.depth);
    if (!reaches_root(walk.end))
        g_array_append_val(frames, collector->truncated);
}

static void keep_stack(Collector *collector, KeptStack *kept, Walk walk, uint64_t time_ns)
{
    if (!kept->frames)
        kept->frames = g_array_new(FALSE, FALSE, sizeof(Frame));
    g_array_set_size(kept->frames, 0);
    append_walk(collector, kept->frames, walk);
    kept->time_ns = time_ns;
}

static void append_kernel_frames(Collector *collector, const uint64_t *addresses, size_t depth)
{
    if (depth > 0 && !collector->kernel)
        collector->kernel = module_id(module_set_kernel(collector->options.modules));
    for (size_t i = 0; i < depth; i++) {
        Frame frame = {.address = addresses[i] - (i > 0), .module = collector->kernel};
        g_array_append_val(collector->batch.frames, frame);
    }
}

void collector_note_uprobe(Collector *collector, uint64_t address)
{
    MONITOR_HOLD(&collector->monitor);
    g_hash_table_add(collector->uprobes, GSIZE_TO_POINTER(address));
}

// The program counter is then just past the trap's one byte, or in the page where the kernel steps
// a copy of the instruction. Unwinding from either would invent a caller.
static bool is_in_uprobe(Collector *collector, AddressSpace *space, const RunningSample *sample)
{
    if (g_hash_table_size(collector->uprobes) == 0)
        return false;
    uint64_t pc = sample->capture.registers.value[REGISTER_PC];
    const Region *region = address_space_find(space, pc);
    return (region && g_str_equal(region->mapping.path, "[uprobes]")) ||
           (sample->kernel_depth &&
            g_hash_table_contains(collector->uprobes, GSIZE_TO_POINTER(pc - 1)));
}

static Walk walk_sample(Collector *collector, TargetThread *thread, const RunningSample *sample)
{
    // Between exec and its first instruction, and on its way out, a thread has only a kernel stack.
    if (!sample->capture.registers.known)
        return (Walk){.end = sample->kernel_depth ? WALK_COMPLETE : WALK_STUCK};
    AddressSpace *space = roster_address_space(thread->process);
    if (is_in_uprobe(collector, space, sample))
        return (Walk){.frames = &collector->probe_overhead, .depth = 1, .end = WALK_COMPLETE};
    if (sample->walk)
        return sample->walk(sample->walk_data, collector->walker, space, &sample->capture);
    return walker_walk(collector->walker, space, &sample->capture);
}

WalkEnd collector_add_sample(Collector *collector, const RunningSample *sample)
{
    MONITOR_HOLD(&collector->monitor);
    Batch *batch = &collector->batch;
    if (batch->frames->len > MOST_PENDING_FRAMES) {
        batch->lost++;
        return WALK_STUCK;
    }
    const Capture *capture = &sample->capture;
    TargetThread *thread = roster_thread(collector->roster, capture->pid, capture->tid);
    Walk walk = walk_sample(collector, thread, sample);

    size_t kernel_depth = MIN(sample->kernel_depth, collector->options.max_depth);
    if (walk.frames == &collector->probe_overhead)
        kernel_depth = 0;
    if (kernel_depth + walk.depth > collector->options.max_depth) {
        walk.depth = collector->options.max_depth - kernel_depth;
        walk.end = WALK_TOO_DEEP;
    }
    guint first_frame = batch->frames->len;
    append_kernel_frames(collector, sample->kernel_frames, kernel_depth);
    append_walk(collector, batch->frames, walk);
    end_sample(collector, thread, first_frame,
               (BatchSample){.time_ns = capture->time_ns,
                             .tally = {.weight = sample->weight_ns, .samples = 1},
                             .counts_in = collector->running_counts_in});
    batch->complete += reaches_root(walk.end);
    batch->joined += walk.end == WALK_JOINED;
    if (collector->running_counts_in & TIME_WALL)
        keep_stack(collector, &thread->running, walk, capture->time_ns);
    return walk.end;
}

static void swap_blocked_stacks(TargetThread *thread)
{
    KeptStack before = thread->blocked_before;
    thread->blocked_before = thread->blocked;
    thread->blocked = before;
}

void collector_keep_blocked_stack(Collector *collector, const Capture *capture)
{
    MONITOR_HOLD(&collector->monitor);
    TargetThread *thread = roster_thread(collector->roster, capture->pid, capture->tid);
    Walk walk = walker_walk(collector->walker, roster_address_space(thread->process), capture);
    // This stack may be kept for a long time, and a library in it may not have been reported yet.
    if (walk.end == WALK_STUCK && capture->time_ns >= collector->reread_due_ns) {
        collector->reread_due_ns = capture->time_ns + NS_PER_SECOND;
        thread->process->stale_mappings = true;
        walk = walker_walk(collector->walker, roster_address_space(thread->process), capture);
    }
    swap_blocked_stacks(thread);
    keep_stack(collector, &thread->blocked, walk, capture->time_ns);
}

void collector_drop_blocked_stack(Collector *collector, pid_t tid)
{
    MONITOR_HOLD(&collector->monitor);
    TargetThread *thread = roster_find_thread(collector->roster, tid);
    if (thread)
        swap_blocked_stacks(thread);
}

bool collector_add_wait(Collector *collector, pid_t tid, uint64_t time_ns, uint64_t weight_ns,
                        const char *reason, bool runnable)
{
    Frame marker = marker_frame(reason);
    MONITOR_HOLD(&collector->monitor);
    GArray *frames = collector->batch.frames;
    TargetThread *thread = roster_find_thread(collector->roster, tid);
    if (!thread || frames->len > MOST_PENDING_FRAMES)
        return false;
    bool ran_last = runnable && thread->running.time_ns > thread->blocked.time_ns;
    const GArray *stack = ran_last ? thread->running.frames : thread->blocked.frames;
    if (runnable && !stack)
        return false;
    guint first_frame = frames->len;
    g_array_append_val(frames, marker);
    if (stack)
        g_array_append_vals(frames, stack->data, stack->len);
    else
        g_array_append_val(frames, collector->truncated);
    end_sample(collector, thread, first_frame,
               (BatchSample){.time_ns = time_ns - weight_ns / 2,
                             .tally = {.weight = weight_ns, .samples = 1},
                             .counts_in = TIME_WALL});
    return true;
}

void collector_note_never_idle(Collector *collector, pid_t tid)
{
    MONITOR_HOLD(&collector->monitor);
    TargetThread *thread = roster_find_thread(collector->roster, tid);
    if (thread)
        thread->label.never_idle = true;
}

void collector_add_unsampled(Collector *collector, pid_t pid, pid_t tid, uint64_t weight_ns,
                             uint64_t span_ns)
{
    Frame marker = marker_frame(UNSAMPLED_MARKER);
    uint64_t start_ns = monotonic_ns() - span_ns;
    uint64_t slices = CLAMP(span_ns / UNSAMPLED_SLICE_NS, 1, MOST_UNSAMPLED_SLICES);
    MONITOR_HOLD(&collector->monitor);
    TargetThread *thread = tid ? roster_thread(collector->roster, pid, tid) : NULL;
    BatchSample sample = {.thread = {.pid = pid, .name = "[exited]"},
                          .counts_in = collector->running_counts_in};
    const TargetProcess *process = roster_find_process(collector->roster, pid);
    if (process)
        memcpy(sample.thread.process_name, process->name, THREAD_NAME_SIZE);
    for (uint64_t i = 0; i < slices; i++) {
        sample.time_ns = start_ns + span_ns * (2 * i + 1) / (2 * slices);
        sample.tally.weight = weight_ns * (i + 1) / slices - weight_ns * i / slices;
        g_array_append_val(collector->batch.frames, marker);
        end_sample(collector, thread, collector->batch.frames->len - 1, sample);
    }
}

static void list_thread(G_GNUC_UNUSED gpointer tid, gpointer value, gpointer list)
{
    const TargetThread *thread = value;
    LiveThread live = {thread->label.pid, thread->label.tid, thread->born_ns, thread->covered_ns};
    g_array_append_val(list, live);
}

GArray *collector_list_threads(Collector *collector)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(LiveThread));
    MONITOR_HOLD(&collector->monitor);
    g_hash_table_foreach(roster_threads(collector->roster), list_thread, list);
    return list;
}

uint32_t collector_thread_count(Collector *collector)
{
    MONITOR_HOLD(&collector->monitor);
    return g_hash_table_size(roster_threads(collector->roster));
}

uint64_t collector_covered_ns(Collector *collector)
{
    MONITOR_HOLD(&collector->monitor);
    return collector->covered_ns;
}

bool collector_with_address_space(Collector *collector, pid_t pid,
                                  void (*use)(void *data, AddressSpace *space), void *data)
{
    MONITOR_HOLD(&collector->monitor);
    TargetProcess *process = roster_find_process(collector->roster, pid);
    if (process)
        use(data, roster_address_space(process));
    return process != NULL;
}

void collector_set_waiting(Collector *collector, bool waiting)
{
    MONITOR_HOLD(&collector->monitor);
    collector->running_counts_in = waiting ? TIME_BOTH : TIME_CPU;
}

// Returns what the profile's clock says now.
static uint64_t rebase_clock(Collector *collector)
{
    uint64_t now = monotonic_ns();
    collector->clock_base_ns = profile_time(collector, now);
    collector->clock_since_ns = now;
    return collector->clock_base_ns;
}

void collector_run_clock(Collector *collector)
{
    MONITOR_HOLD(&collector->monitor);
    rebase_clock(collector);
    collector->clock_runs = true;
}

void collector_stop_clock(Collector *collector)
{
    MONITOR_HOLD(&collector->monitor);
    rebase_clock(collector);
    collector->clock_runs = false;
}

void collector_set_clock(Collector *collector, uint64_t profile_ns)
{
    MONITOR_HOLD(&collector->monitor);
    rebase_clock(collector);
    collector->clock_base_ns = profile_ns;
}

void collector_swap_batch(Collector *collector, Batch *batch, bool restart_clock)
{
    Batch empty = {.samples = g_array_set_size(batch->samples, 0),
                   .frames = g_array_set_size(batch->frames, 0)};
    MONITOR_HOLD(&collector->monitor);
    *batch = collector->batch;
    collector->batch = empty;
    batch->end_ns = profile_time(collector, monotonic_ns());
    if (restart_clock) {
        batch->end_ns = rebase_clock(collector);
        collector->clock_base_ns = 0;
    }
}
