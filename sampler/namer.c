#include "sampler/namer.h"

#include "sampler/monitor.h"
#include "symbols/lines.h"
#include "symbols/names.h"

#define LIVE_LINES_INTERVAL_US G_USEC_PER_SEC
#define PROGRESS_INTERVAL_US (G_USEC_PER_SEC / 10)

typedef struct {
    Frame frame;
    LocationId id;
} Place;

struct Namer {
    Profile *profile;
    ModuleSet *modules;
    bool live;
    LineResolver *resolver;
    GThread *line_thread;
    GArray *unnamed_jit; // of Place

    Monitor monitor;
    LocationId named, lined; // all locations below these are done
    size_t lined_in_round;
    unsigned waiters;
    bool quit;
};

static GArray *copy_places(Namer *namer, LocationId first, LocationId end)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(Place));
    profile_lock(namer->profile);
    for (LocationId id = first; id < end; id++) {
        Place place = {profile_location_frame(namer->profile, id), id};
        if (place.frame.module != MARKER_MODULE && frame_has_address(place.frame))
            g_array_append_val(places, place);
    }
    profile_unlock(namer->profile);
    return places;
}

static FrameKind frame_kind(const Module *module, const Symbol *symbol)
{
    if (symbol->kind == SYMBOL_UNNAMED)
        return FRAME_UNKNOWN;
    return symbol->kind == SYMBOL_PLT ? FRAME_PLT : module_frame_kind(module);
}

FrameKind module_frame_kind(const Module *module)
{
    static const FrameKind kinds[] = {
        [MODULE_ELF] = FRAME_FUNCTION, [MODULE_KERNEL] = FRAME_KERNEL, [MODULE_JIT] = FRAME_JIT};
    return kinds[module_kind(module)];
}

static void name_place(Namer *namer, const Place *place)
{
    Module *module = module_set_get(namer->modules, place->frame.module);
    g_auto(Symbol) symbol = {0};
    module_symbol_at(module, place->frame.address, &symbol);
    if (symbol.kind == SYMBOL_UNNAMED && module_kind(module) == MODULE_JIT)
        g_array_append_vals(namer->unnamed_jit, place, 1);
    SourceLine line = {
        .function = symbol.name, .variant = symbol.variant, .kind = frame_kind(module, &symbol)};
    profile_lock(namer->profile);
    profile_name_location(namer->profile, place->id, &line, 1);
    profile_unlock(namer->profile);
}

static void name_places(Namer *namer, const GArray *places)
{
    for (guint i = 0; i < places->len; i++)
        name_place(namer, &g_array_index(places, Place, i));
}

static void add_jit_modules(Namer *namer, const GArray *places, GHashTable *modules)
{
    for (guint i = 0; i < places->len; i++) {
        Module *module =
            module_set_get(namer->modules, g_array_index(places, Place, i).frame.module);
        if (module_kind(module) == MODULE_JIT)
            g_hash_table_add(modules, module);
    }
}

// A JIT may name its code long after it has run: a JVM writes its map only when asked.
static void reload_jit_names(Namer *namer, const GArray *new_places)
{
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    add_jit_modules(namer, new_places, modules);
    add_jit_modules(namer, namer->unnamed_jit, modules);
    bool grown = false;
    g_autoptr(GList) list = g_hash_table_get_keys(modules);
    for (GList *link = list; link; link = link->next)
        grown |= module_reload_jit_names(link->data);
    if (!grown)
        return;
    g_autoptr(GArray) again = namer->unnamed_jit;
    namer->unnamed_jit = g_array_new(FALSE, FALSE, sizeof(Place));
    name_places(namer, again);
}

void namer_name_new_locations(Namer *namer)
{
    profile_lock(namer->profile);
    LocationId end = profile_location_count(namer->profile);
    profile_unlock(namer->profile);
    g_autoptr(GArray) places = copy_places(namer, namer->named, end);
    reload_jit_names(namer, places);
    name_places(namer, places);
    MONITOR_HOLD(&namer->monitor);
    namer->named = end;
}

typedef struct {
    Namer *namer;
    const Place *places;
} LineRequest;

