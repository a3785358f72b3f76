// A harness feeds one parser. It is linked with libFuzzer for `./dev fuzz`, and else with
// replay.c, which makes it a quick seeded test.
#pragma once

#include "tests/support/programs.h"

// Appends some sound inputs, as GBytes.
void harness_add_seeds(GPtrArray *seeds);
// Aborts or trips a sanitizer on a fault. True if the parser made sense of the input.
bool harness_run(const uint8_t *data, size_t size);

static inline void add_text_seed(GPtrArray *seeds, const char *text)
{
    g_ptr_array_add(seeds, g_bytes_new(text, strlen(text)));
}
