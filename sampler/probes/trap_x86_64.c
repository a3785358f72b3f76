#include "sampler/probes/trap.h"

#include "sampler/error.h"
#include "symbols/unwind/cursor.h"

#include <asm/perf_regs.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

// A trace event's common fields and its address come before its arguments.
enum { RAW_HEADER_SIZE = 16 };

// Enough to pair calls, and for the values that are most often asked for.
#define ALWAYS_SEEN                                                                                \
    (1U << REGISTER_SP | 1U << REGISTER_RAX | 1U << REGISTER_RDI | 1U << GOROUTINE_REGISTER)

static const uint8_t perf_numbers[REGISTER_COUNT] = {
    PERF_REG_X86_AX,  PERF_REG_X86_DX,  PERF_REG_X86_CX,  PERF_REG_X86_BX,  PERF_REG_X86_SI,
    PERF_REG_X86_DI,  PERF_REG_X86_BP,  PERF_REG_X86_SP,  PERF_REG_X86_R8,  PERF_REG_X86_R9,
    PERF_REG_X86_R10, PERF_REG_X86_R11, PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14,
    PERF_REG_X86_R15, PERF_REG_X86_IP};

static bool same_loads(const Variable *a, const Variable *b)
{
    return a->load_count == b->load_count && a->dwarf_register == b->dwarf_register &&
           a->offset == b->offset &&
           memcmp(a->loads, b->loads, a->load_count * sizeof *a->loads) == 0;
}

bool lookout_serves(const Lookout *have, const Lookout *want)
{
    return have->module == want->module && have->site.address == want->site.address &&
           !(want->registers & ~(have->registers | ALWAYS_SEEN)) &&
           (want->site.kind != SITE_ENTRY || have->site.pushed == want->site.pushed) &&
           (!want->fetched.load_count || same_loads(&have->fetched, &want->fetched));
}

// All sites of an event must have arguments of the same names and types.
static char *describe_uprobe(const Lookout *lookout, size_t index, int fd, uint64_t file_offset)
{
    const Variable *value = &lookout->fetched;
    unsigned loads = value->load_count;
    g_autofree char *fetch = loads ? value_fetch_text(value, loads) : g_strdup("\\0");
    g_autofree char *pointer = loads ? value_fetch_text(value, loads - 1) : g_strdup("\\0");
    return g_strdup_printf("/proc/self/fd/%d:0x%" PRIx64
                           " site=\\%zu:u64 from=+%d(%%sp):u64 value=%s:u64 pointer=%s:u64",
                           fd, file_offset, index, lookout->site.pushed, fetch, pointer);
}

static void close_fd(void *fd)
{
    close(*(int *)fd);
}

static GArray *new_fds(void)
{
    GArray *fds = g_array_new(false, false, sizeof(int));
    g_array_set_clear_func(fds, close_fd);
    return fds;
}

// The path is a descriptor's, so it is the mapped file even if deleted or in another namespace.
static bool define_uprobes(Trap *trap, const Lookout *lookouts, size_t count, GError **error)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) fds = new_fds();
    int fd = -1;
    for (size_t i = 0; i < count; i++) {
        const Lookout *lookout = &lookouts[i];
        if (i == 0 || lookout->module != lookout[-1].module) {
            fd = module_open_file(lookout->module);
            g_array_append_val(fds, fd);
        }
        Extent segment;
        if (fd < 0 || !module_find_segment(lookout->module, lookout->site.address, &segment))
            return sampler_fail(error, SAMPLER_ERROR_FAILED, "cannot open %s",
                                module_path(lookout->module));
        uint64_t offset = lookout->site.address - segment.address + segment.file_offset;
        g_ptr_array_add(sites, describe_uprobe(lookout, i, fd, offset));
    }
    uint64_t id = 0;
    trap->name = tracefs_define(trap->tracefs, sites, &id, error);
    trap->attr.type = PERF_TYPE_TRACEPOINT;
    trap->attr.config = id;
    trap->attr.sample_type |= PERF_SAMPLE_RAW;
    return trap->name != NULL;
}

