#include "symbols/elf/names/pieces.h"

#include "symbols/elf/names/spelling.h"

#include <string.h>

typedef struct {
    uint64_t stem; // a hash
    uint32_t unit;
    uint32_t index : 29, piece : 2, is_tagged : 1;
} Key;

typedef struct {
    SymbolEntry *entries;
    GArray *keys;
} Keys;

// GLib's 32-bit string hash would join unrelated functions in tables of this size.
static uint64_t hash_stem(const char *text, size_t length)
{
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, text + at, MIN(sizeof word, length - at));
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash;
}

static void add_key(void *data, const SymbolEntry *entry, const char *raw)
{
    Keys *keys = data;
    Spelling spelling = spelling_of(raw, entry_is_local(entry));
    Key key = {.stem = hash_stem(raw, spelling.stem_length),
               .unit = spelling.tag ? spelling.tag : entry->unit,
               .index = (uint32_t)(entry - keys->entries) % (1U << 29),
               .piece = spelling.piece % 4,
               .is_tagged = spelling.tag != 0};
    g_array_append_val(keys->keys, key);
}

static int compare_keys(const void *a, const void *b)
{
    const Key *left = a, *right = b;
    if (left->stem != right->stem)
        return left->stem < right->stem ? -1 : 1;
    if (left->unit != right->unit)
        return left->unit < right->unit ? -1 : 1;
    return (int)left->piece - (int)right->piece;
}

// A piece is always static, even if its function is not. So one that is the first of its name in
// its unit may belong to `whole`, a function that is recorded elsewhere.
static bool belongs_elsewhere(const SymbolTable *table, const Key *key, const Key *whole)
{
    if (key->piece == PIECE_MAIN || key == whole || key->is_tagged)
        return false;
    return whole->unit == NO_UNIT || key->piece == PIECE_COLD || table->lacks_units;
}

static void join_namesakes(SymbolTable *table, const Key *first, const Key *end)
{
    SymbolEntry *entries = (SymbolEntry *)table->entries->data;
    const Key *whole = first, *head = NULL;
    for (const Key *key = first; key < end; key++) {
        if (key->piece < whole->piece)
            whole = key;
    }
    bool is_unique = true;
    for (const Key *key = first; key < end; key++) {
        SymbolEntry *entry = &entries[key->index];
        if (key == first || key->unit != key[-1].unit)
            head = belongs_elsewhere(table, key, whole) ? whole : key;
        if (key != head && key->piece != PIECE_MAIN) {
            entry->role = ROLE_PIECE;
            entry->head = entries[head->index].start;
        } else {
            entry->variant = key->unit;
            is_unique &= key->unit == whole->unit;
        }
    }
    for (const Key *key = first; is_unique && key < end; key++) {
        if (entries[key->index].role != ROLE_PIECE)
            entries[key->index].variant = 0;
    }
}

// Most functions have no namesake. Counting by hash finds most of those without sorting them.
static void drop_lone_keys(SymbolTable *table, GArray *array)
{
    Key *keys = (Key *)array->data;
    size_t mask = ((size_t)1 << g_bit_storage(4 * (gulong)array->len)) - 1;
    g_autofree uint8_t *counts = g_malloc0(mask + 1);
    for (guint i = 0; i < array->len; i++) {
        if (counts[keys[i].stem & mask] < 2)
            counts[keys[i].stem & mask]++;
    }
    guint kept = 0;
    for (guint i = 0; i < array->len; i++) {
        if (counts[keys[i].stem & mask] > 1)
            keys[kept++] = keys[i];
        else
            g_array_index(table->entries, SymbolEntry, keys[i].index).variant = 0;
    }
    g_array_set_size(array, kept);
}

void join_pieces(SymbolTable *table)
{
    g_autoptr(GArray) array = g_array_sized_new(FALSE, FALSE, sizeof(Key), table->entries->len);
    symbol_table_foreach(table, add_key, &(Keys){(SymbolEntry *)table->entries->data, array});
    drop_lone_keys(table, array);
    g_array_sort(array, compare_keys);
    const Key *keys = (const Key *)array->data;
    for (guint first = 0, end = 0; first < array->len; first = end) {
        while (end < array->len && keys[end].stem == keys[first].stem)
            end++;
        join_namesakes(table, keys + first, keys + end);
    }
}
