// Questions about a profile, under a filter: counters, edges, trees, lines, threads and time.
//
// A query belongs to one thread and takes the profile's lock itself. Its answers are those of its
// last refresh, so a display that does not refresh stays frozen. A returned GArray is the caller's;
// returned strings last as long as the query, and other pointers until the next refresh or filter.
#pragma once

#include "model/probes/probes.h"
#include "model/profile.h"

typedef struct Query Query;

// A function, line, file or module. Its id lasts as long as the query, whatever the filter.
typedef uint32_t CounterId;
// A path of counters in one tree. Its id lasts as long as the query.
typedef uint32_t BranchId;
#define ROOT_BRANCH 0

typedef enum { BY_FUNCTION, BY_LINE, BY_FILE, BY_MODULE } Grouping;

#define MAX_FOCUS 30

// All zeros keeps everything, in CPU time, by function. query_set_filter() copies what it needs.
typedef struct {
    bool wall;
    Grouping by;
    bool no_inline;
    uint64_t from_ns, to_ns; // to_ns 0: no end; the window grows to whole time buckets
    const int32_t *tids;     // only these threads
    size_t tid_count;
    const char *thread;     // only threads with this tid, or whose name matches this regex
    const char *process;    // the same for processes
    bool keep_idle;         // in wall-clock time, keep threads that did nothing but wait
    const CounterId *focus; // only stacks through all of these, at most MAX_FOCUS
    size_t focus_count;
    const CounterId *hidden; // frames left out; their self time goes to their callers
    size_t hidden_count;
    const char *focus_regex;  // only stacks through a function that matches
    const char *ignore_regex; // no stacks through a function that matches
    Traversals during;        // only samples taken during these
} Filter;

typedef struct {
    ProfileInfo info;
    Tally total;           // under the filter
    Tally unfiltered;      // in the filter's kind of time, over the whole profile
    Tally cpu;             // CPU time of the whole profile
    uint64_t recent;       // of `total`, the weight of the last two seconds
    uint64_t span_ns;      // the length of the filter's time window
    uint64_t unnamed;      // of `total`, the self weight of code without a name
    uint32_t idle_threads; // hidden because they only waited
} Summary;

// One row of both counter groups: `self` is top of stack, `total` is on stack. Its name is
// the function's, "function file.c:42", the file's path or the module's, as the filter groups.
typedef struct {
    CounterId id;
    const char *name, *module;
    const char *file; // NULL when unknown
    uint32_t line;    // the counter's line, or its function's first known one; 0 when unknown
    Frame frame;      // an address in it
    FrameKind kind;   // FRAME_INLINED only if it has no out-of-line copy
    Tally self, total;
    uint64_t recent_self, recent_total; // weights of the last two seconds
} Counter;

// Recursion counts once per sample in an edge.
typedef struct {
    CounterId caller, callee; // the caller is NO_ID for the outermost frame
    Tally total;
} Edge;

typedef struct {
    bool inverted;       // roots are the tops of stacks, and children are callers
    bool fold_recursion; // a function that is already on the path continues from that branch
} TreeShape;

typedef struct {
    BranchId id;
    CounterId counter;
    FrameKind kind;
    bool has_children;
    Tally self, total;
} Branch;

// The time at one source line or one instruction of a function.
typedef struct {
    const char *file; // NULL when unknown
    uint32_t line;
    Frame frame; // the instruction; for a line, its hottest
    Tally self, total;
} Spot;

typedef struct {
    ThreadId id;
    ThreadInfo info;
    Tally total; // under the filter, apart from its choice of threads
    uint64_t recent;
    // In the filter's time window. The three of wall-clock time cover only the time during which
    // waiting was sampled; runnable is the weight of stacks that end in "[runnable]".
    uint64_t cpu_ns, running_ns, runnable_ns, blocked_ns;
    bool idle;
    bool chosen; // the filter keeps it
} ThreadTally;

Query *query_new(Profile *profile);
void query_free(Query *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, query_free)
Profile *query_profile(const Query *query);

// Applies at once, to the facts of the last refresh. On a bad regex the old filter stays.
bool query_set_filter(Query *query, const Filter *filter, GError **error);
// Takes in what has arrived since the last refresh; query_new() does the first. False if nothing.
bool query_refresh(Query *query);

const Summary *query_summary(Query *query);

// The ids of the counters that have any weight, in no order.
GArray *query_counters(Query *query);
const Counter *query_counter(Query *query, CounterId id);
// These return NO_ID when there is none. `module` may be NULL for any.
CounterId query_counter_at(Query *query, Frame frame);
CounterId query_counter_named(Query *query, const char *module, const char *name);
// The counter of `query` with the module and name of `other`'s `id`, whatever the addresses.
CounterId query_match_counter(Query *query, Query *other, CounterId id);

// Arrays of Edge, heaviest first.
GArray *query_callers(Query *query, CounterId id);
GArray *query_callees(Query *query, CounterId id);
GArray *query_edges(Query *query);

// The children of a branch, as an array of Branch, heaviest first. In an inverted tree only the
// roots have self time. By file or module, a run of equal frames is one, here and in stacks.
GArray *query_branches(Query *query, TreeShape shape, BranchId parent);

// Arrays of Spot, by line and by address. An instruction's self time includes inlined code.
GArray *query_lines(Query *query, CounterId id);
GArray *query_instructions(Query *query, CounterId id);

// An array of ThreadTally, heaviest first.
GArray *query_threads(Query *query);
// Spreads weight over `count` equal slices of the whole profile, ignoring the filter's time
// window: that of one thread, or with NO_ID, of the filter's threads.
void query_timeline(Query *query, ThreadId thread, uint64_t *weights, size_t count);

// Visits each distinct stack of counters once, outermost counter first.
void query_foreach_stack(Query *query,
                         void (*visit)(void *data, const CounterId *stack, size_t depth,
                                       Tally tally),
                         void *data);
// A new profile that holds only what passes the filter, in both kinds of time.
Profile *query_extract(Query *query);
