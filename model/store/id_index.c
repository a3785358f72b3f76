#include "model/store/id_index.h"

enum { FIRST_CAPACITY = 16 };

static void place(IdIndex *index, IdSlot slot)
{
    uint32_t mask = index->capacity - 1, at = slot.hash & mask;
    while (index->slots[at].id_plus_one)
        at = (at + 1) & mask;
    index->slots[at] = slot;
}

static void grow(IdIndex *index)
{
    g_auto(IdIndex) old = *index;
    index->capacity = MAX(old.capacity * 2, FIRST_CAPACITY);
    index->slots = g_new0(IdSlot, index->capacity);
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.slots[i].id_plus_one)
            place(index, old.slots[i]);
}

void id_index_add(IdIndex *index, uint32_t hash, uint32_t id)
{
    if (index->count >= index->capacity / 4 * 3)
        grow(index);
    place(index, (IdSlot){.hash = hash, .id_plus_one = id + 1});
    index->count++;
}

void id_index_clear(IdIndex *index)
{
    g_free(index->slots);
    *index = (IdIndex){0};
}

IdIndex id_index_copy(const IdIndex *index)
{
    IdIndex copy = *index;
    copy.slots = g_memdup2(index->slots, id_index_bytes(index));
    return copy;
}
