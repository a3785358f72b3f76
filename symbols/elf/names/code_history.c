#include "symbols/elf/names/code_history.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ENTRIES = 1 << 24 };

// Ranges never overlap.
typedef struct {
    uint64_t start, end;
    uint32_t first, latest;
} Range;

struct CodeHistory {
    GArray *entries;
    GStringChunk *names;
    GTree *ranges; // by end
};

static int compare_ends(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
    uint64_t left = ((const Range *)a)->end, right = ((const Range *)b)->end;
    return (left > right) - (left < right);
}

CodeHistory *code_history_new(void)
{
    CodeHistory *history = g_new(CodeHistory, 1);
    history->entries = g_array_new(FALSE, FALSE, sizeof(CodeEntry));
    history->names = g_string_chunk_new(4096);
    history->ranges = g_tree_new_full(compare_ends, NULL, g_free, NULL);
    return history;
}

void code_history_free(CodeHistory *history)
{
    g_array_unref(history->entries);
    g_string_chunk_free(history->names);
    g_tree_unref(history->ranges);
    g_free(history);
}

static Range *first_ending_after(const CodeHistory *history, uint64_t address)
{
    GTreeNode *node = g_tree_upper_bound(history->ranges, &(Range){.end = address});
    return node ? g_tree_node_key(node) : NULL;
}

static Range *insert(CodeHistory *history, Range range)
{
    Range *copy = g_memdup2(&range, sizeof range);
    g_tree_insert(history->ranges, copy, NULL);
    return copy;
}

// Returns the part before `address`.
static Range *split(CodeHistory *history, Range *range, uint64_t address)
{
    Range *before = insert(history, (Range){range->start, address, range->first, range->latest});
    range->start = address;
    return before;
}

static void cover(CodeHistory *history, uint64_t at, uint64_t end, uint32_t number)
{
    while (at < end) {
        Range *range = first_ending_after(history, at);
        if (!range || range->start > at)
            range = insert(history, (Range){at, range ? MIN(range->start, end) : end, number, 0});
        if (range->start < at)
            split(history, range, at);
        if (range->end > end)
            range = split(history, range, end);
        range->latest = number;
        at = range->end;
    }
}

static void add_line(CodeHistory *history, char *line)
{
    char *after_start, *name;
    uint64_t start = strtoull(line, &after_start, 16), size = strtoull(after_start, &name, 16);
    if (size == 0 || size > UINT32_MAX || start >> 57 || !g_ascii_isspace(*name) ||
        !*g_strstrip(name) || history->entries->len == MOST_ENTRIES)
        return;
    CodeEntry entry = {start, (uint32_t)size, g_string_chunk_insert(history->names, name)};
    cover(history, start, start + size, history->entries->len);
    g_array_append_val(history->entries, entry);
}

size_t code_history_add_lines(CodeHistory *history, char *text, size_t size)
{
    size_t done = 0;
    for (char *end; (end = memchr(text + done, '\n', size - done));
         done = (size_t)(end - text) + 1) {
        *end = '\0';
        add_line(history, text + done);
    }
    return done;
}

uint32_t code_history_count(const CodeHistory *history)
{
    return history->entries->len;
}

CodeEntry code_history_entry(const CodeHistory *history, uint32_t number)
{
    return g_array_index(history->entries, CodeEntry, number);
}

bool code_history_find(const CodeHistory *history, uint64_t address, uint32_t *first,
                       uint32_t *latest)
{
    const Range *range = first_ending_after(history, address);
    if (!range || range->start > address)
        return false;
    *first = range->first;
    *latest = range->latest;
    return true;
}
