// Where a row sits whose own name says little: unnamed code, and what threads wait for.
#include "tui/screen/state/lens.h"

#include <string.h>

enum { MOST_UNNAMED_CALLERS = 8, PLACES_US_PER_FRAME = 2000 };
enum { MOST_WAITERS = 3, MOST_RUNTIME_FRAMES = 16, LEAST_WAITER_PERCENT = 5 };

// With how heavy the row was when this was worked out.
typedef struct {
    uint64_t weight;
    char callers[];
} Place;

static void add_named_caller(Lens *lens, CounterId id, GString *callers)
{
    for (int i = 0; i < MOST_UNNAMED_CALLERS; i++) {
        g_autoptr(GArray) edges = query_callers(lens->query, id);
        guint first = edges->len && g_array_index(edges, Edge, 0).caller == id;
        id = first < edges->len ? g_array_index(edges, Edge, first).caller : NO_ID;
        if (id == NO_ID)
            return;
        if (query_counter(lens->query, id)->kind != FRAME_UNKNOWN) {
            g_string_append(callers, query_counter(lens->query, id)->name);
            return;
        }
    }
}

// Every wait goes through these, so they do not tell one from another.
static bool is_runtime(const Counter *counter)
{
    return counter->kind == FRAME_UNKNOWN || counter->kind == FRAME_KERNEL ||
           g_regex_match_simple("^(libc[.-]|libpthread|ld-musl|libstdc\\+\\+)", counter->module, 0,
                                0) ||
           g_regex_match_simple("^(std::|runtime\\.|__gthread)", counter->name, 0, 0);
}

typedef struct {
    Query *query;
    uint64_t least_weight;
    GPtrArray *names;
} Waiters;

// In the inverted tree, heaviest first.
static void find_waiters(Waiters *waiters, BranchId parent, CounterId only, int depth)
{
    g_autoptr(GArray) branches =
        query_branches(waiters->query, (TreeShape){.inverted = true}, parent);
    for (guint i = 0; i < branches->len && waiters->names->len < MOST_WAITERS; i++) {
        const Branch *branch = &g_array_index(branches, Branch, i);
        if (branch->total.weight < waiters->least_weight ||
            (only != NO_ID && branch->counter != only))
            continue;
        const Counter *counter = query_counter(waiters->query, branch->counter);
        if (is_runtime(counter) && depth < MOST_RUNTIME_FRAMES)
            find_waiters(waiters, branch->id, NO_ID, depth + 1);
        else if (!g_ptr_array_find(waiters->names, counter->name, NULL))
            g_ptr_array_add(waiters->names, (void *)counter->name);
    }
}

static void add_waiters(Lens *lens, const Counter *wait, GString *callers)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    Waiters waiters = {lens->query, wait->self.weight / 100 * LEAST_WAITER_PERCENT, names};
    find_waiters(&waiters, ROOT_BRANCH, wait->id, 0);
    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(callers, "%s%s", i ? ", " : "", (char *)names->pdata[i]);
}

static Place *place_new(Lens *lens, const Counter *counter)
{
    uint64_t weight = counter->total.weight;
    g_autoptr(GString) callers = g_string_new(NULL);
    if (counter->frame.module == MARKER_MODULE)
        add_waiters(lens, counter, callers);
    else
        add_named_caller(lens, counter->id, callers);
    Place *place = g_malloc(sizeof *place + callers->len + 1);
    place->weight = weight;
    memcpy(place->callers, callers->str, callers->len + 1);
    return place;
}

static bool has_time_for_places(Lens *lens)
{
    gint64 now = g_get_monotonic_time();
    if (!lens->places_until_us)
        lens->places_until_us = now + PLACES_US_PER_FRAME;
    lens->places_owed = now > lens->places_until_us;
    return !lens->places_owed;
}

const char *lens_named_caller(Lens *lens, CounterId id, bool of_waits)
{
    const Counter *counter = query_counter(lens->query, id);
    bool is_marker = counter->frame.module == MARKER_MODULE;
    if (counter->kind != FRAME_UNKNOWN || lens->filter.by != BY_FUNCTION ||
        (is_marker && !(of_waits && lens->filter.wall)))
        return NULL;
    Place *place = g_hash_table_lookup(lens->places, GUINT_TO_POINTER(id));
    // The answer settles as samples come, so it is worked out ever more rarely.
    uint64_t due_weight = !place ? 0 : is_marker ? place->weight / 4 * 5 : place->weight * 4;
    if ((!place || counter->total.weight > due_weight) && has_time_for_places(lens)) {
        place = place_new(lens, counter);
        g_hash_table_insert(lens->places, GUINT_TO_POINTER(id), place);
    }
    return place && *place->callers ? place->callers : NULL;
}

bool lens_end_frame(Lens *lens)
{
    bool owed = lens->places_owed;
    lens->places_owed = false;
    lens->places_until_us = 0;
    return owed;
}
