// The vocabulary that the profile, its queries and its writers share.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

// Each is an index into one table of a profile.
typedef uint32_t ModuleId, ThreadId, LocationId, FunctionId, StackId;

#define NO_ID UINT32_MAX
// The empty stack, which all others descend from.
#define ROOT_STACK 0
// The module of frames that are no code, such as "[truncated]".
#define MARKER_MODULE 0

#define TRUNCATED_MARKER "[truncated]"
#define UNSAMPLED_MARKER "[unsampled]"
#define FOLDED_MARKER "[folded]"
#define UNKNOWN_MARKER "[unknown]"
#define RUNNABLE_MARKER "[runnable]"
#define HIDDEN_MARKER "[hidden]"

// A code address in a module's own terms. A caller's address lies inside its call instruction.
typedef struct {
    uint64_t address;
    ModuleId module;
} Frame;

// Frames that stand for code but for no one address of it, such as merged call sites, take their
// addresses from the 4 GB that start here. No code can lie there.
#define NO_ADDRESS_BASE UINT64_C(0x8000000000000000)

static inline bool frame_has_address(Frame frame)
{
    return frame.module != MARKER_MODULE && frame.address >> 32 != NO_ADDRESS_BASE >> 32;
}

// The frame that shows as `name`. It needs no profile and no lock.
static inline Frame marker_frame(const char *name)
{
    return (Frame){.address = g_quark_from_string(name), .module = MARKER_MODULE};
}

typedef enum {
    FRAME_FUNCTION,
    FRAME_INLINED,
    FRAME_KERNEL,
    FRAME_JIT,
    FRAME_PLT,
    FRAME_FOLDED,
    FRAME_UNKNOWN, // code without a name, and every marker but "[folded]"
} FrameKind;

// The totals that a sample counts in. A waiting thread's samples count in wall-clock time alone. A
// running thread's count in CPU time, and in both while waiting is sampled too.
typedef enum { TIME_CPU = 1, TIME_WALL = 2, TIME_BOTH = TIME_CPU | TIME_WALL } TimeKind;

typedef struct {
    uint64_t weight; // in the profile's unit
    uint64_t samples;
} Tally;

static inline void tally_add(Tally *sum, Tally more)
{
    sum->weight += more.weight;
    sum->samples += more.samples;
}

static inline bool tally_is_empty(Tally tally)
{
    return tally.weight == 0 && tally.samples == 0;
}