static void take_lines(void *data, size_t index, const SourceFrame *frames, size_t count)
{
    const LineRequest *request = data;
    Profile *profile = request->namer->profile;
    LocationId id = request->places[index].id;
    g_autofree SourceLine *lines = g_new(SourceLine, count);

    profile_lock(profile);
    SourceLine host = profile_location_line(profile, id, 0);
    for (size_t i = 0; i < count; i++) {
        SourceLine inlined = {
            .function = frames[i].function, .variant = frames[i].variant, .kind = FRAME_INLINED};
        lines[i] = inlined.function ? inlined : host;
        lines[i].file = frames[i].file;
        lines[i].line = frames[i].line;
    }
    profile_name_location(profile, id, lines, count);
    profile_unlock(profile);

    MONITOR_HOLD(&request->namer->monitor);
    request->namer->lined_in_round++;
}

static int compare_modules(gconstpointer left, gconstpointer right)
{
    const Place *a = left, *b = right;
    return (a->frame.module > b->frame.module) - (a->frame.module < b->frame.module);
}

static void resolve_lines(Namer *namer, LocationId first, LocationId end)
{
    g_autoptr(GArray) sorted = copy_places(namer, first, end);
    g_array_sort(sorted, compare_modules);
    g_autofree uint64_t *addresses = g_new(uint64_t, sorted->len);
    for (size_t start = 0, count; start < sorted->len; start += count) {
        LineRequest request = {namer, &g_array_index(sorted, Place, start)};
        ModuleId id = request.places[0].frame.module;
        for (count = 0; start + count < sorted->len && request.places[count].frame.module == id;
             count++)
            addresses[count] = request.places[count].frame.address;
        Module *module = module_set_get(namer->modules, id);
        if (module_kind(module) == MODULE_ELF)
            line_resolver_resolve(namer->resolver, module, addresses, count, take_lines, &request);
    }
}

// Waits until there is work, and gives the end of it; false when it is time to quit.
static bool await_round(Namer *namer, LocationId *end)
{
    MONITOR_HOLD(&namer->monitor);
    gint64 due = g_get_monotonic_time() + LIVE_LINES_INTERVAL_US;
    while (!namer->quit && !(namer->waiters > 0 && namer->lined < namer->named)) {
        if (!monitor_wait_until(&namer->monitor, namer->live ? due : MONITOR_FOREVER))
            break;
    }
    *end = namer->named;
    return !namer->quit;
}

static gpointer run_line_thread(gpointer data)
{
    Namer *namer = data;
    for (LocationId end = 0; await_round(namer, &end);) {
        resolve_lines(namer, namer->lined, end);
        MONITOR_HOLD(&namer->monitor);
        namer->lined = end;
        namer->lined_in_round = 0;
        monitor_wake(&namer->monitor);
    }
    return NULL;
}

bool namer_wait_for_lines(Namer *namer, gint64 *deadline, ProgressFunc progress, void *data)
{
    MONITOR_HOLD(&namer->monitor);
    LocationId goal = namer->named;
    namer->waiters++;
    monitor_wake(&namer->monitor);
    for (gint64 now; namer->lined < goal && (now = g_get_monotonic_time()) < *deadline;) {
        if (!monitor_wait_until(&namer->monitor, MIN(*deadline, now + PROGRESS_INTERVAL_US)) &&
            progress && !progress(data, MIN(namer->lined + namer->lined_in_round, goal), goal))
            *deadline = now;
    }
    namer->waiters--;
    return namer->lined >= goal;
}

uint64_t namer_helper_cpu_ns(Namer *namer)
{
    return line_resolver_cpu_ns(namer->resolver);
}

Namer *namer_new(Profile *profile, ModuleSet *modules, bool live)
{
    Namer *namer = g_new0(Namer, 1);
    namer->profile = profile;
    namer->modules = modules;
    namer->live = live;
    namer->resolver = line_resolver_new();
    namer->unnamed_jit = g_array_new(FALSE, FALSE, sizeof(Place));
    monitor_init(&namer->monitor);
    namer->line_thread = g_thread_new("ptop-lines", run_line_thread, namer);
    return namer;
}

void namer_free(Namer *namer)
{
    monitor_set(&namer->monitor, &namer->quit);
    module_set_cancel_downloads(namer->modules);
    line_resolver_cancel(namer->resolver);
    g_thread_join(namer->line_thread);
    line_resolver_free(namer->resolver);
    g_array_unref(namer->unnamed_jit);
    monitor_clear(&namer->monitor);
    g_free(namer);
}
