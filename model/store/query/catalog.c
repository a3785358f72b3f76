#include "model/store/query/catalog.h"

#include <string.h>

Catalog catalog_new(void)
{
    return (Catalog){.entries = ARRAY_OF(Entry),
                     .sums = ARRAY_OF(Sums),
                     .by_function = ARRAY_OF(CounterId),
                     .names = g_string_chunk_new(4096)};
}

void catalog_clear(Catalog *catalog)
{
    g_string_chunk_free(catalog->names);
    id_index_clear(&catalog->index);
    g_array_unref(catalog->by_function);
    g_array_unref(catalog->sums);
    g_array_unref(catalog->entries);
}

static uint32_t key_hash(const CounterKey *key)
{
    return hash_pair(mix_pair((uintptr_t)key->module, (uintptr_t)key->name),
                     mix_pair((uintptr_t)key->file, (uint64_t)key->line << 2 | key->by));
}

CounterId catalog_find(const Catalog *catalog, const CounterKey *key)
{
    CounterId id;
    for (IdSearch search = id_search(&catalog->index, key_hash(key));
         id_search_next(&search, &id);) {
        const CounterKey *known = &catalog_entry(catalog, id)->key;
        if (known->name == key->name && known->module == key->module && known->file == key->file &&
            known->line == key->line && known->by == key->by)
            return id;
    }
    return NO_ID;
}

// A marker is its own counter under every grouping. Code without a file counts as its module.
static Entry new_entry(Profile *profile, Grouping by, const Line *line, Frame frame)
{
    const Function *function = store_function(profile, line->function);
    const ModuleInfo *module = profile_module(profile, function->module);
    Entry entry = {.counter = {.module = module->name, .frame = frame, .kind = line->kind},
                   .key = {.module = module->name, .name = function->name, .by = by},
                   .variant = function->variant,
                   .next_variant = NO_ID};
    if (by == BY_LINE && line->file && line->line) {
        entry.counter.file = entry.key.file = line->file;
        entry.counter.line = entry.key.line = line->line;
        return entry;
    }
    if ((by == BY_FILE || by == BY_MODULE) && function->module != MARKER_MODULE) {
        entry.counter.file = by == BY_FILE ? line->file : NULL;
        entry.key.name = entry.counter.file ? entry.counter.file : module->name;
        entry.counter.kind = module->kind;
        entry.variant = 0;
    }
    entry.counter.name = entry.key.name;
    return entry;
}

static CounterId find_or_add(Catalog *catalog, Entry entry)
{
    CounterId first = catalog_find(catalog, &entry.key);
    for (CounterId id = first; id != NO_ID; id = catalog_entry(catalog, id)->next_variant)
        if (catalog_entry(catalog, id)->variant == entry.variant)
            return id;
    CounterId id = entry.counter.id = catalog->entries->len;
    if (first == NO_ID) {
        id_index_add(&catalog->index, key_hash(&entry.key), id);
    } else {
        entry.next_variant = catalog_entry(catalog, first)->next_variant;
        catalog_entry(catalog, first)->next_variant = id;
    }
    g_array_append_val(catalog->entries, entry);
    array_reach(catalog->sums, id + 1);
    return id;
}

// Each further location of a function may tell more about it.
static void learn_function(Counter *counter, Grouping by, const Line *line, Frame frame)
{
    if (counter->kind == FRAME_INLINED && line->kind != FRAME_INLINED) {
        counter->kind = line->kind;
        counter->frame = frame;
    } else if (counter->kind == line->kind && !frame_has_address(counter->frame)) {
        counter->frame = frame;
    }
    if (!counter->file)
        counter->file = line->file;
    if (by == BY_FUNCTION && line->line && counter->file == line->file &&
        (counter->line == 0 || line->line < counter->line))
        counter->line = line->line;
}

static CounterId add_function(Catalog *catalog, Profile *profile, const Line *line, Frame frame)
{
    array_reach(catalog->by_function, profile->functions->len);
    CounterId *plus_one = &g_array_index(catalog->by_function, CounterId, line->function);
    if (*plus_one == 0)
        *plus_one = find_or_add(catalog, new_entry(profile, BY_FUNCTION, line, frame)) + 1;
    return *plus_one - 1;
}

CounterId catalog_add(Catalog *catalog, Profile *profile, Grouping by, const Line *line,
                      Frame frame)
{
    CounterId id = by == BY_FUNCTION ? add_function(catalog, profile, line, frame)
                                     : find_or_add(catalog, new_entry(profile, by, line, frame));
    if (by == BY_FUNCTION || by == BY_LINE)
        learn_function(&catalog_entry(catalog, id)->counter, by, line, frame);
    return id;
}

const Counter *catalog_describe(Catalog *catalog, CounterId id)
{
    Entry *entry = catalog_entry(catalog, id);
    Counter *counter = &entry->counter;
    if (!counter->name) {
        const char *slash = strrchr(entry->key.file, '/');
        g_autofree char *name = g_strdup_printf(
            "%s %s:%u", entry->key.name, slash ? slash + 1 : entry->key.file, entry->key.line);
        counter->name = g_string_chunk_insert(catalog->names, name);
    }
    const Sums *sums = &catalog_sums(catalog)[id];
    counter->self = sums->self;
    counter->total = sums->total;
    counter->recent_self = sums->recent_self;
    counter->recent_total = sums->recent_total;
    return counter;
}
