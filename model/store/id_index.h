// Finds ids by hash, for tables that keep their own rows. It lies on the path of every sample, so
// it takes no callbacks and allocates nothing per row. One thread at a time; all zeros is empty.
#pragma once

#include "model/types.h"

typedef struct {
    uint32_t hash;
    uint32_t id_plus_one; // 0 in a free slot
} IdSlot;

typedef struct {
    IdSlot *slots;
    uint32_t capacity, count;
} IdIndex;

// A walk over the ids of one hash.
typedef struct {
    const IdIndex *index;
    uint32_t hash, at;
} IdSearch;

void id_index_add(IdIndex *index, uint32_t hash, uint32_t id);
void id_index_clear(IdIndex *index);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IdIndex, id_index_clear)
IdIndex id_index_copy(const IdIndex *index);

static inline size_t id_index_bytes(const IdIndex *index)
{
    return index->capacity * sizeof(IdSlot);
}

static inline uint64_t mix_pair(uint64_t a, uint64_t b)
{
    uint64_t mixed = a * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ (mixed >> 32) ^ b) * UINT64_C(0xd6e8feb86659fd93);
}

static inline uint32_t hash_pair(uint64_t a, uint64_t b)
{
    return (uint32_t)(mix_pair(a, b) >> 32);
}

static inline void id_index_prefetch(const IdIndex *index, uint32_t hash)
{
    if (index->capacity)
        __builtin_prefetch(&index->slots[hash & (index->capacity - 1)]);
}

static inline IdSearch id_search(const IdIndex *index, uint32_t hash)
{
    return (IdSearch){.index = index, .hash = hash, .at = hash};
}

// Gives the next id that was added with the search's hash; the caller compares its row.
static inline bool id_search_next(IdSearch *search, uint32_t *id)
{
    const IdIndex *index = search->index;
    while (index->capacity) {
        IdSlot slot = index->slots[search->at++ & (index->capacity - 1)];
        if (slot.id_plus_one == 0)
            break;
        if (slot.hash == search->hash) {
            *id = slot.id_plus_one - 1;
            return true;
        }
    }
    return false;
}
