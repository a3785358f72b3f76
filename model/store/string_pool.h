// Keeps one copy of each string, so that equal strings are equal pointers. A profile shares its
// pool with its copies. Any thread may call these.
#pragma once

#include <glib.h>

typedef struct StringPool StringPool;

StringPool *string_pool_new(void);
StringPool *string_pool_ref(StringPool *pool);
void string_pool_unref(StringPool *pool);

// The pool's copy of `text`, made valid UTF-8.
const char *string_pool_add(StringPool *pool, const char *text);
// The pool's copy of `text`, or NULL if it has none.
const char *string_pool_find(StringPool *pool, const char *text);
size_t string_pool_bytes(StringPool *pool);