static void define_breakpoint(Trap *trap, const Lookout *lookout)
{
    struct perf_event_attr *attr = &trap->attr;
    attr->type = PERF_TYPE_BREAKPOINT;
    attr->bp_type = HW_BREAKPOINT_X;
    attr->bp_addr = lookout->bias + lookout->site.address;
    attr->bp_len = sizeof(long);
    attr->exclude_kernel = attr->exclude_hv = 1;
    attr->remove_on_exec = 1; // another program has other code at that address
    attr->sample_type |= PERF_SAMPLE_STACK_USER;
    uint32_t stack_size = sizeof(uint64_t);
    if (lookout->fetched.load_count)
        value_stack_size(&lookout->fetched, &stack_size);
    attr->sample_stack_user = stack_size;
}

Trap *trap_new(Tracefs *tracefs, const Lookout *lookouts, size_t count, GError **error)
{
    g_autoptr(Trap) trap = g_new0(Trap, 1);
    trap->tracefs = tracefs;
    trap->own_fds = new_fds();
    trap->attr = (struct perf_event_attr){.sample_period = 1,
                                          .sample_type = PERF_SAMPLE_REGS_USER,
                                          .sample_regs_user = 1U << PERF_REG_X86_FLAGS,
                                          .disabled = 1,
                                          .task = 1};
    uint32_t wanted = ALWAYS_SEEN;
    for (size_t i = 0; i < count; i++)
        wanted |= lookouts[i].registers;
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        trap->attr.sample_regs_user |= (uint64_t)(wanted >> i & 1) << perf_numbers[i];
    if (!tracefs)
        define_breakpoint(trap, lookouts);
    else if (!define_uprobes(trap, lookouts, count, error))
        return NULL;
    return g_steal_pointer(&trap);
}

bool trap_open(Trap *trap, const RingSet *rings, pid_t pid, bool children, GError **error)
{
    if (trap->attr.remove_on_exec) {
        trap->group = event_group_open(rings, &trap->attr, pid, children, NULL);
        trap->attr.remove_on_exec = trap->group != NULL; // new in Linux 5.13
    }
    if (!trap->group)
        trap->group = event_group_open(rings, &trap->attr, pid, children, error);
    return trap->group &&
           (event_group_missed_threads(trap->group) == 0 ||
            sampler_fail(error, SAMPLER_ERROR_FAILED,
                         "too few file descriptors to probe every thread; raise `ulimit -n`"));
}

void trap_free(Trap *trap)
{
    g_clear_pointer(&trap->group, event_group_free);
    g_array_unref(trap->own_fds);
    if (trap->name)
        tracefs_undefine(trap->tracefs, trap->name);
    g_free(trap->name);
    g_free(trap);
}

static bool read_registers(Cursor *body, uint64_t mask, Sight *sight)
{
    if (cursor_word(body) != PERF_SAMPLE_REGS_ABI_64)
        return false;
    uint64_t values[PERF_REG_X86_64_MAX] = {0};
    for (uint64_t left = mask; left; left &= left - 1)
        values[__builtin_ctzll(left)] = cursor_word(body);
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        sight->registers.value[i] = values[perf_numbers[i]];
    sight->flags = values[PERF_REG_X86_FLAGS];
    return true;
}

bool trap_read(const Trap *trap, const Record *record, uint32_t *lookout, Sight *sight)
{
    Cursor body = cursor_over(record->body, record->body_size);
    *lookout = 0;
    *sight = (Sight){.fetched = trap->tracefs != NULL};
    if (trap->tracefs) {
        Cursor raw = cursor_take(&body, cursor_unsigned(&body, sizeof(uint32_t)));
        cursor_take(&raw, RAW_HEADER_SIZE);
        *lookout = (uint32_t)cursor_word(&raw);
        sight->return_address = cursor_word(&raw);
        sight->value = cursor_word(&raw);
        sight->pointer = cursor_word(&raw);
        return !raw.failed && read_registers(&body, trap->attr.sample_regs_user, sight);
    }
    if (!read_registers(&body, trap->attr.sample_regs_user, sight))
        return false;
    Cursor stack = cursor_take(&body, cursor_word(&body));
    uint64_t copied = cursor_word(&body);
    stack = cursor_over(stack.at, MIN(copied, cursor_left(&stack)));
    sight->stack = stack.at;
    sight->stack_size = cursor_left(&stack);
    sight->return_address = cursor_word(&stack);
    return true;
}
