#include "sampler/ptrace/second_opinion.h"

#include "symbols/unwind/table.h"

#include <libunwind-ptrace.h>

// libunwind exports this for programs that find the tables themselves, but no header declares it.
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                               unw_proc_info_t *info, int need_unwind_info, void *argument);

#define MOST_DEAD_ENDS 4096

struct SecondOpinion {
    unw_addr_space_t cache;
    pid_t cached_pid;
    size_t max_depth;
    GArray *frames;
    GHashTable *dead_ends; // the frames where libunwind got no further either
};

// What libunwind hands to each accessor.
typedef struct {
    void *thread; // libunwind-ptrace's
    AddressSpace *space;
} Context;

// libunwind-ptrace's own search opens files by path, aborts on a header without a table, and misses
// the tables of the vDSO and of files that lld linked.
static int find_proc_info(unw_addr_space_t cache, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    const Context *context = argument;
    const Region *region = address_space_find(context->space, ip);
    SearchTable table;
    // Any error but UNW_ENOINFO keeps libunwind from guessing a caller.
    if (!region || !unwind_table_search_table(module_unwind_table(region->module), &table))
        return -UNW_EINVAL;
    unw_dyn_info_t description = {
        .start_ip = region->mapping.start,
        .end_ip = region->mapping.end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = table.base + region->bias,
                  .table_data = table.address + region->bias,
                  .table_len = table.size / sizeof(unw_word_t)},
    };
    int result = search_unwind_table(cache, ip, &description, info, need_unwind_info, argument);
    return result == -UNW_ENOINFO ? -UNW_EINVAL : result;
}

static void put_unwind_info(G_GNUC_UNUSED unw_addr_space_t cache,
                            G_GNUC_UNUSED unw_proc_info_t *info, G_GNUC_UNUSED void *argument)
{
}

static int no_dynamic_info(G_GNUC_UNUSED unw_addr_space_t cache, G_GNUC_UNUSED unw_word_t *list,
                           G_GNUC_UNUSED void *argument)
{
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t cache, unw_word_t address, unw_word_t *value, int write,
                      void *argument)
{
    const Context *context = argument;
    return write ? -UNW_EINVAL : _UPT_access_mem(cache, address, value, 0, context->thread);
}

static int access_reg(unw_addr_space_t cache, unw_regnum_t number, unw_word_t *value, int write,
                      void *argument)
{
    const Context *context = argument;
    return write ? -UNW_EREADONLYREG : _UPT_access_reg(cache, number, value, 0, context->thread);
}

static int no_fpreg(G_GNUC_UNUSED unw_addr_space_t cache, G_GNUC_UNUSED unw_regnum_t number,
                    G_GNUC_UNUSED unw_fpreg_t *value, G_GNUC_UNUSED int write,
                    G_GNUC_UNUSED void *argument)
{
    return -UNW_EBADREG;
}

SecondOpinion *second_opinion_new(size_t max_depth)
{
    unw_accessors_t accessors = {.find_proc_info = find_proc_info,
                                 .put_unwind_info = put_unwind_info,
                                 .get_dyn_info_list_addr = no_dynamic_info,
                                 .access_mem = access_mem,
                                 .access_reg = access_reg,
                                 .access_fpreg = no_fpreg};
    SecondOpinion *opinion = g_new(SecondOpinion, 1);
    *opinion = (SecondOpinion){.cache = unw_create_addr_space(&accessors, 0),
                               .max_depth = max_depth,
                               .frames = g_array_new(FALSE, FALSE, sizeof(Frame)),
                               .dead_ends = g_hash_table_new(NULL, NULL)};
    unw_set_caching_policy(opinion->cache, UNW_CACHE_GLOBAL);
    return opinion;
}

void second_opinion_free(SecondOpinion *opinion)
{
    unw_destroy_addr_space(opinion->cache);
    g_array_unref(opinion->frames);
    g_hash_table_unref(opinion->dead_ends);
    g_free(opinion);
}

void second_opinion_forget(SecondOpinion *opinion)
{
    opinion->cached_pid = 0;
}

static WalkEnd follow(SecondOpinion *opinion, Walker *walker, AddressSpace *space,
                      unw_cursor_t *cursor, bool *left_mappings)
{
    unw_word_t last_sp = 0;
    for (bool exact = true; opinion->frames->len < opinion->max_depth;) {
        unw_word_t pc = 0, sp = 0;
        unw_get_reg(cursor, UNW_REG_IP, &pc);
        unw_get_reg(cursor, UNW_REG_SP, &sp);
        const Region *region = address_space_find(space, pc - !exact);
        *left_mappings = !region;
        if (!region || (sp == last_sp && opinion->frames->len > 1))
            return WALK_STUCK;
        last_sp = sp;
        int stepped = unw_step(cursor);
        // This now tells whether the frame just left was a signal's trampoline.
        bool trampoline = stepped > 0 && unw_is_signal_frame(cursor) > 0;
        Frame frame = {pc - region->bias - (!exact && !trampoline), region->id};
        g_array_append_val(opinion->frames, frame);
        // libunwind also ends a walk without an error where it has lost its way.
        if (stepped <= 0)
            return walker_is_root(walker, region, pc, exact) ? WALK_COMPLETE : WALK_STUCK;
        exact = trampoline;
    }
    return WALK_TOO_DEEP;
}

Walk second_opinion_walk(SecondOpinion *opinion, Walker *walker, AddressSpace *space,
                         const Capture *capture)
{
    if (opinion->cached_pid != capture->pid)
        unw_flush_cache(opinion->cache, 0, 0);
    opinion->cached_pid = capture->pid;
    g_array_set_size(opinion->frames, 0);
    Context context = {_UPT_create(capture->tid), space};
    unw_cursor_t cursor;
    Walk walk = {.end = WALK_STUCK};
    if (unw_init_remote(&cursor, opinion->cache, &context) == 0)
        walk.end = follow(opinion, walker, space, &cursor, &walk.left_mappings);
    _UPT_destroy(context.thread);

    if (opinion->frames->len == 0) {
        Frame unknown = marker_frame(UNKNOWN_MARKER);
        g_array_append_val(opinion->frames, unknown);
    }
    walk.frames = (const Frame *)opinion->frames->data;
    walk.depth = opinion->frames->len;
    return walk;
}

Walk second_opinion_finish(SecondOpinion *opinion, Walker *walker, AddressSpace *space,
                           const Capture *capture, Walk stuck)
{
    Frame last = stuck.frames[stuck.depth - 1];
    gpointer key = GSIZE_TO_POINTER(last.address ^ (uint64_t)last.module << 48);
    if (g_hash_table_contains(opinion->dead_ends, key))
        return stuck;
    Walk walk = second_opinion_walk(opinion, walker, space, capture);
    if (walk.depth > stuck.depth && walk.frames[stuck.depth - 1].address == last.address)
        return walk;
    if (g_hash_table_size(opinion->dead_ends) == MOST_DEAD_ENDS)
        g_hash_table_remove_all(opinion->dead_ends);
    g_hash_table_add(opinion->dead_ends, key);
    return stuck;
}
