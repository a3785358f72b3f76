#include "symbols/elf/names/symbol_table.h"

#include "symbols/elf/names/pieces.h"

#include <stdlib.h>
#include <string.h>

enum { STRING_WINDOW = 1 << 17 };

void symbol_table_init(SymbolTable *table, uint64_t base)
{
    *table = (SymbolTable){.base = base, .entries = g_array_new(FALSE, FALSE, sizeof(SymbolEntry))};
}

void symbol_table_clear(SymbolTable *table)
{
    g_array_unref(table->entries);
}

void symbol_table_add_source(SymbolTable *table, StringSource source)
{
    g_assert(table->source_count < MOST_STRING_SOURCES);
    table->sources[table->source_count++] = source;
}

void symbol_table_add(SymbolTable *table, uint64_t address, uint64_t size, SymbolEntry entry)
{
    if (address - table->base > UINT32_MAX)
        return;
    entry.start = (uint32_t)(address - table->base);
    entry.size = (size > LARGEST_FUNCTION ? 0 : size) & LARGEST_FUNCTION;
    entry.source = (table->source_count - 1) % MOST_STRING_SOURCES;
    table->has_local_symbols |= entry_is_local(&entry);
    g_array_append_val(table->entries, entry);
}

static int compare_starts(const void *a, const void *b)
{
    uint32_t left = ((const SymbolEntry *)a)->start, right = ((const SymbolEntry *)b)->start;
    return (left > right) - (left < right);
}

// The kernel's and Go's tables come in order.
static void sort_unless_sorted(GArray *array, GCompareFunc compare)
{
    size_t size = g_array_get_element_size(array);
    for (size_t i = 1; i < array->len; i++) {
        if (compare(array->data + (i - 1) * size, array->data + i * size) > 0) {
            g_array_sort(array, compare);
            return;
        }
    }
}

void symbol_table_sort(SymbolTable *table)
{
    sort_unless_sorted(table->entries, compare_starts);
}

void symbol_table_finish(SymbolTable *table)
{
    if (table->has_local_symbols)
        join_pieces(table);
    symbol_table_sort(table);
}

bool symbol_table_is_intact(const SymbolTable *table)
{
    for (unsigned i = 0; i < table->source_count; i++) {
        if (table->sources[i].elf && !elf_file_is_intact(table->sources[i].elf))
            return false;
    }
    return true;
}

bool symbol_table_find(const SymbolTable *table, uint64_t address, Aliases *aliases)
{
    const SymbolEntry *entries = (const SymbolEntry *)table->entries->data;
    size_t low = 0, high = table->entries->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->base + entries[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;
    uint32_t start = entries[low - 1].start;
    *aliases = (Aliases){entries + low, entries + low, table->base + start, 0};
    while (aliases->first > entries && aliases->first[-1].start == start) {
        aliases->first--;
        aliases->size = MAX(aliases->size, (uint64_t)aliases->first->size);
    }
    return true;
}

char *symbol_table_raw_name(const SymbolTable *table, const SymbolEntry *entry)
{
    const StringSource *source = &table->sources[entry->source];
    return pooled_file_read_string(source->file, source->offset + entry->name);
}

// An entry's index, under the place of its name.
static int compare_places(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static GArray *order_by_name(const SymbolTable *table, unsigned source)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = 0; i < table->entries->len; i++) {
        const SymbolEntry *entry = &g_array_index(table->entries, SymbolEntry, i);
        uint64_t place = (uint64_t)entry->name << 32 | i;
        if (entry->source == source)
            g_array_append_val(places, place);
    }
    sort_unless_sorted(places, compare_places);
    return places;
}

void symbol_table_foreach(const SymbolTable *table,
                          void (*visit)(void *data, const SymbolEntry *entry, const char *raw),
                          void *data)
{
    g_autofree char *window = g_malloc(STRING_WINDOW + 1);
    for (unsigned source = 0; source < table->source_count; source++) {
        const StringSource *strings = &table->sources[source];
        g_autoptr(GArray) places = order_by_name(table, source);
        uint64_t start = 0, refill_at = 0;
        for (guint i = 0; i < places->len; i++) {
            uint32_t index = (uint32_t)g_array_index(places, uint64_t, i);
            const SymbolEntry *entry = &g_array_index(table->entries, SymbolEntry, index);
            if (entry->name >= refill_at) {
                start = entry->name;
                refill_at = start + STRING_WINDOW * 3 / 4;
                size_t count =
                    pooled_file_read(strings->file, strings->offset + start, window, STRING_WINDOW);
                memset(window + count, 0, STRING_WINDOW + 1 - count);
            }
            visit(data, entry, window + (entry->name - start));
        }
    }
}
