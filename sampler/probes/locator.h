// Finds locations in the modules that a process has mapped. One thread at a time may use a locator.
// Its errors name the cause and the candidates.
#pragma once

#include "sampler/probes/request.h"
#include "symbols/code/sites.h"
#include "symbols/lookup.h"

typedef struct Locator Locator;

// What a location stands for.
typedef struct {
    Module *module;
    uint64_t bias;
    FoundFunction *function; // if it is a whole function that has an out-of-line copy
    char *name;              // of that function: for an ifunc's implementation, the ifunc's
    bool shared_code;        // other functions may jump past its first instructions
    bool may_miss;           // there may be duplicates of those instructions
    GArray *addresses;       // of uint64_t: single instructions, such as those of inlined copies
} Place;

void place_free(Place *place);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Place, place_free)

// Reads the process's mappings as they are now. `modules` and `resolver` must outlive it.
Locator *locator_new(ModuleSet *modules, LineResolver *resolver, pid_t pid, GError **error);
void locator_free(Locator *locator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Locator, locator_free)

// With `inlined`, a function's inlined copies are found too.
Place *locator_find(Locator *locator, const Location *location, bool inlined, GError **error);
// The function `name`, of which `frame` lies in some copy, inlined or not.
Place *locator_find_frame(Locator *locator, Frame frame, const char *name, GError **error);
// The caller's array of the Places of the functions that a function calls directly.
GPtrArray *locator_find_callees(Locator *locator, const Place *place, GError **error);

// The code of a place's function, which lasts until it is cleared.
FunctionCode place_code(const Place *place);
void function_code_clear(FunctionCode *code);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FunctionCode, function_code_clear)
