#include "sampler/probes/image.h"

#include "symbols/code/slots.h"
#include "symbols/names.h"

#include <string.h>
#include <sys/uio.h>

static void list_module(void *data, const Mapping *mapping, Module *module)
{
    GArray *modules = data;
    if (module_kind(module) != MODULE_ELF || module_path(module)[0] == '[')
        return;
    for (guint i = 0; i < modules->len; i++)
        if (g_array_index(modules, Loaded, i).module == module)
            return;
    Loaded loaded = {module, module_load_bias(module, mapping)};
    g_array_append_val(modules, loaded);
}

bool image_read(Image *image, ModuleSet *modules, pid_t pid, GError **error)
{
    *image =
        (Image){pid, address_space_new(modules, pid), g_array_new(false, false, sizeof(Loaded))};
    if (!address_space_read_maps(image->space, error))
        return false;
    address_space_foreach(image->space, list_module, image->modules);
    return true;
}

void image_clear(Image *image)
{
    g_clear_pointer(&image->space, address_space_free);
    g_clear_pointer(&image->modules, g_array_unref);
}

const char *short_module_name(const Module *module)
{
    const char *slash = strrchr(module_path(module), '/');
    return slash ? slash + 1 : module_path(module);
}

bool module_answers_to(const Module *module, const char *name)
{
    const char *own = short_module_name(module);
    if (g_str_equal(module_path(module), name) || g_str_equal(own, name))
        return true;
    const char *rest = g_str_has_prefix(own, name) ? own + strlen(name) : "";
    return rest[0] == '.' || (rest[0] == '-' && g_ascii_isdigit(rest[1]));
}

FoundFunction *image_read_slot(const Image *image, const Loaded *owner, uint64_t slot,
                               Loaded *where)
{
    uint64_t stored = 0;
    struct iovec local = {&stored, sizeof stored};
    struct iovec remote = {(void *)(uintptr_t)(owner->bias + slot), sizeof stored};
    if (process_vm_readv(image->pid, &local, 1, &remote, 1, 0) != sizeof stored)
        return NULL;
    const Region *region = address_space_find(image->space, stored);
    if (!region || region->jit)
        return NULL;
    g_auto(Symbol) symbol = {0};
    module_symbol_at(region->module, stored - region->bias, &symbol);
    // A slot that is not bound yet points into the PLT.
    if (symbol.kind == SYMBOL_PLT || symbol.start != stored - region->bias)
        return NULL;
    *where = (Loaded){region->module, region->bias};
    return module_function_at(region->module, symbol.start);
}

FoundFunction *image_find_bound(const Image *image, const Loaded *user, const char *name,
                                uint64_t resolver, Loaded *where)
{
    g_autoptr(GArray) slots = module_find_slots(user->module, name, resolver);
    FoundFunction *bound = NULL;
    for (guint i = 0; i < slots->len && !bound; i++)
        bound = image_read_slot(image, user, g_array_index(slots, uint64_t, i), where);
    return bound;
}

FoundFunction *image_resolve_ifunc(const Image *image, const Loaded *owner,
                                   const FoundFunction *ifunc, const char *name, Loaded *where)
{
    uint64_t resolver = g_array_index(ifunc->pieces, Piece, 0).start;
    FoundFunction *bound = image_find_bound(image, owner, name, resolver, where);
    for (guint i = 0; i < image->modules->len && !bound; i++)
        bound = image_find_bound(image, &g_array_index(image->modules, Loaded, i), name, 0, where);
    return bound;
}
