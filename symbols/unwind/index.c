#include "symbols/unwind/index.h"

#include <dwarf.h>

#define MOST_ENTRIES (16 << 20)
#define ENTRIES_PER_BUCKET 8

// As in .eh_frame_hdr: both are relative to a base.
typedef struct {
    int32_t start, fde;
} Entry;

struct FdeIndex {
    CfiSection *section;
    uint64_t start_base, fde_base;
    uint64_t table_address; // 0 unless the entries are .eh_frame_hdr's
    Entry *entries;         // by start
    size_t count;
    // The first entry of each equal stretch of addresses. A binary search of a large library would
    // miss the CPU's cache ten times.
    uint32_t *buckets;
    size_t bucket_count;
    unsigned bucket_shift;
};

typedef struct {
    GArray *entries;
    uint64_t base;
} Scan;

void fde_index_free(FdeIndex *index)
{
    cfi_section_free(index->section);
    g_free(index->entries);
    g_free(index->buckets);
    g_free(index);
}

static size_t bucket_of(const FdeIndex *index, int64_t start)
{
    return (size_t)(start - index->entries[0].start) >> index->bucket_shift;
}

static void fill_buckets(FdeIndex *index)
{
    if (index->count == 0)
        return;
    int32_t last = index->entries[index->count - 1].start;
    while (bucket_of(index, last) > index->count / ENTRIES_PER_BUCKET)
        index->bucket_shift++;
    index->bucket_count = bucket_of(index, last) + 1;
    index->buckets = g_new(uint32_t, index->bucket_count + 1);
    size_t bucket = 0;
    for (uint32_t i = 0; i < index->count; i++) {
        while (bucket <= bucket_of(index, index->entries[i].start))
            index->buckets[bucket++] = i;
    }
    index->buckets[bucket] = (uint32_t)index->count;
}

static void add_entry(void *data, uint64_t offset, const Fde *fde)
{
    Scan *scan = data;
    int64_t start = (int64_t)(fde->start - scan->base);
    Entry entry = {(int32_t)start, (int32_t)offset};
    // Linkers leave the entries of functions that they dropped, at address 0.
    if (fde->start != 0 && entry.start == start && offset <= INT32_MAX)
        g_array_append_val(scan->entries, entry);
}

static int compare_entries(const void *a, const void *b)
{
    const Entry *left = a, *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

static FdeIndex *index_by_scanning(CfiSection *section, uint64_t base)
{
    Scan scan = {g_array_new(FALSE, FALSE, sizeof(Entry)), base};
    cfi_section_foreach(section, add_entry, &scan);
    g_array_sort(scan.entries, compare_entries);
    FdeIndex *index = g_new(FdeIndex, 1);
    *index = (FdeIndex){.section = section, .start_base = base, .count = scan.entries->len};
    index->entries = (Entry *)g_array_free(scan.entries, FALSE);
    fill_buckets(index);
    return index;
}

// NULL unless the table is all there, and sorted.
static Entry *read_search_table(Module *module, uint64_t address, size_t count)
{
    g_autofree Entry *entries = g_new(Entry, count);
    if (module_read(module, address, entries, count * sizeof(Entry)) != count * sizeof(Entry))
        return NULL;
    for (size_t i = 1; i < count; i++) {
        if (entries[i].start < entries[i - 1].start)
            return NULL;
    }
    return g_steal_pointer(&entries);
}

static FdeIndex *index_from_header(Module *module, const Extent *header)
{
    uint8_t bytes[24];
    Cursor cursor = cursor_over(bytes, module_read(module, header->address, bytes, sizeof bytes));
    uint8_t version = cursor_byte(&cursor), pointer_encoding = cursor_byte(&cursor);
    uint8_t count_encoding = cursor_byte(&cursor), table_encoding = cursor_byte(&cursor);
    uint64_t eh_frame = cfi_read_pointer(&cursor, pointer_encoding, header->address + 4);
    Extent segment;
    if (version != 1 || cursor.failed || !module_find_segment(module, eh_frame, &segment))
        return NULL;
    CfiSection *section =
        cfi_section_new_eh_frame(module, eh_frame, segment.address + segment.size - eh_frame);

    uint64_t count = cfi_read_pointer(&cursor, count_encoding, 0);
    uint64_t table_address = header->address + (size_t)(cursor.at - bytes);
    Entry *entries = NULL;
    if (!cursor.failed && table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
        count <= MIN(header->size / sizeof(Entry), MOST_ENTRIES))
        entries = read_search_table(module, table_address, count);
    if (!entries)
        return index_by_scanning(section, eh_frame);

    FdeIndex *index = g_new(FdeIndex, 1);
    *index = (FdeIndex){.section = section,
                        .start_base = header->address,
                        .fde_base = header->address - eh_frame,
                        .table_address = table_address,
                        .entries = entries,
                        .count = count};
    fill_buckets(index);
    return index;
}

FdeIndex *fde_index_of_eh_frame(Module *module)
{
    Extent extent;
    FdeIndex *index = NULL;
    if (module_find_section(module, ".eh_frame_hdr", &extent))
        index = index_from_header(module, &extent);
    if (index || !module_find_section(module, ".eh_frame", &extent))
        return index;
    return index_by_scanning(cfi_section_new_eh_frame(module, extent.address, extent.size),
                             extent.address);
}

FdeIndex *fde_index_of_debug_frame(Module *module)
{
    GBytes *bytes = module_load_debug_section(module, ".debug_frame");
    if (!bytes)
        return NULL;
    return index_by_scanning(cfi_section_new_debug_frame(bytes), module_entry_point(module));
}

bool fde_index_search_table(const FdeIndex *index, SearchTable *table)
{
    *table = (SearchTable){index->start_base, index->table_address, index->count * sizeof(Entry)};
    return index->table_address && index->count;
}

bool fde_index_search(const FdeIndex *index, uint64_t address, uint64_t *start, uint64_t *offset)
{
    int64_t wanted = (int64_t)(address - index->start_base);
    if (index->count == 0 || wanted < index->entries[0].start || wanted > UINT32_MAX)
        return false;
    size_t bucket = MIN(bucket_of(index, wanted), index->bucket_count - 1);
    size_t low = index->buckets[bucket], high = index->buckets[bucket + 1];
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (index->entries[middle].start <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    *start = index->start_base + (uint64_t)(int64_t)index->entries[low - 1].start;
    *offset = index->fde_base + (uint64_t)(int64_t)index->entries[low - 1].fde;
    return true;
}

bool fde_index_read(const FdeIndex *index, uint64_t address, Fde *fde)
{
    uint64_t start, offset;
    fde_clear(fde);
    return fde_index_search(index, address, &start, &offset) &&
           cfi_section_read_fde(index->section, offset, fde) && fde->start == start &&
           address < fde->end;
}
