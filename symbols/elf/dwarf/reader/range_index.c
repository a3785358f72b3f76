#include "symbols/elf/dwarf/reader/range_index.h"

GArray *range_index_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(IndexedRange));
}

void range_index_add(GArray *index, uint64_t start, uint64_t end, void *owner)
{
    g_array_append_vals(index, &(IndexedRange){start, end, index->len, owner}, 1);
}

// Until the index is sorted, `reach` is the order of adding. The search runs backwards.
static int compare_ranges(const void *a, const void *b)
{
    const IndexedRange *left = a, *right = b;
    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    return left->reach > right->reach ? -1 : 1;
}

void range_index_sort(GArray *index)
{
    g_array_sort(index, compare_ranges);
    uint64_t reach = 0;
    for (guint i = 0; i < index->len; i++) {
        IndexedRange *range = &g_array_index(index, IndexedRange, i);
        range->reach = reach = MAX(reach, range->end);
    }
}

const IndexedRange *range_index_find(const GArray *index, uint64_t address)
{
    const IndexedRange *ranges = (const IndexedRange *)index->data;
    size_t low = 0, high = index->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low > 0 && ranges[low - 1].reach > address; low--) {
        if (ranges[low - 1].end > address)
            return &ranges[low - 1];
    }
    return NULL;
}
