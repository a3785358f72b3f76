#include "sampler/probes/locator.h"

#include "sampler/error.h"
#include "sampler/probes/image.h"
#include "symbols/names.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_CANDIDATES = 6 };

#define refuse(error, ...)                                                                         \
    (g_set_error(error, SAMPLER_ERROR, SAMPLER_ERROR_FAILED, __VA_ARGS__), NULL)

struct Locator {
    Image image;
    LineResolver *resolver;
};

Locator *locator_new(ModuleSet *modules, LineResolver *resolver, pid_t pid, GError **error)
{
    g_autoptr(Locator) locator = g_new0(Locator, 1);
    locator->resolver = resolver;
    return image_read(&locator->image, modules, pid, error) ? g_steal_pointer(&locator) : NULL;
}

void locator_free(Locator *locator)
{
    image_clear(&locator->image);
    g_free(locator);
}

// Takes over `function`, which may be NULL.
static Place *place_new(const Loaded *loaded, FoundFunction *function)
{
    Place *place = g_new(Place, 1);
    *place = (Place){.module = loaded->module,
                     .bias = loaded->bias,
                     .function = function,
                     .name = function ? g_strdup(function->name) : NULL,
                     .addresses = g_array_new(false, false, sizeof(uint64_t))};
    return place;
}

void place_free(Place *place)
{
    if (!place)
        return;
    g_clear_pointer(&place->function, found_function_free);
    g_free(place->name);
    g_array_unref(place->addresses);
    g_free(place);
}

static GPtrArray *new_places(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)place_free);
}

static uint64_t entry_of(const FoundFunction *function)
{
    return g_array_index(function->pieces, Piece, 0).start;
}

FunctionCode place_code(const Place *place)
{
    const GArray *found = place->function->pieces;
    uint64_t *entries = g_new(uint64_t, found->len);
    CodeRange *pieces = g_new(CodeRange, found->len);
    FunctionCode code = {place->module, entries, 0, pieces, found->len};
    for (guint i = 0; i < found->len; i++) {
        const Piece *piece = &g_array_index(found, Piece, i);
        pieces[i] = (CodeRange){piece->start, piece->size};
        if (i == 0 || piece->kind == PIECE_MAIN || piece->kind == PIECE_CLONE)
            entries[code.entry_count++] = piece->start;
    }
    return code;
}

void function_code_clear(FunctionCode *code)
{
    g_free((void *)code->entries);
    g_free((void *)code->pieces);
}

static void add_candidate(GPtrArray *candidates, char *text)
{
    if (candidates->len > MOST_CANDIDATES ||
        g_ptr_array_find_with_equal_func(candidates, text, g_str_equal, NULL)) {
        g_free(text);
        return;
    }
    g_ptr_array_add(candidates, text);
}

static char *join_candidates(const GPtrArray *candidates)
{
    GString *text = g_string_new("");
    for (guint i = 0; i < candidates->len; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               i < MOST_CANDIDATES ? (char *)candidates->pdata[i] : "and more");
    return g_string_free(text, false);
}

// The modules that a location may lie in; NULL if it names none that is mapped.
static GArray *choose_modules(const Locator *locator, const char *name, GError **error)
{
    const GArray *all = locator->image.modules;
    g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(Loaded));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < all->len; i++) {
        const Loaded *loaded = &g_array_index(all, Loaded, i);
        add_candidate(names, g_strdup(short_module_name(loaded->module)));
        if (!name || module_answers_to(loaded->module, name))
            g_array_append_val(chosen, *loaded);
    }
    if (chosen->len || !name)
        return g_steal_pointer(&chosen);
    g_autofree char *list = join_candidates(names);
    return refuse(error, "the process has no module %s; it has %s", name, list);
}

static bool is_loader(const Module *module)
{
    return g_str_has_prefix(short_module_name(module), "ld-linux");
}

static GPtrArray *find_functions(const GArray *modules, const char *name)
{
    GPtrArray *places = new_places();
    // The loader has private copies of some of libc's functions, which nobody means.
    for (int loader = 0; loader < 2 && !places->len; loader++) {
        for (guint i = 0; i < modules->len; i++) {
            const Loaded *loaded = &g_array_index(modules, Loaded, i);
            if (is_loader(loaded->module) != loader)
                continue;
            g_autoptr(GPtrArray) found = module_find_functions(loaded->module, name);
            while (found->len)
                g_ptr_array_add(places, place_new(loaded, g_ptr_array_steal_index(found, 0)));
        }
    }
    return places;
}

static Place *refuse_ambiguous(const GPtrArray *places, const char *name, GError **error)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < places->len; i++) {
        const Place *place = places->pdata[i];
        const char *module = short_module_name(place->module);
        bool unique = true;
        for (guint j = 0; j < MIN(places->len, 1000); j++) {
            const Place *other = places->pdata[j];
            unique &=
                i == j || other->module != place->module || !g_str_equal(other->name, place->name);
        }
        add_candidate(candidates,
                      unique ? g_strdup_printf("%s:%s", module, place->name)
                             : g_strdup_printf("%s+0x%" PRIx64, module, entry_of(place->function)));
    }
    g_autofree char *list = join_candidates(candidates);
    return refuse(error, "%s is ambiguous; choose one of %s", name, list);
}

