// The instructions on which probes may safely go. Any thread may call these functions. All of them
// refuse a function that does not decode cleanly, and all addresses are the module's own.
#pragma once

#include "symbols/module.h"

#define NO_CONDITION (-1)
#define NO_REGISTER (-1)

typedef struct {
    uint64_t start, size;
} CodeRange;

typedef enum {
    SITE_PLAIN,
    SITE_ENTRY,
    SITE_LOOP, // a jump back to an entry, so the next hit of that entry is no new call
    SITE_RETURN,
    SITE_TAIL_CALL, // into code that is not watched
} SiteKind;

typedef struct {
    uint64_t address;
    SiteKind kind;
    // Other than on a plain site, the return address lies this far above the stack pointer.
    int32_t pushed;
    int8_t condition; // a jump counts only if site_condition_holds()
    // A jump through this DWARF register is a tail call only if it leaves the function's code.
    int8_t target_register;
    bool emulated;    // the kernel need not single-step it, so a uprobe here is ten times cheaper
    bool uprobe_safe; // if not, only a hardware breakpoint may go here
} Site;

// How far a site may move from where it was asked for, always to one that is hit just as often.
typedef enum {
    PLACE_EXACTLY,
    PLACE_KEEPING_VALUES, // only to be safe for a uprobe, and with no register changed on the way
    PLACE_CHEAPLY,        // also over a few trivial instructions, to one that is emulated
} Placement;

// A function's code, as its symbols give it.
typedef struct {
    Module *module;
    const uint64_t *entries; // its own and its clones'
    size_t entry_count;
    const CodeRange *pieces; // those that no direct jump leads to must be here
    size_t piece_count;
} FunctionCode;

typedef struct {
    GArray *sites; // of Site
    GArray *code;  // of CodeRange: all that was searched for exits
    // Its stack may move during a call, and GOROUTINE_REGISTER says whose it is.
    bool on_goroutine;
} FunctionSites;

// DWARF's number for R14.
#define GOROUTINE_REGISTER 14
// A goroutine's stack moves by a multiple of this.
#define GOROUTINE_STACK_ALIGNMENT 2048

void function_sites_clear(FunctionSites *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FunctionSites, function_sites_clear)

// Every entry and exit of a function. With `follow_tail_calls`, a function of this module that it
// jumps to counts as part of it, so its calls end when they return.
bool find_function_sites(const FunctionCode *function, Placement placement, bool follow_tail_calls,
                         FunctionSites *found, GError **error);
// The plain site for an instruction. Fails if none starts at `address`.
bool find_site(Module *module, uint64_t address, Placement placement, Site *site, GError **error);
bool site_condition_holds(const Site *site, uint64_t flags);

typedef struct {
    uint64_t address;
    bool is_slot; // the callee's run-time address is stored there
} Callee;

// What a function calls or jumps to by name: the caller's array of Callee, each once.
GArray *find_callees(const FunctionCode *function, GError **error);

// At `address`, the canonical frame address is this DWARF register plus `offset`. False if unknown.
bool find_frame_address(Module *module, uint64_t address, unsigned *base, int32_t *offset);
