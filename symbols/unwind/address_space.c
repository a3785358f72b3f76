#include "symbols/address_space.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

struct AddressSpace {
    ModuleSet *modules;
    pid_t pid;
    GArray *regions; // of Region, by address; each owns its path
    Module *jit;
};

static void region_clear(void *data)
{
    Region *region = data;
    g_free((char *)region->mapping.path);
}

static GArray *regions_new(void)
{
    GArray *regions = g_array_new(FALSE, FALSE, sizeof(Region));
    g_array_set_clear_func(regions, region_clear);
    return regions;
}

static void insert_copy(GArray *regions, guint position, Region region)
{
    region.mapping.path = g_strdup(region.mapping.path);
    g_array_insert_val(regions, position, region);
}

// The first region that ends after `address`.
static guint search(const GArray *regions, uint64_t address)
{
    guint low = 0, high = regions->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(regions, Region, middle).mapping.end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

AddressSpace *address_space_new(ModuleSet *modules, pid_t pid)
{
    AddressSpace *space = g_new(AddressSpace, 1);
    *space = (AddressSpace){.modules = modules, .pid = pid, .regions = regions_new()};
    return space;
}

void address_space_free(AddressSpace *space)
{
    if (!space)
        return;
    g_array_unref(space->regions);
    g_free(space);
}

static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon", "/memfd:", "/dev/zero", "/anon_hugepage",
                                           "/SYSV"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(path, prefixes[i]))
            return true;
    }
    return path[0] != '/' && strcmp(path, "[vdso]") != 0;
}

static Region jit_region(AddressSpace *space, const Mapping *mapping)
{
    if (!space->jit)
        space->jit = module_set_add_jit(space->modules, space->pid);
    return (Region){
        .mapping = *mapping, .module = space->jit, .id = module_id(space->jit), .jit = true};
}

static Region open_region(AddressSpace *space, const Mapping *mapping)
{
    if (is_anonymous(mapping->path))
        return jit_region(space, mapping);
    Module *module = module_set_open(space->modules, space->pid, mapping);
    return (Region){.mapping = *mapping,
                    .module = module,
                    .id = module_id(module),
                    .bias = module_load_bias(module, mapping)};
}

AddressSpace *address_space_fork(const AddressSpace *parent, pid_t pid)
{
    AddressSpace *space = address_space_new(parent->modules, pid);
    for (guint i = 0; i < parent->regions->len; i++) {
        const Region *region = &g_array_index(parent->regions, Region, i);
        insert_copy(space->regions, i, region->jit ? jit_region(space, &region->mapping) : *region);
    }
    return space;
}

static void cut_front(Region *region, uint64_t start)
{
    region->mapping.file_offset += start - region->mapping.start;
    region->mapping.start = start;
}

// Returns the position of the gap.
static guint unmap(GArray *regions, uint64_t start, uint64_t end)
{
    guint position = search(regions, start);
    while (position < regions->len) {
        Region *region = &g_array_index(regions, Region, position);
        if (region->mapping.start < start) {
            Region rest = *region;
            cut_front(&rest, start);
            region->mapping.end = start;
            insert_copy(regions, ++position, rest);
        } else if (region->mapping.end <= end) {
            g_array_remove_index(regions, position);
        } else {
            cut_front(region, MAX(end, region->mapping.start));
            break;
        }
    }
    return position;
}

// The kernel emulates the calls of the vsyscall page, and no code runs there.
static bool is_code(const Mapping *mapping)
{
    return mapping->start < mapping->end && strcmp(mapping->path, "[vsyscall]") != 0;
}

void address_space_map(AddressSpace *space, const Mapping *mapping)
{
    if (!is_code(mapping))
        return;
    Region region = open_region(space, mapping);
    insert_copy(space->regions, unmap(space->regions, mapping->start, mapping->end), region);
}

const Region *address_space_find(const AddressSpace *space, uint64_t address)
{
    guint position = search(space->regions, address);
    if (position == space->regions->len)
        return NULL;
    const Region *region = &g_array_index(space->regions, Region, position);
    return region->mapping.start <= address ? region : NULL;
}

Module *address_space_resolve(AddressSpace *space, uint64_t address, uint64_t *module_address)
{
    const Region *region = address_space_find(space, address);
    if (!region)
        return NULL;
    *module_address = address - region->bias;
    return region->module;
}

void address_space_foreach(AddressSpace *space,
                           void (*visit)(void *data, const Mapping *mapping, Module *module),
                           void *data)
{
    for (guint i = 0; i < space->regions->len; i++) {
        const Region *region = &g_array_index(space->regions, Region, i);
        visit(data, &region->mapping, region->module);
    }
}

static bool parse_executable_mapping(const char *line, Mapping *mapping)
{
    const char *permissions = strchr(line, ' ');
    if (!permissions || strnlen(permissions, 4) < 4 || permissions[3] != 'x')
        return false;
    unsigned major, minor;
    int path_offset = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %lu %n", &mapping->start,
               &mapping->end, &mapping->file_offset, &major, &minor, &mapping->inode,
               &path_offset) != 6)
        return false;
    mapping->device = makedev(major, minor);
    mapping->path = line + path_offset;
    return is_code(mapping);
}

static bool same_mapping(const Mapping *a, const Mapping *b)
{
    return a->start == b->start && a->end == b->end && a->file_offset == b->file_offset &&
           a->device == b->device && a->inode == b->inode && strcmp(a->path, b->path) == 0;
}

static bool replace_regions(AddressSpace *space, char *maps)
{
    guint kept = 0;
    GArray *regions = regions_new();
    for (char *line; (line = strsep(&maps, "\n"));) {
        Mapping mapping;
        if (!parse_executable_mapping(line, &mapping))
            continue;
        const Region *old = address_space_find(space, mapping.start);
        bool same = old && same_mapping(&old->mapping, &mapping);
        kept += same;
        // The file is read in pieces, so lines overlap if the process maps meanwhile.
        insert_copy(regions, unmap(regions, mapping.start, mapping.end),
                    same ? *old : open_region(space, &mapping));
    }
    bool changed = kept != regions->len || kept != space->regions->len;
    g_array_unref(space->regions);
    space->regions = regions;
    return changed;
}

// A thread that has exited shows no mappings, and the main thread may exit first.
static char *read_maps_of_any_thread(pid_t pid, GError **error)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(folder, 0, error);
    if (!threads)
        return NULL;
    g_autoptr(GError) failure = NULL;
    for (const char *tid; (tid = g_dir_read_name(threads));) {
        g_autofree char *path = g_build_filename(folder, tid, "maps", NULL);
        g_autofree char *maps = NULL;
        if (g_file_get_contents(path, &maps, NULL, failure ? NULL : &failure) && maps[0])
            return g_steal_pointer(&maps);
    }
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "process %d has exited", pid);
    return NULL;
}

bool address_space_update(AddressSpace *space, bool *changed, GError **error)
{
    g_autofree char *maps = read_maps_of_any_thread(space->pid, error);
    *changed = maps && replace_regions(space, maps);
    return maps != NULL;
}

bool address_space_read_maps(AddressSpace *space, GError **error)
{
    bool changed;
    return address_space_update(space, &changed, error);
}
