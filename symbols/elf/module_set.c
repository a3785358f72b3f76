#include "symbols/elf/mapped_file.h"
#include "symbols/elf/module_private.h"
#include "symbols/elf/names/perf_map.h"
#include "symbols/elf/process_image.h"

#include <inttypes.h>
#include <string.h>

#define DELETED_SUFFIX " (deleted)"

static void free_module(void *data)
{
    Module *module = data;
    for (ModulePart *part = module->parts; part < module->parts + PART_COUNT; part++) {
        if (part->value)
            part->free(part->value);
    }
    g_clear_pointer(&module->elf, elf_file_free);
    g_clear_pointer(&module->perf_map, perf_map_free);
    g_free(module->path);
    g_free(module->problem);
    g_free(module);
}

ModuleSet *module_set_new(const ModuleSetOptions *options)
{
    ModuleSet *set = g_new0(ModuleSet, 1);
    set->options = *options;
    set->options.debug_dirs = g_strdupv(options->debug_dirs);
    set->pool = file_pool_new();
    set->roots = target_roots_new();
    set->modules = g_ptr_array_new_with_free_func(free_module);
    set->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return set;
}

void module_set_free(ModuleSet *set)
{
    g_hash_table_unref(set->by_identity);
    g_ptr_array_unref(set->modules);
    target_roots_free(set->roots);
    file_pool_free(set->pool);
    g_strfreev(set->options.debug_dirs);
    g_free(set);
}

void module_set_cancel_downloads(ModuleSet *set)
{
    g_atomic_int_set(&set->downloads_cancelled, TRUE);
}

// The caller holds the lock until it has filled in the rest.
static Module *add_module(ModuleSet *set, ModuleKind kind, const char *path)
{
    Module *module = g_new0(Module, 1);
    *module = (Module){.set = set, .kind = kind, .path = g_strdup(path), .root = OWN_ROOT};
    g_ptr_array_add(set->modules, module);
    module->id = set->modules->len;
    return module;
}

static Module *find_known(ModuleSet *set, const char *identity)
{
    HOLD_LOCK(&set->lock);
    return g_hash_table_lookup(set->by_identity, identity);
}

static Module *open_vdso(ModuleSet *set, const Mapping *mapping)
{
    bool is_32_bit = mapping->end <= UINT32_MAX;
    const char *identity = is_32_bit ? "32-bit vdso" : "vdso";
    HOLD_LOCK(&set->lock);
    Module *module = g_hash_table_lookup(set->by_identity, identity);
    if (!module) {
        module = add_module(set, MODULE_ELF, VDSO_PATH);
        module->elf = is_32_bit ? NULL : process_image_of_vdso(set->pool);
        g_hash_table_insert(set->by_identity, g_strdup(identity), module);
    }
    return module;
}

// What tells this file's contents from all others, even where a mapping's numbers do not.
static char *identify_contents(const ElfFile *elf)
{
    const struct stat *status = &elf->status;
    return g_strdup_printf("contents %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 ".%lx %s",
                           status->st_dev, status->st_ino, status->st_size, status->st_mtim.tv_sec,
                           status->st_mtim.tv_nsec, elf->build_id);
}

// A copy does not keep its inode's number from being given to another file.
static bool is_surely_mapped(const ElfFile *elf, pid_t pid, const Mapping *mapping)
{
    return elf->is_copy ? process_image_compare(pid, mapping, elf) == IMAGE_SAME
                        : mapped_file_has_identity(elf, mapping);
}

static Module *open_file(ModuleSet *set, pid_t pid, const Mapping *mapping)
{
    g_autofree char *identity = g_strdup_printf("%" PRIx64 " %" PRIx64 " %s", mapping->device,
                                                mapping->inode, mapping->path);
    Module *known = find_known(set, identity);
    bool is_stale = known && known->elf && !elf_file_is_intact(known->elf);
    if (known && known->elf && !is_stale && is_surely_mapped(known->elf, pid, mapping))
        return known;

    g_autoptr(GError) error = NULL;
    pid_t tid = live_thread_of(pid);
    int root = target_roots_find(set->roots, tid);
    g_autoptr(ElfFile) elf =
        mapping->path[0] == '/' ? mapped_file_open(set->pool, tid, root, mapping, &error) : NULL;
    if (!elf && known && !is_stale)
        return known;

    g_autofree char *contents = elf ? identify_contents(elf) : NULL;
    HOLD_LOCK(&set->lock);
    Module *module = contents ? g_hash_table_lookup(set->by_identity, contents) : NULL;
    if (!module || (is_stale && module == known)) {
        module = add_module(set, MODULE_ELF, mapping->path);
        module->root = root;
        module->elf = g_steal_pointer(&elf);
        module->problem = error ? g_strdup(error->message) : NULL;
        if (contents)
            g_hash_table_insert(set->by_identity, g_steal_pointer(&contents), module);
    }
    g_hash_table_insert(set->by_identity, g_steal_pointer(&identity), module);
    return module;
}

Module *module_set_open(ModuleSet *set, pid_t pid, const Mapping *mapping)
{
    if (g_str_equal(mapping->path, VDSO_PATH))
        return open_vdso(set, mapping);
    g_autofree char *path = g_strdup(mapping->path);
    if (g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    Mapping plain = *mapping;
    plain.path = path;
    return open_file(set, pid, &plain);
}

Module *module_set_kernel(ModuleSet *set)
{
    HOLD_LOCK(&set->lock);
    if (!set->kernel)
        set->kernel = add_module(set, MODULE_KERNEL, "[kernel]");
    return set->kernel;
}

Module *module_set_add_jit(ModuleSet *set, pid_t pid)
{
    pid_t tid = live_thread_of(pid);
    PerfMap *map = perf_map_new(set->pool, tid, target_roots_find(set->roots, tid));
    HOLD_LOCK(&set->lock);
    Module *module = add_module(set, MODULE_JIT, "[jit]");
    module->perf_map = map;
    return module;
}

uint32_t module_set_count(ModuleSet *set)
{
    HOLD_LOCK(&set->lock);
    return set->modules->len;
}

Module *module_set_get(ModuleSet *set, uint32_t id)
{
    HOLD_LOCK(&set->lock);
    return id >= 1 && id <= set->modules->len ? set->modules->pdata[id - 1] : NULL;
}
