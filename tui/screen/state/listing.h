// Finds the text behind a function: its source file and its machine code.
#pragma once

#include "model/profile.h"
#include "symbols/disassembly.h"

typedef struct {
    char **lines; // with tabs expanded
    uint32_t line_count;
    int64_t modified; // in seconds
} SourceFile;

// Tries each "FROM=TO" of `maps`, then the file as process `pid` (if not 0) and as ptop see it.
// NULL if there is no such regular file of a sensible size.
SourceFile *source_file_open(const char *path, char *const *maps, pid_t pid);
void source_file_free(SourceFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceFile, source_file_free)

// Opens the file of a saved profile's module, in `set`. NULL unless it is the very same build.
Module *module_for_saved_profile(ModuleSet *set, const ModuleInfo *info, GError **error);
// In seconds; 0 if unknown.
int64_t module_modified(Module *module);
