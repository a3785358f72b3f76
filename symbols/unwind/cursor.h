// Reads foreign, little-endian bytes. A read past the end gives 0 and marks the cursor failed.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *at, *end;
    bool failed;
} Cursor;

static inline Cursor cursor_over(const void *bytes, size_t size)
{
    return (Cursor){.at = bytes, .end = (const uint8_t *)bytes + size};
}

static inline size_t cursor_left(const Cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(Cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

// Passes over `size` bytes, and returns a cursor for them.
static inline Cursor cursor_take(Cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return *cursor;
    }
    cursor->at += size;
    return cursor_over(cursor->at - size, size);
}

// `size` is from 1 to 8.
static inline uint64_t cursor_unsigned(Cursor *cursor, size_t size)
{
    uint64_t value = 0;
    Cursor bytes = cursor_take(cursor, size);
    if (!bytes.failed)
        memcpy(&value, bytes.at, size);
    return value;
}

static inline int64_t sign_extend(uint64_t value, size_t bits)
{
    return bits >= 64 ? (int64_t)value : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

static inline int64_t cursor_signed(Cursor *cursor, size_t size)
{
    return sign_extend(cursor_unsigned(cursor, size), 8 * size);
}

static inline uint8_t cursor_byte(Cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline uint64_t cursor_word(Cursor *cursor)
{
    return cursor_unsigned(cursor, sizeof(uint64_t));
}

static inline uint64_t cursor_uleb(Cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline int64_t cursor_sleb(Cursor *cursor)
{
    const uint8_t *start = cursor->at;
    uint64_t value = cursor_uleb(cursor);
    return cursor->failed ? 0 : sign_extend(value, 7 * (size_t)(cursor->at - start));
}
