#include "model/store/import.h"

#include <string.h>

// In a table of new ids: not looked at yet, and a location that is left out.
#define UNSEEN NO_ID
#define LEFT_OUT (NO_ID - 1)

struct Import {
    Profile *into;
    ImportSource source;
    uint32_t *modules, *locations, *stacks, *threads; // the new id of each of the source's
    GArray *lines, *path;                             // scratch
};

static uint32_t *unseen_ids(size_t count)
{
    uint32_t *ids = g_new(uint32_t, count + 1);
    return memset(ids, 0xff, (count + 1) * sizeof *ids);
}

// Two builds of one name stay two modules, so that each keeps its addresses. Queries still show
// their functions as one.
static ModuleId *import_modules(Profile *into, Profile *from)
{
    g_autoptr(GHashTable) by_build_id = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (ModuleId id = profile_module_count(into) - 1; id > MARKER_MODULE; id--) {
        const ModuleInfo *module = profile_module(into, id);
        g_hash_table_insert(*module->build_id ? by_build_id : by_name,
                            (char *)(*module->build_id ? module->build_id : module->name),
                            GUINT_TO_POINTER(id));
    }
    ModuleId *ids = g_new0(ModuleId, profile_module_count(from));
    for (ModuleId id = 1; id < profile_module_count(from); id++) {
        const ModuleInfo *module = profile_module(from, id);
        ids[id] =
            GPOINTER_TO_UINT(*module->build_id ? g_hash_table_lookup(by_build_id, module->build_id)
                                               : g_hash_table_lookup(by_name, module->name));
        if (ids[id] == MARKER_MODULE) {
            ids[id] = profile_module_count(into);
            profile_set_module(into, ids[id], module);
        }
    }
    return ids;
}

Import *import_new(Profile *into, const ImportSource *source)
{
    Import *import = g_new(Import, 1);
    *import = (Import){.into = into,
                       .source = *source,
                       .modules = import_modules(into, source->from),
                       .locations = unseen_ids(profile_location_count(source->from)),
                       .stacks = unseen_ids(source->stack_count),
                       .threads = unseen_ids(source->thread_count),
                       .lines = ARRAY_OF(Line),
                       .path = ARRAY_OF(StackId)};
    import->stacks[ROOT_STACK] = ROOT_STACK;
    return import;
}

void import_free(Import *import)
{
    g_array_unref(import->path);
    g_array_unref(import->lines);
    g_free(import->threads);
    g_free(import->stacks);
    g_free(import->locations);
    g_free(import->modules);
    g_free(import);
}

static LocationId import_location(Import *import, LocationId id)
{
    const ImportSource *source = &import->source;
    GArray *lines = g_array_set_size(import->lines, 0);
    source->lines_of(source->data, id, lines);
    if (lines->len == 0)
        return LEFT_OUT;
    Frame frame = profile_location_frame(source->from, id);
    frame.module = import->modules[frame.module];
    for (uint32_t i = 0; i < lines->len; i++) {
        Line *line = &g_array_index(lines, Line, i);
        *line = store_import_line(import->into, frame.module, source->from, *line);
    }
    return store_add_named_location(import->into, frame, (const Line *)lines->data, lines->len);
}

static StackId import_stack(Import *import, StackId id)
{
    const Stack *stacks = import->source.stacks;
    GArray *path = g_array_set_size(import->path, 0);
    for (; import->stacks[id] == UNSEEN; id = stacks[id].caller)
        g_array_append_val(path, id);
    StackId stack = import->stacks[id];
    for (uint32_t i = path->len; i-- > 0;) {
        id = g_array_index(path, StackId, i);
        LocationId *location = &import->locations[stacks[id].location];
        if (*location == UNSEEN)
            *location = import_location(import, stacks[id].location);
        if (*location != LEFT_OUT)
            stack = profile_add_callee(import->into, stack, *location);
        import->stacks[id] = stack;
    }
    return stack;
}

void import_record(Import *import, Record record)
{
    Profile *into = import->into;
    ThreadId *thread = &import->threads[record.thread];
    if (*thread == UNSEEN)
        *thread = profile_set_thread(into, &import->source.threads[record.thread]);
    record.thread = *thread & THREAD_BITS_MASK;
    record.stack = import_stack(import, record.stack);
    if (record.stack == ROOT_STACK)
        record.stack = profile_add_callee(into, ROOT_STACK,
                                          profile_add_location(into, marker_frame(HIDDEN_MARKER)));
    fact_log_add(into->facts, &record);
}

void import_probes(Import *import, int64_t shift_ns)
{
    Renumbering ids = {.stacks = import->stacks,
                       .stack_count = import->source.stack_count,
                       .threads = import->threads,
                       .thread_count = import->source.thread_count};
    probes_merge_at(import->into->probes, import->source.from->probes, &ids, shift_ns);
}

void import_info(Profile *into, const ProfileInfo *info)
{
    into->info = *info;
    into->info.name = profile_intern(into, info->name);
    into->info.command = profile_intern(into, info->command);
    into->info.engine = profile_intern(into, info->engine);
    into->info.sample_type = profile_intern(into, info->sample_type);
    into->info.unit = profile_intern(into, info->unit);
}