static Place *refuse_unknown(const GArray *modules, const char *name, GError **error)
{
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < modules->len; i++) {
        g_auto(GStrv) similar = module_similar_names(g_array_index(modules, Loaded, i).module, name,
                                                     MOST_CANDIDATES / 2);
        for (char **other = similar; *other && candidates->len < MOST_CANDIDATES; other++)
            add_candidate(candidates, g_strdup(*other));
    }
    if (!candidates->len)
        return refuse(error,
                      "no function %s in the modules that are loaded; check the name, or "
                      "install the program's debug symbols",
                      name);
    g_autofree char *list = join_candidates(candidates);
    return refuse(error, "no function %s; did you mean %s?", name, list);
}

static bool use_implementation(const Locator *locator, Place *place, const char *name)
{
    Loaded where;
    FoundFunction *bound = image_resolve_ifunc(
        &locator->image, &(Loaded){place->module, place->bias}, place->function, name, &where);
    if (!bound)
        return false;
    found_function_free(place->function);
    place->function = bound;
    place->module = where.module;
    place->bias = where.bias;
    place->shared_code = true;
    return true;
}

// An old version of a symbol stays beside the ifunc that has replaced it, as with memcpy.
static void drop_superseded(GPtrArray *places)
{
    if (places->len != 2)
        return;
    const Place *first = places->pdata[0], *second = places->pdata[1];
    if (first->module == second->module && first->function->is_ifunc != second->function->is_ifunc)
        g_ptr_array_remove_index(places, first->function->is_ifunc);
}

static Place *choose_function(const Locator *locator, GPtrArray *places, const char *name,
                              GError **error)
{
    drop_superseded(places);
    if (places->len > 1)
        return refuse_ambiguous(places, name, error);
    g_autoptr(Place) place = g_ptr_array_steal_index(places, 0);
    if (place->function->is_ifunc && !use_implementation(locator, place, name))
        return refuse(
            error,
            "%s is an ifunc, and its implementation is not chosen yet or may not be read; "
            "name the implementation, or start the program with LD_BIND_NOW=1",
            name);
    return g_steal_pointer(&place);
}

static void add_addresses(Place *place, const GArray *sites)
{
    for (guint i = 0; sites && i < sites->len; i++) {
        const SourceSite *site = &g_array_index(sites, SourceSite, i);
        place->may_miss |= site->is_doubtful;
        if (!site->is_doubtful)
            g_array_append_val(place->addresses, site->address);
    }
}

static void add_inlined(const Locator *locator, Place *place, const char *name)
{
    g_autoptr(GArray) sites =
        line_resolver_find_inlined(locator->resolver, place->module, name, NULL);
    add_addresses(place, sites);
    // A function that is split in two has its own second half inlined back into its first.
    for (guint i = place->addresses->len; place->function && i--;) {
        g_auto(Symbol) host = {0};
        module_symbol_at(place->module, g_array_index(place->addresses, uint64_t, i), &host);
        const SourceSite *site = &g_array_index(sites, SourceSite, i);
        if (g_str_equal(host.name, place->function->name) &&
            (site->line == 0 || site->address == host.start))
            g_array_remove_index(place->addresses, i);
    }
}

static Place *find_only_inlined(const Locator *locator, const GArray *modules, const char *name,
                                GError **error)
{
    for (guint i = 0; i < modules->len; i++) {
        g_autoptr(Place) place = place_new(&g_array_index(modules, Loaded, i), NULL);
        add_inlined(locator, place, name);
        if (place->addresses->len)
            return g_steal_pointer(&place);
    }
    return refuse_unknown(modules, name, error);
}

static Place *find_line(const Locator *locator, const GArray *modules, const Location *location,
                        GError **error)
{
    for (guint i = 0; i < modules->len; i++) {
        const Loaded *loaded = &g_array_index(modules, Loaded, i);
        g_autoptr(GArray) sites = line_resolver_find_line(locator->resolver, loaded->module,
                                                          location->name, location->line, NULL);
        if (!sites || !sites->len)
            continue;
        g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
        for (guint j = 0; j < sites->len; j++) {
            const SourceSite *site = &g_array_index(sites, SourceSite, j);
            add_candidate(lines, g_strdup_printf("%s:%u", site->file, site->line));
        }
        g_autofree char *list = join_candidates(lines);
        if (lines->len > 1)
            return refuse(error, "%s:%u is ambiguous; choose one of %s", location->name,
                          location->line, list);
        if (g_array_index(sites, SourceSite, 0).line != location->line)
            return refuse(error, "%s:%u has no code; the next line that has is %s", location->name,
                          location->line, list);
        Place *place = place_new(loaded, NULL);
        add_addresses(place, sites);
        return place;
    }
    return refuse(error,
                  "no code for %s:%u; check the name and the line, and that the program has "
                  "debug information (-g)",
                  location->name, location->line);
}

