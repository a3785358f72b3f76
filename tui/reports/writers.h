// The writers of each format. They leave failed writes for the stream's owner to find.
#pragma once

#include "tui/options.h"
#include "tui/reports/comparison.h"

#include <stdio.h>

// What a report is about, and where it goes.
typedef struct {
    Query *query; // with the options' filter
    const Options *options;
    FILE *stream;
} Report;

// What was measured, how well, and under which filter, as lines of text.
void write_heading(const Report *report);
// A line on what was measured and another on its total, without the filter. The caller frees them.
char *describe_target(Query *query);
char *describe_total(Query *query, const Filter *filter);
// NULL if the filter keeps everything.
char *describe_filter(const Filter *filter);
// "1.20s -> 1.50s (+300ms, +25.0%)". The caller frees it.
char *describe_change(Change change, const char *unit);
// Such as "CPU time" or "alloc_space".
const char *describe_measure(const ProfileInfo *info, const Filter *filter);

void write_text(const Report *report);
void write_json(const Report *report);
void write_calls(const Report *report);
// With a comparison, whose later profile is the report's, colours show the change.
void write_flame_graph(const Report *report, const Comparison *comparison);
void write_text_difference(const Report *report, const Comparison *comparison);
void write_json_difference(const Report *report, const Comparison *comparison);
