// Listing and finding counters.
#include "model/store/query/state.h"

#include <string.h>

GArray *query_counters(Query *query)
{
    query_settle(query);
    GArray *ids = g_array_new(false, false, sizeof(CounterId));
    g_array_set_size(ids, query->catalog.sums->len);
    uint32_t count = 0;
    for (CounterId id = 0; id < query->catalog.sums->len; id++)
        if (!tally_is_empty(catalog_sums(&query->catalog)[id].total))
            g_array_index(ids, CounterId, count++) = id;
    return g_array_set_size(ids, count);
}

const Counter *query_counter(Query *query, CounterId id)
{
    query_settle(query);
    return catalog_describe(&query->catalog, id);
}

CounterId query_counter_at(Query *query, Frame frame)
{
    HOLD(query_enter(query));
    LocationId location = store_find_location(query->profile, frame);
    if (location >= query->sites->len)
        return NO_ID;
    Chain chain = query_chain(query, location);
    return chain.count ? link_counter(chain.links[chain.count - 1]) : NO_ID;
}

// Prefers the filter's grouping, and then weight.
static bool is_better(const Query *query, CounterId a, CounterId b)
{
    const Catalog *catalog = &query->catalog;
    bool a_shows = catalog_entry(catalog, a)->key.by == query->rules->given.by;
    bool b_shows = catalog_entry(catalog, b)->key.by == query->rules->given.by;
    if (a_shows != b_shows)
        return a_shows;
    return compare_tallies(catalog_sums(catalog)[a].total, catalog_sums(catalog)[b].total) < 0;
}

CounterId query_counter_named(Query *query, const char *module, const char *name)
{
    HOLD(query_enter(query));
    CounterId best = NO_ID;
    for (CounterId id = 0; id < query->catalog.entries->len; id++) {
        const Counter *counter = catalog_describe(&query->catalog, id);
        if (strcmp(counter->name, name) == 0 && (!module || strcmp(counter->module, module) == 0) &&
            (best == NO_ID || is_better(query, id, best)))
            best = id;
    }
    return best;
}

static bool translate(const Query *query, const char **text)
{
    return !*text || (*text = string_pool_find(query->profile->strings, *text)) != NULL;
}

static bool is_alone_in_its_file(const Catalog *catalog, const Entry *entry)
{
    for (CounterId id = catalog_find(catalog, &entry->key); id != NO_ID;
         id = catalog_entry(catalog, id)->next_variant)
        if (id != entry->counter.id &&
            catalog_entry(catalog, id)->counter.file == entry->counter.file)
            return false;
    return true;
}

// Variants may change from build to build. A function still has its match when its name, or else
// its file, tells it from all others on both sides.
static CounterId match_variant(const Catalog *catalog, CounterId first, const Catalog *other,
                               const Entry *wanted)
{
    CounterId same_file = NO_ID;
    for (CounterId id = first; id != NO_ID; id = catalog_entry(catalog, id)->next_variant) {
        const Entry *entry = catalog_entry(catalog, id);
        if (entry->variant == wanted->variant)
            return id;
        if (g_strcmp0(entry->counter.file, wanted->counter.file) == 0)
            same_file = id;
    }
    if (first != NO_ID && catalog_entry(catalog, first)->next_variant == NO_ID &&
        catalog_entry(other, catalog_find(other, &wanted->key))->next_variant == NO_ID)
        return first;
    return same_file != NO_ID && is_alone_in_its_file(other, wanted) &&
                   is_alone_in_its_file(catalog, catalog_entry(catalog, same_file))
               ? same_file
               : NO_ID;
}

CounterId query_match_counter(Query *query, Query *other, CounterId id)
{
    HOLD(query_enter(query));
    if (id >= other->catalog.entries->len)
        return NO_ID;
    const Entry *wanted = catalog_entry(&other->catalog, id);
    CounterKey key = wanted->key;
    if (!translate(query, &key.module) || !translate(query, &key.name) ||
        !translate(query, &key.file))
        return NO_ID;
    return match_variant(&query->catalog, catalog_find(&query->catalog, &key), &other->catalog,
                         wanted);
}
