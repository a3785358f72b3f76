// A profile's life, and its modules.
#include "model/store/store.h"

#include <string.h>

G_DEFINE_QUARK(ptop_profile_error, profile_error)

Profile *profile_new(void)
{
    Profile *profile = g_atomic_rc_box_new0(Profile);
    pthread_mutex_init(&profile->mutex, NULL);
    profile->strings = string_pool_new();
    const char *empty = profile_intern(profile, "");
    profile->info = (ProfileInfo){.name = empty,
                                  .command = empty,
                                  .engine = empty,
                                  .sample_type = profile_intern(profile, "cpu"),
                                  .unit = profile_intern(profile, "ns")};
    profile->modules = ARRAY_OF(ModuleInfo);
    profile->functions = ARRAY_OF(Function);
    profile->lines = ARRAY_OF(Line);
    profile->locations = ARRAY_OF(Location);
    profile->renamed = ARRAY_OF(LocationId);
    profile->threads = ARRAY_OF(ThreadInfo);
    profile->tree = stack_tree_new();
    profile->facts = fact_log_new();
    profile->probes = probes_new();
    profile_set_module(profile, MARKER_MODULE, &(ModuleInfo){.kind = FRAME_UNKNOWN});
    return profile;
}

Profile *profile_copy(Profile *profile)
{
    Profile *copy = g_atomic_rc_box_new0(Profile);
    pthread_mutex_init(&copy->mutex, NULL);
    copy->strings = string_pool_ref(profile->strings);
    copy->info = profile->info;
    copy->modules = g_array_copy(profile->modules);
    copy->functions = g_array_copy(profile->functions);
    copy->lines = g_array_copy(profile->lines);
    copy->locations = g_array_copy(profile->locations);
    copy->renamed = ARRAY_OF(LocationId);
    copy->threads = g_array_copy(profile->threads);
    copy->function_index = id_index_copy(&profile->function_index);
    copy->location_index = id_index_copy(&profile->location_index);
    copy->thread_index = id_index_copy(&profile->thread_index);
    copy->thread_changes = profile->thread_changes;
    copy->tree = stack_tree_copy(&profile->tree);
    copy->facts = fact_log_copy(profile->facts);
    copy->probes = probes_new();
    probes_merge(copy->probes, profile->probes, NULL);
    return copy;
}

Profile *profile_ref(Profile *profile)
{
    return g_atomic_rc_box_acquire(profile);
}

static void clear_profile(void *data)
{
    Profile *profile = data;
    probes_free(profile->probes);
    g_clear_pointer(&profile->undo_facts, fact_log_free);
    fact_log_free(profile->facts);
    store_replace_tree(profile, (StackTree){0});
    id_index_clear(&profile->thread_index);
    id_index_clear(&profile->location_index);
    id_index_clear(&profile->function_index);
    g_array_unref(profile->threads);
    g_array_unref(profile->renamed);
    g_array_unref(profile->locations);
    g_array_unref(profile->lines);
    g_array_unref(profile->functions);
    g_array_unref(profile->modules);
    string_pool_unref(profile->strings);
    pthread_mutex_destroy(&profile->mutex);
}

void profile_unref(Profile *profile)
{
    g_atomic_rc_box_release_full(profile, clear_profile);
}

Probes *profile_probes(Profile *profile)
{
    return profile->probes;
}

void profile_lock(Profile *profile)
{
    pthread_mutex_lock(&profile->mutex);
}

void profile_unlock(Profile *profile)
{
    pthread_mutex_unlock(&profile->mutex);
}

ProfileInfo *profile_info(Profile *profile)
{
    return &profile->info;
}

const char *profile_intern(Profile *profile, const char *text)
{
    return string_pool_add(profile->strings, text ? text : "");
}

void profile_set_module(Profile *profile, ModuleId id, const ModuleInfo *module)
{
    ModuleInfo kept = {.path = profile_intern(profile, module->path),
                       .build_id = profile_intern(profile, module->build_id),
                       .kind = module->kind};
    const char *slash = strrchr(kept.path, '/');
    const char *last_part = slash ? slash + 1 : kept.path;
    kept.name = profile_intern(profile, module->name ? module->name : last_part);
    while (profile->modules->len <= id)
        g_array_append_val(profile->modules, kept);
    g_array_index(profile->modules, ModuleInfo, id) = kept;
}

uint32_t profile_module_count(Profile *profile)
{
    return profile->modules->len;
}

const ModuleInfo *profile_module(Profile *profile, ModuleId id)
{
    return &g_array_index(profile->modules, ModuleInfo, id);
}