static Place *place_at(const Loaded *loaded, uint64_t address, GError **error)
{
    g_autoptr(FoundFunction) function = module_function_at(loaded->module, address);
    if (!function)
        return refuse(error, "0x%" PRIx64 " is in no known function of %s, so it cannot be decoded",
                      address, short_module_name(loaded->module));
    if (entry_of(function) == address)
        return place_new(loaded, g_steal_pointer(&function));
    Place *place = place_new(loaded, NULL);
    g_array_append_val(place->addresses, address);
    return place;
}

static Place *move_into(const Place *place, const Location *location, GError **error)
{
    const Piece *piece = &g_array_index(place->function->pieces, Piece, 0);
    if (location->offset >= piece->size)
        return refuse(error, "%s has only 0x%" PRIx64 " bytes", location->name, piece->size);
    return place_at(&(Loaded){place->module, place->bias}, piece->start + location->offset, error);
}

Place *locator_find(Locator *locator, const Location *location, bool inlined, GError **error)
{
    g_autoptr(GArray) modules = choose_modules(locator, location->module, error);
    if (!modules)
        return NULL;
    if (location->line)
        return find_line(locator, modules, location, error);
    g_autoptr(GPtrArray) places = find_functions(modules, location->name);
    if (!places->len && location->has_offset) {
        g_autoptr(GArray) named = choose_modules(locator, location->name, NULL);
        return named ? place_at(&g_array_index(named, Loaded, 0), location->offset, error)
                     : refuse_unknown(modules, location->name, error);
    }
    if (!places->len)
        return find_only_inlined(locator, modules, location->name, error);
    g_autoptr(Place) place = choose_function(locator, places, location->name, error);
    if (place && location->has_offset)
        return move_into(place, location, error);
    if (place && inlined && !place->shared_code)
        add_inlined(locator, place, location->name);
    return g_steal_pointer(&place);
}

// Such an implementation bears its ifunc's name.
static bool implements_ifunc(const Place *place)
{
    g_autoptr(GPtrArray) namesakes = module_find_functions(place->module, place->name);
    for (guint i = 0; i < namesakes->len; i++)
        if (((const FoundFunction *)namesakes->pdata[i])->is_ifunc)
            return true;
    return false;
}

Place *locator_find_frame(Locator *locator, Frame frame, const char *name, GError **error)
{
    const GArray *modules = locator->image.modules;
    for (guint i = 0; i < modules->len; i++) {
        const Loaded *loaded = &g_array_index(modules, Loaded, i);
        if (module_id(loaded->module) != frame.module)
            continue;
        g_autoptr(FoundFunction) function = module_function_at(loaded->module, frame.address);
        if (!function)
            return place_at(loaded, frame.address, error);
        if (!g_str_equal(function->name, name))
            return locator_find(
                locator,
                &(Location){.module = (char *)module_path(loaded->module), .name = (char *)name},
                false, error);
        Place *place = place_new(loaded, g_steal_pointer(&function));
        place->shared_code = implements_ifunc(place);
        return place;
    }
    return refuse(error, "only functions in the files that process %d maps can be probed",
                  locator->image.pid);
}

static Place *find_callee(const Locator *locator, const Loaded *owner, Callee callee)
{
    Loaded where = *owner;
    if (callee.is_slot) {
        FoundFunction *bound = image_read_slot(&locator->image, owner, callee.address, &where);
        return bound ? place_new(&where, bound) : NULL;
    }
    g_auto(Symbol) symbol = {0};
    module_symbol_at(owner->module, callee.address, &symbol);
    if (symbol.kind != SYMBOL_PLT) {
        FoundFunction *function = module_function_at(owner->module, callee.address);
        return function ? place_new(owner, function) : NULL;
    }
    *strchrnul(symbol.name, '@') = '\0';
    g_autoptr(GPtrArray) places = find_functions(locator->image.modules, symbol.name);
    if (places->len > 1) {
        FoundFunction *bound = image_find_bound(&locator->image, owner, symbol.name, 0, &where);
        if (bound)
            return place_new(&where, bound);
    }
    return places->len ? choose_function(locator, places, symbol.name, NULL) : NULL;
}

GPtrArray *locator_find_callees(Locator *locator, const Place *place, GError **error)
{
    g_auto(FunctionCode) code = place_code(place);
    g_autoptr(GArray) callees = find_callees(&code, error);
    if (!callees)
        return NULL;
    GPtrArray *places = new_places();
    for (guint i = 0; i < callees->len; i++) {
        Place *callee = find_callee(locator, &(Loaded){place->module, place->bias},
                                    g_array_index(callees, Callee, i));
        if (callee)
            g_ptr_array_add(places, callee);
    }
    return places;
}
