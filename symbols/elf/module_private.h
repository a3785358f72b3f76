// The inside of modules, for the files of this folder.
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/elf/target_root.h"
#include "symbols/lock.h"
#include "symbols/module.h"

// A part of a module that is built on first use. Each has its own lock, so that building one holds
// up no user of another.
typedef struct {
    Once once;
    void *value;
    GDestroyNotify free;
} ModulePart;

typedef enum {
    PART_NAMES,
    PART_SYMBOL_CACHE,
    PART_UNWIND_TABLE,
    PART_LOCAL_DEBUG_FILE,
    PART_FETCHED_DEBUG_FILE,
    PART_DWZ_FILE,
    PART_COUNT,
} ModulePartId;

typedef struct PerfMap PerfMap;

struct ModuleSet {
    ModuleSetOptions options;
    FilePool *pool;
    TargetRoots *roots;
    gint downloads_cancelled;

    pthread_mutex_t lock; // guards the rest, and is never held over a read
    GPtrArray *modules;
    GHashTable *by_identity;
    Module *kernel;
};

struct Module {
    ModuleSet *set;
    uint32_t id;
    ModuleKind kind;
    char *path;
    int root;      // the root folder of the first process that mapped it
    ElfFile *elf;  // NULL if it has no contents
    char *problem; // why it has none
    PerfMap *perf_map;
    ModulePart parts[PART_COUNT];
    gint has_given_notice;
};

#define VDSO_PATH "[vdso]"

// The part, which may be NULL. The first caller builds it, and the others wait.
void *module_part(Module *module, ModulePartId id, void *(*build)(Module *module),
                  GDestroyNotify free_part);
// Passes "PATH: message" to the set's notices, unless this module has had its one notice.
void module_notice(Module *module, const char *format, ...) G_GNUC_PRINTF(2, 3);
// The path's last part.
const char *module_short_name(const Module *module);
