// Modules: the ELF files, kernel and JIT code that addresses point into.
//
// Any thread may call these functions. Nothing is parsed before it is asked for, and files are
// read with pread, never mapped, so one that is truncated while open cannot raise SIGBUS.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct Module Module;
typedef struct ModuleSet ModuleSet;

typedef enum { MODULE_ELF, MODULE_KERNEL, MODULE_JIT } ModuleKind;

typedef struct {
    char **debug_dirs; // searched before /usr/lib/debug; may be NULL
    bool debuginfod;
    // Told once per module what is wrong with it or missing from it, from any thread.
    void (*notice)(void *data, const char *message);
    void *notice_data;
} ModuleSetOptions;

// One executable mapping of a process, as /proc/PID/maps or the kernel's ring describes it.
typedef struct {
    uint64_t start, end, file_offset;
    dev_t device;
    ino_t inode;
    const char *path; // as the process sees it; "[vdso]" for the vDSO
} Mapping;

// A stretch of a module's file, and where it lies in the module's own addresses.
typedef struct {
    uint64_t address, file_offset, size;
} Extent;

ModuleSet *module_set_new(const ModuleSetOptions *options);
void module_set_free(ModuleSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ModuleSet, module_set_free)

// Ends running and later debuginfod downloads, so that the threads that wait for them return.
void module_set_cancel_downloads(ModuleSet *set);

// The file that `pid` really maps there, shared between all processes that map it. Never NULL: a
// file that cannot be read gives a module with no contents. The set owns every module.
Module *module_set_open(ModuleSet *set, pid_t pid, const Mapping *mapping);
// The running kernel. Its addresses are run-time addresses.
Module *module_set_kernel(ModuleSet *set);
// A new module for one process's anonymous code, named by its perf map. Its addresses are run-time
// addresses.
Module *module_set_add_jit(ModuleSet *set, pid_t pid);
// Modules are numbered from 1 to module_set_count().
uint32_t module_set_count(ModuleSet *set);
Module *module_set_get(ModuleSet *set, uint32_t id);

uint32_t module_id(const Module *module);
ModuleKind module_kind(const Module *module);
const char *module_path(const Module *module);
// Lower-case hex, or "".
const char *module_build_id(const Module *module);
// What to subtract from a run-time address in `mapping` to get the module's own (ELF) address.
uint64_t module_load_bias(const Module *module, const Mapping *mapping);
uint64_t module_entry_point(const Module *module);

// Finds a loaded section by name. ".eh_frame_hdr" is found without section headers too.
bool module_find_section(Module *module, const char *name, Extent *extent);
// The file-backed loadable segment that holds `address`.
bool module_find_segment(Module *module, uint64_t address, Extent *extent);
// Copies the file's bytes at one of the module's own addresses; returns how many there were.
size_t module_read(Module *module, uint64_t address, void *buffer, size_t size);
// A new descriptor of the mapped file itself, which the caller closes; -1 if there is none, or
// only a copy from the process's memory.
int module_open_file(Module *module);
// A whole section, decompressed, from the module or else its local debug file; NULL if neither has
// it. Slow. The caller owns the result.
GBytes *module_load_debug_section(Module *module, const char *name);

// A module's unwind table, which is built on first use and freed with the module.
typedef struct UnwindTable UnwindTable;
UnwindTable *module_unwind_table(Module *module);
