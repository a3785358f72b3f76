// Address ranges that may overlap, each with an owner.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t start, end;
    uint64_t reach; // the highest end of this range and those sorted before it
    void *owner;
} IndexedRange;

// An index is a GArray of IndexedRange: added to, sorted once, and then searched.
GArray *range_index_new(void);
void range_index_add(GArray *index, uint64_t start, uint64_t end, void *owner);
void range_index_sort(GArray *index);
// Of the ranges that hold `address`, the one that starts last, and of those the first added.
const IndexedRange *range_index_find(const GArray *index, uint64_t address);
