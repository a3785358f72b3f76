// The names that a JIT writes to /tmp/perf-PID.map. Any thread may call these functions.
#pragma once

#include "symbols/elf/file_pool.h"
#include "symbols/names.h"

typedef struct PerfMap PerfMap;

// The map, present or future, of the process of a live thread whose root folder is `root`.
PerfMap *perf_map_new(FilePool *pool, pid_t tid, int root);
void perf_map_free(PerfMap *map);

// These are module_reload_jit_names() and module_pin_jit_address().
bool perf_map_reload(PerfMap *map);
uint64_t perf_map_pin(PerfMap *map, uint64_t address);
// Fills `symbol` if the map names the address. The error says why a map that is there was refused.
void perf_map_find(PerfMap *map, uint64_t address, Symbol *symbol, GError **error);
