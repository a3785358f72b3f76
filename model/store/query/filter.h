// A query's own, checked copy of a Filter.
#pragma once

#include "model/query.h"
#include "model/store/store.h"

// A regex, and what it has said of each function so far. All zeros matches nothing.
typedef struct {
    GRegex *regex;
    GArray *verdicts;
} Pattern;

typedef struct {
    Filter given;     // points into the query's own memory; the tids are sorted
    GPtrArray *owned; // that memory
    Pattern focus, ignore, thread, process;
} Rules;

// NULL, with an error, for a bad regex or too many counters in focus.
Rules *rules_new(const Filter *filter, GError **error);
void rules_free(Rules *rules);

// Whether both turn each location into the same counters and marks.
bool rules_name_alike(const Rules *a, const Rules *b);
// Whether both pick the same facts and the same frames of them.
bool rules_pick_alike(const Rules *a, const Rules *b);
// Whether they pick stacks by their frames.
bool rules_sift_stacks(const Rules *rules);
bool rules_choose_thread(const Rules *rules, const ThreadInfo *thread);

bool pattern_matches_function(Pattern *pattern, const Profile *profile, FunctionId id);
