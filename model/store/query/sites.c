// What each location shows as under the filter: its counters, and the conditions that it meets.
#include "model/store/query/state.h"

#include <string.h>

static bool line_is_in(Query *query, const Line *line, Frame frame, CounterId id)
{
    Catalog *catalog = &query->catalog;
    return id < catalog->entries->len &&
           catalog_add(catalog, query->profile, catalog_entry(catalog, id)->key.by, line, frame) ==
               id;
}

// Whether the line at `index` of a location shows as a frame.
static bool is_shown(Query *query, Span lines, uint32_t index, Frame frame)
{
    const Filter *given = &query->rules->given;
    if (given->no_inline && index + 1 < lines.count)
        return false;
    const Line *line = store_line(query->profile, lines.first + index);
    for (size_t i = 0; i < given->hidden_count; i++)
        if (line_is_in(query, line, frame, given->hidden[i]))
            return false;
    return true;
}

void query_shown_lines(Query *query, LocationId id, GArray *lines)
{
    Span span = query_site(query, id)->lines;
    for (uint32_t i = 0; i < span.count; i++)
        if (is_shown(query, span, i, profile_location_frame(query->profile, id)))
            g_array_append_vals(lines, store_line(query->profile, span.first + i), 1);
}

static uint32_t line_mask(Query *query, const Line *line, Frame frame)
{
    Rules *rules = query->rules;
    uint32_t mask = 0;
    for (size_t i = 0; i < rules->given.focus_count; i++)
        mask |= line_is_in(query, line, frame, rules->given.focus[i]) ? 1u << i : 0;
    if (pattern_matches_function(&rules->focus, query->profile, line->function))
        mask |= MASK_FOCUS_REGEX;
    if (pattern_matches_function(&rules->ignore, query->profile, line->function))
        mask |= MASK_IGNORED;
    return mask;
}

static void extend_chain(Query *query, Span *chain, Link link)
{
    if (chain->count++ == 0) {
        chain->first = link;
        return;
    }
    if (chain->count == 2) {
        g_array_append_val(query->links, chain->first);
        chain->first = query->links->len - 1;
    }
    g_array_append_val(query->links, link);
}

static bool is_marker(const Query *query, Frame frame, const Line *line, const char *name)
{
    return frame.module == MARKER_MODULE &&
           strcmp(store_function(query->profile, line->function)->name, name) == 0;
}

Naming query_name_site(Query *query, LocationId id, Span lines)
{
    Profile *profile = query->profile;
    Grouping by = query->rules->given.by;
    Frame frame = profile_location_frame(profile, id);
    bool sifting = rules_sift_stacks(query->rules);
    Naming naming = {.site.lines = lines};
    for (uint32_t i = lines.count; i-- > 0;) {
        const Line *line = store_line(profile, lines.first + i);
        naming.site.mask |= sifting ? line_mask(query, line, frame) : 0;
        naming.site.runnable = is_marker(query, frame, line, RUNNABLE_MARKER);
        if (!is_shown(query, lines, i, frame))
            continue;
        bool inlined = line->kind == FRAME_INLINED && !query_joins_repeats(query);
        extend_chain(query, &naming.chain,
                     catalog_add(&query->catalog, profile, by, line, frame) |
                         (inlined ? LINK_INLINED : 0));
        naming.unnamed =
            line->kind == FRAME_UNKNOWN &&
            (frame.module != MARKER_MODULE || is_marker(query, frame, line, UNKNOWN_MARKER));
    }
    return naming;
}

bool query_site_differs(const Query *query, LocationId id, const Naming *naming)
{
    Chain old = query_chain(query, id), fresh = query_span_chain(query, &naming->chain);
    const Site *site = query_site(query, id);
    return old.count != fresh.count ||
           memcmp(old.links, fresh.links, old.count * sizeof(Link)) != 0 ||
           site->mask != naming->site.mask || site->runnable != naming->site.runnable ||
           g_array_index(query->unnamed, bool, id + 1) != naming->unnamed;
}

void query_set_site(Query *query, LocationId id, const Naming *naming)
{
    *query_site(query, id) = naming->site;
    g_array_index(query->chains, Span, id + 1) = naming->chain;
    g_array_index(query->unnamed, bool, id + 1) = naming->unnamed;
}

static void name_hidden_label(Query *query)
{
    SourceLine source = {.function = HIDDEN_MARKER, .kind = FRAME_UNKNOWN};
    Line line = store_make_line(query->profile, MARKER_MODULE, &source);
    CounterId id = catalog_add(&query->catalog, query->profile, query->rules->given.by, &line,
                               marker_frame(HIDDEN_MARKER));
    g_array_index(query->chains, Span, 0) = (Span){.first = id, .count = 1};
}

void query_name_sites(Query *query, LocationId first)
{
    g_array_set_size(query->chains, query->sites->len + 1);
    g_array_set_size(query->unnamed, query->sites->len + 1);
    if (first == 0) {
        g_array_set_size(query->links, 0);
        name_hidden_label(query);
    }
    for (LocationId id = first; id < query->sites->len; id++) {
        if (id + AHEAD < query->sites->len) {
            const Line *soon =
                store_line(query->profile, query_site(query, id + AHEAD)->lines.first);
            __builtin_prefetch(store_function(query->profile, soon->function));
        }
        Naming naming = query_name_site(query, id, query_site(query, id)->lines);
        query_set_site(query, id, &naming);
    }
}

void query_mask_stacks(Query *query, StackId first)
{
    if (!rules_sift_stacks(query->rules)) {
        array_replace(&query->masks, ARRAY_OF(uint32_t));
        return;
    }
    uint32_t count = query->moment.extent.stacks;
    uint32_t *masks = (uint32_t *)g_array_set_size(query->masks, count)->data;
    for (StackId id = MAX(first, 1); id < count; id++) {
        Stack stack = query_stacks(query)[id];
        masks[id] = masks[stack.caller] | query_site(query, stack.location)->mask;
    }
}

bool *query_labels_with(const Query *query, CounterId id)
{
    bool *found = g_new0(bool, query->chains->len);
    for (uint32_t i = 0; i < query->chains->len; i++) {
        Chain chain = query_chain(query, i - 1);
        for (uint32_t link = 0; link < chain.count; link++)
            found[i] |= link_counter(chain.links[link]) == id;
    }
    return found;
}
