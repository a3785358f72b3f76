// Modules for tests and benchmarks of names and lines. A failure here fails the test.
#pragma once

#include "symbols/lookup.h"
#include "symbols/names.h"
#include "tests/support/programs.h"

#define NAMES_TARGETS SOURCE_ROOT "/tests/targets/names"

// A module set that keeps its notices, and a resolver.
typedef struct {
    ModuleSet *set;
    LineResolver *resolver;
    GPtrArray *notices;
} Lab;

// `debug_dir` may be NULL.
Lab lab_new(const char *debug_dir, bool debuginfod);
void lab_clear(Lab *lab);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lab, lab_clear)

// As if this process mapped the file, which is in the scratch folder or has a full path.
Module *lab_open(Lab *lab, const char *path);
// The module of a process's mapping whose path contains `name`.
Module *lab_open_mapped(Lab *lab, pid_t pid, const char *name);
void assert_no_notice(const Lab *lab);
void assert_one_notice(const Lab *lab, const char *part);

// By `nm`: the nth symbol of this raw name, in address order.
uint64_t address_of(const char *path, const char *symbol, unsigned nth);
void assert_name(Module *module, uint64_t address, const char *name);

// Every address of the module's .text, or if there are more than `most`, that many seeded picks.
GArray *pick_addresses(Module *module, size_t most);
// For each address, its frames as lines of "function\tfile:line"; NULL if it has none.
GPtrArray *resolve_frames(Lab *lab, Module *module, const GArray *addresses);
// The command that has llvm-symbolizer write its answers for these addresses to standard output.
char *symbolizer_command(const char *path, const GArray *addresses);
// Prints the first few addresses whose frames are not llvm-symbolizer's, and counts them all.
size_t count_disagreements(const char *path, const GArray *addresses, const GPtrArray *frames);

// Builds the shapes target with a compiler and its options, such as "clang -gdwarf-4".
void build_shapes(const char *compiler, const char *output);
// The number of the line of a target's source that ends in "// line: MARK".
uint32_t marked_line(const char *source, const char *mark);
