// Source lines and inlined frames, read by libdwarf in a child process.
//
// The child is this executable run again, so a crash or hang in libdwarf costs one module's lines.
// One thread at a time may use a resolver.
#pragma once

#include "symbols/module.h"

typedef struct LineResolver LineResolver;

typedef struct {
    // An inlined function's demangled name, spelled as module_symbol_at() spells an out-of-line
    // copy. NULL in an address's last entry: that is the function which the symbol table names.
    const char *function;
    uint64_t variant; // as in Symbol
    const char *file; // NULL when unknown
    uint32_t line;    // 0 when unknown
} SourceFrame;

// Receives the frames of addresses[index], innermost first. They last until it returns.
typedef void (*SourceFramesFunc)(void *data, size_t index, const SourceFrame *frames, size_t count);

// Every main() that uses a resolver calls this first. In the child it serves, and never returns.
void line_resolver_serve_if_child(int argc, char **argv);

LineResolver *line_resolver_new(void);
void line_resolver_free(LineResolver *resolver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineResolver, line_resolver_free)
// How long the child may stay silent before it counts as hung; 20 s at first. Large files get more.
void line_resolver_set_timeout(LineResolver *resolver, uint32_t timeout_ms);

// Calls `found` for each address that has debug information. Blocks until done. A failure goes to
// the module set's notices, and that module is not tried again.
void line_resolver_resolve(LineResolver *resolver, Module *module, const uint64_t *addresses,
                           size_t count, SourceFramesFunc found, void *data);
// From any thread: makes the running call, and all later ones, return at once.
void line_resolver_cancel(LineResolver *resolver);
// From any thread: the CPU time that the resolver's children have used.
uint64_t line_resolver_cpu_ns(LineResolver *resolver);
