// The inside of a query. Apart from the first two, these functions want the profile's lock held.
//
// Every answer is a sum over facts. So a refresh adds the new facts, and when a name or a thread's
// standing changes, it takes out the facts that this touches and adds them again.
#pragma once

#include "model/store/query/catalog.h"
#include "model/store/query/filter.h"
#include "model/store/query/layout.h"

// A counter as one frame of a stack.
typedef uint32_t Link;
#define LINK_INLINED 0x80000000u

static inline CounterId link_counter(Link link)
{
    return link & ~LINK_INLINED;
}

// The frames that a location shows as, outermost first.
typedef struct {
    const Link *links;
    uint32_t count;
} Chain;

// The bits of a mask below MAX_FOCUS stand for the counters in focus.
#define MASK_FOCUS_REGEX (1u << MAX_FOCUS)
#define MASK_IGNORED (2u << MAX_FOCUS)

// A location as the query knows it.
typedef struct {
    Span lines;
    uint32_t mask; // which of the filter's conditions on stacks it meets
    bool runnable;
} Site;

typedef struct {
    Span chain; // a chain of one holds its link in `first`
    Site site;
    bool unnamed;
} Naming;

typedef struct {
    uint32_t bucket;
    uint64_t weight;
} Point;

typedef struct {
    ThreadTally tally;
    StackId waits_in; // the stack of its first sample, or ROOT_STACK
    bool stirred;     // it ran, or waited in a second stack
    bool has_wall_time;
    bool chosen;    // by the filter
    bool shown;     // chosen, and not hidden as idle
    bool will_show; // what `shown` is about to become
    GArray *points; // its timeline, if the query has_points
} ThreadState;

// How long the profile's tables were at one refresh.
typedef struct {
    uint32_t locations, stacks, records;
} Extent;

// The profile at the last refresh.
typedef struct {
    GArray *stacks, *records;
    Extent extent;
    uint32_t shift, bucket_count;
    uint64_t end_ns;
    uint64_t numbering, thread_changes, probes_generation;
    uint32_t renames;
} Moment;

// The filter's conditions on a record.
typedef struct {
    unsigned counts_in;

    uint64_t from_tick, to_tick;
    uint32_t needed_mask;
} Sieve;

typedef struct Unfolding Unfolding;
enum { TREE_SHAPES = 4 };

// The layout of the selected facts of one run of records, and answers kept with it.
typedef struct {
    uint32_t from, to;
    Layout layout;
    Layout folded[2]; // without direct, and without any recursion; the labels are Links
    Unfolding *trees[TREE_SHAPES];
    GArray *edges; // into and out of edges_of
    CounterId edges_of;
} Segment;

// How much must be worked out anew before the next answer. Each includes the one before.
typedef enum { STALE_NOTHING, STALE_COUNTERS, STALE_FACTS } Staleness;

struct Query {
    Profile *profile;
    Rules *rules;
    Sieve sieve;
    Moment moment;
    // What the filter picks from: the moment's records, or the samples of chosen traversals.
    GArray *records;
    uint32_t record_count;
    GArray *extents; // of the latest refreshes, oldest first
    Staleness stale;
    bool names_stale;

    Catalog catalog;
    GArray *sites;   // of Site, by location
    GArray *chains;  // of Span, by location plus 1; the first is that of HIDDEN_LABEL
    GArray *unnamed; // of bool, the same way
    GArray *links;   // of the chains that are longer than one
    GArray *masks;   // by stack, the union of its sites' masks, if the rules sift stacks

    GArray *threads;  // of ThreadState
    GArray *timeline; // by bucket, the weight of the threads shown
    bool has_points;
    Summary summary;
    Tally wall; // wall-clock time of the whole profile
    uint32_t recent_tick, first_recent_record;

    GPtrArray *segments; // they cover the records from 0 on, though maybe not the latest
    uint64_t nodes_scanned;
    GArray *stack_scratch, *counter_scratch; // zeros
    GArray *paths;                           // of each BranchId
    IdIndex path_index;
};

// query.c

// Takes the lock and brings the query's own state up to date. Use it with HOLD().
pthread_mutex_t *query_enter(Query *query);
// The same without keeping the lock, or mostly even taking it, for answers that read nothing of
// the profile. Tables ask these for every row.
void query_settle(Query *query);

// refresh.c

// As query_refresh().
bool query_take_in(Query *query);

// sites.c

