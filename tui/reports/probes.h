// Exact measurements in reports, and the words for them that the screen shares.
#pragma once

#include "model/probes/probes.h"
#include "tui/reports/json_stream.h"
#include "tui/text.h"

// The "nodes", "legs", "calls" and "probes" members of a JSON report.
void write_probes_json(Profile *profile, JsonStream *json);
// The probes view. False, with nothing written, if there are no probes.
bool write_probes_text(Profile *profile, FILE *stream);
// The caller's array of the Calls of timed functions; NULL if no function was timed.
GArray *exact_calls(Profile *profile);

// The caller frees each of these.

// "parse" for a timed function, else "parse..reply".
char *describe_leg(const Measurements *measurements, const Leg *leg);
// "malloc" or "malloc=arg1".
char *describe_node(const Node *node);
// What limits the figures of a leg or a node; "" if nothing does.
char *describe_leg_limits(const Measurements *measurements, const Leg *leg);
char *describe_node_limits(const Node *node);
// The mechanism, the hits, the measured time, the probes' own time, and any lost hits.
char *describe_probe_totals(const Measurements *measurements);

// A count, marked as a lower bound if hits were lost.
Figure format_hits(const Measurements *measurements, uint64_t count);
// A duration with `is_time`, else a plain number.
Figure format_measured(int64_t value, bool is_time);
// "62%", or "" with too few samples to say.
Figure format_running_share(const Leg *leg);
// The caller's array of Buckets to draw: the histogram's, between any underflow and overflow.
GArray *drawn_buckets(const Histogram *histogram, uint32_t most);
// "1.02us - 2.05us", "7", "below 10" or "100 and up".
char *describe_bucket(const Bucket *bucket, bool is_time);
