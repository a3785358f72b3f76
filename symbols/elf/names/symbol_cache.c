#include "symbols/elf/names/symbol_cache.h"

#include "symbols/lock.h"

#include <string.h>

enum { MOST_BYTES = 1 << 19, BYTES_PER_NODE = 64 };

struct SymbolCache {
    pthread_mutex_t lock;
    GTree *symbols; // each with its name after it
    size_t bytes;
};

// Symbols that overlap count as equal.
static int compare_ranges(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    const Symbol *left = a, *right = b;
    return (left->start >= right->start + right->size) - (right->start >= left->start + left->size);
}

SymbolCache *symbol_cache_new(void)
{
    SymbolCache *cache = g_new0(SymbolCache, 1);
    cache->symbols = g_tree_new_full(compare_ranges, NULL, NULL, g_free);
    return cache;
}

void symbol_cache_free(SymbolCache *cache)
{
    g_tree_unref(cache->symbols);
    g_free(cache);
}

bool symbol_cache_find(SymbolCache *cache, uint64_t address, Symbol *symbol)
{
    HOLD_LOCK(&cache->lock);
    const Symbol *known = g_tree_lookup(cache->symbols, &(Symbol){.start = address, .size = 1});
    if (known) {
        *symbol = *known;
        symbol->name = g_strdup(known->name);
    }
    return known != NULL;
}

void symbol_cache_add(SymbolCache *cache, const Symbol *symbol)
{
    size_t name_size = strlen(symbol->name) + 1;
    Symbol *copy = g_malloc(sizeof *copy + name_size);
    *copy = *symbol;
    copy->name = memcpy(copy + 1, symbol->name, name_size);
    HOLD_LOCK(&cache->lock);
    if (cache->bytes > MOST_BYTES) {
        g_tree_unref(cache->symbols);
        cache->symbols = g_tree_new_full(compare_ranges, NULL, NULL, g_free);
        cache->bytes = 0;
    }
    cache->bytes += BYTES_PER_NODE + sizeof *copy + name_size;
    g_tree_replace(cache->symbols, copy, copy);
}
