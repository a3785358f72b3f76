// All answers about a profile in one comparable form: from a query, or worked out naively.
#pragma once

#include "model/query.h"

// Maps a question, as text, to its Tally. Empty tallies are left out.
typedef GHashTable Answers;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Answers, g_hash_table_unref)

// What answers hold besides the summary, counters, edges, trees and stacks.
enum { WITH_SPOTS = 1, WITH_THREADS = 2, WITH_TIME = 4, WITH_ALL = 7 };
#define TIMELINE_SLICES 3

Answers *answers_new(void);
void answers_add(Answers *answers, Tally tally, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Fails the test, and prints the differences, unless the two are equal.
void assert_answers_equal(Answers *actual, Answers *expected);

// "module:name"; the caller frees it.
char *counter_text(Query *query, CounterId id);
Answers *answers_of_query(Query *query, unsigned parts);

// A counter of a filter, without its id.
typedef struct {
    Grouping by;
    char *text;
} NamedCounter;

// Goes through every frame of every fact. It needs the filter's counters by name.
Answers *answers_of_reference(Profile *profile, const Filter *filter, const NamedCounter *focus,
                              const NamedCounter *hidden, unsigned parts);