// Appends the Lines of a location that the filter shows, innermost first.
void query_shown_lines(Query *query, LocationId id, GArray *lines);
// What a location with these lines shows as. Its links may be appended to the query's.
Naming query_name_site(Query *query, LocationId id, Span lines);
bool query_site_differs(const Query *query, LocationId id, const Naming *naming);
void query_set_site(Query *query, LocationId id, const Naming *naming);
// Names the locations from `first` on; from 0, it starts afresh.
void query_name_sites(Query *query, LocationId first);
// Works out the masks of the stacks from `first` on.
void query_mask_stacks(Query *query, StackId first);
// For each label plus 1, whether its chain holds the counter. The caller frees it.
bool *query_labels_with(const Query *query, CounterId id);

// threads.c

void query_take_threads(Query *query);
void query_forget_threads(Query *query);
// Notes what the threads did in the records from `first` on, whatever the filter.
void query_survey(Query *query, uint32_t first);
// Decides which threads will show. True if any of the first `known` is to change.
bool query_judge_threads(Query *query, uint32_t known);
void query_show_threads(Query *query);

// timeline.c

void query_add_point(Query *query, const Record *record, uint64_t weight);
void query_forget_points(Query *query);

// totals.c. A sign is ADD or SUBTRACT.

#define ADD UINT64_C(1)
#define SUBTRACT UINT64_MAX
// Works out all but the counters from nothing.
void query_tally_all(Query *query);
void query_count_all(Query *query);
// Adds or takes out the records with these indexes.
void query_apply(Query *query, const GArray *records, uint64_t sign);
// Moves the last two seconds up to the moment's end, over the first `count` records.
void query_age(Query *query, uint32_t count);
uint32_t query_recent_tick(const Query *query);

// segments.c

// Lays out the records with these indexes.
Layout query_lay_out(Query *query, const GArray *picked);
// The segments, made to cover every record.
GPtrArray *query_segments(Query *query);
// Drops the segments that reach past the first `kept` records.
void query_drop_segments(Query *query, uint32_t kept);
// Drops the answers, but not the layouts, of those segments.
void query_drop_answers(Query *query, uint32_t kept);

// fold.c

// The segment's layout, with direct recursion folded, or with `any` all of it.
const Layout *query_folded(Query *query, Segment *segment, bool any);

// tree.c

void unfolding_free(Unfolding *unfolding);

static inline const Stack *query_stacks(const Query *query)
{
    return (const Stack *)query->moment.stacks->data;
}

static inline const Record *query_record(const Query *query, uint32_t index)
{
    return &g_array_index(query->records, Record, index);
}

static inline ThreadState *query_thread(const Query *query, ThreadId id)
{
    return &g_array_index(query->threads, ThreadState, id);
}

static inline Site *query_site(const Query *query, LocationId id)
{
    return &g_array_index(query->sites, Site, id);
}

static inline Chain query_span_chain(const Query *query, const Span *span)
{
    return (Chain){span->count <= 1 ? &span->first
                                    : &g_array_index(query->links, Link, span->first),
                   span->count};
}

static inline const Span *query_chain_span(const Query *query, uint32_t label)
{
    return &g_array_index(query->chains, Span, (uint32_t)(label + 1));
}

static inline Chain query_chain(const Query *query, uint32_t label)
{
    return query_span_chain(query, query_chain_span(query, label));
}

static inline bool query_stack_passes(const Query *query, StackId stack)
{
    uint32_t needed = query->sieve.needed_mask;
    return query->masks->len == 0 ||
           (g_array_index(query->masks, uint32_t, stack) & (needed | MASK_IGNORED)) == needed;
}

static inline bool query_in_window(const Query *query, const Record *record)
{
    return record->tick >= query->sieve.from_tick && record->tick < query->sieve.to_tick;
}

// Whether a record passes the filter apart from its time window and its choice of threads.
static inline bool query_sifts_through(const Query *query, const Record *record)
{
    return (record->counts_in & query->sieve.counts_in) && query_stack_passes(query, record->stack);
}

static inline bool query_selects(const Query *query, const Record *record)
{
    return query_in_window(query, record) && query_thread(query, record->thread)->shown &&
           query_sifts_through(query, record);
}

// Files and modules call themselves all the time, which says nothing in a tree or a stack.
static inline bool query_joins_repeats(const Query *query)
{
    return query->rules->given.by == BY_FILE || query->rules->given.by == BY_MODULE;
}

// Orders tallies heaviest first.
static inline int compare_tallies(Tally a, Tally b)
{
    return a.weight != b.weight ? (a.weight < b.weight) - (a.weight > b.weight)
                                : (a.samples < b.samples) - (a.samples > b.samples);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
