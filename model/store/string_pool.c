#include "model/store/string_pool.h"

#include "model/store/held_lock.h"

#include <string.h>

enum { CHUNK_BYTES = 16384, TABLE_BYTES_PER_STRING = 24 };

struct StringPool {
    pthread_mutex_t mutex;
    GStringChunk *chunk;
    GHashTable *strings;
    size_t bytes;
};

StringPool *string_pool_new(void)
{
    StringPool *pool = g_atomic_rc_box_new0(StringPool);
    pthread_mutex_init(&pool->mutex, NULL);
    pool->chunk = g_string_chunk_new(CHUNK_BYTES);
    pool->strings = g_hash_table_new(g_str_hash, g_str_equal);
    return pool;
}

StringPool *string_pool_ref(StringPool *pool)
{
    return g_atomic_rc_box_acquire(pool);
}

static void clear_pool(void *data)
{
    StringPool *pool = data;
    g_hash_table_unref(pool->strings);
    g_string_chunk_free(pool->chunk);
    pthread_mutex_destroy(&pool->mutex);
}

void string_pool_unref(StringPool *pool)
{
    g_atomic_rc_box_release_full(pool, clear_pool);
}

const char *string_pool_find(StringPool *pool, const char *text)
{
    HOLD(take_lock(&pool->mutex));
    return g_hash_table_lookup(pool->strings, text);
}

const char *string_pool_add(StringPool *pool, const char *text)
{
    HOLD(take_lock(&pool->mutex));
    char *kept = g_hash_table_lookup(pool->strings, text);
    g_autofree char *mended = NULL;
    if (!kept && !g_utf8_validate(text, -1, NULL)) {
        text = mended = g_utf8_make_valid(text, -1);
        kept = g_hash_table_lookup(pool->strings, text);
    }
    if (!kept) {
        kept = g_string_chunk_insert(pool->chunk, text);
        g_hash_table_add(pool->strings, kept);
        pool->bytes += strlen(text) + 1 + TABLE_BYTES_PER_STRING;
    }
    return kept;
}

size_t string_pool_bytes(StringPool *pool)
{
    HOLD(take_lock(&pool->mutex));
    return pool->bytes;
}
