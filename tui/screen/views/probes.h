// Exact measurement on the screen: the Probes view, its keys, and exact counts in Calls.
#pragma once

#include "sampler/probes/request.h"
#include "tui/screen/screen.h"

// probes_keys.c

// Returns false for an action that is not its own.
bool screen_act_on_probes(Screen *screen, Action action);
// Adds the probe that `text` spells: a value, a leg, a node at a line or an instruction, or else
// one of the `usual` kind.
void screen_add_probe(Screen *screen, ProbeKind usual, const char *text);
// "during parse 1.05ms and up", or NULL without such a filter. The caller frees it.
char *describe_traversals(const Lens *lens);

// probes_calls.c

extern const Column exact_count_column, exact_mean_column;

// Gives the rows of one pane of Calls their exact figures, and adds rows for calls that no sample
// saw. `side` is -1 for the callers of `centre`, 0 for itself and 1 for its callees.
void add_exact_calls(Table *table, Lens *lens, CounterId centre, int side);

// probes_histogram.c

// A histogram as rows of bars, of which a run can be chosen.
typedef struct {
    Table *table;
    GArray *buckets; // of Bucket
    GStringChunk *labels;
    uint64_t count;
    bool anchored; // the run starts at `anchor`, not at the slowest bucket
    int64_t anchor;
} Bars;

void bars_init(Bars *bars, View *view);
void bars_clear(Bars *bars);
// `histogram` may be NULL. Buckets that fit the data are at most `most`.
void bars_load(Bars *bars, const Histogram *histogram, bool is_time, int most);
void bars_select_value(Bars *bars, int64_t value);
void bars_toggle_anchor(Bars *bars);
// The chosen run as one bucket.
Bucket bars_chosen(const Bars *bars);
