// The lines of /tmp/perf-PID.map, and the demangling of their names.
#include "symbols/elf/names/code_history.h"
#include "symbols/elf/names/spelling.h"
#include "tests/fuzz/harness.h"

void harness_add_seeds(GPtrArray *seeds)
{
    add_text_seed(seeds, "1000 100 JS:*old one\n0x1008 0x10 new\r\nno line\n2000 20 unfinis");
    add_text_seed(seeds, "7f00000000 40 _ZN5space4pickIiEEvT_.cold\n7f00000020 4000 _RNvC3foo3bar\n"
                         "10 1 _D3foo3barFiZv\n");
}

bool harness_run(const uint8_t *data, size_t size)
{
    g_autofree char *text = size ? g_memdup2(data, size) : g_malloc(1);
    CodeHistory *history = code_history_new();
    g_assert_true(code_history_add_lines(history, text, size) <= size);
    uint32_t count = code_history_count(history);
    for (uint32_t number = 0; number < count; number++) {
        CodeEntry entry = code_history_entry(history, number);
        uint32_t first, latest;
        g_assert_true(code_history_find(history, entry.start + entry.size - 1, &first, &latest));
        g_assert_true(first <= number && number <= latest && latest < count);
        g_autofree char *name = readable_name(entry.name, false);
        g_assert_true(g_utf8_validate(name, -1, NULL));
    }
    code_history_free(history);
    return count > 0;
}
