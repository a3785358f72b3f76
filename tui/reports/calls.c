// The calls format: one line for each pair of callee and caller.
#include "model/formats/formats.h"
#include "model/formats/units.h"
#include "tui/reports/probes.h"
#include "tui/reports/rows.h"
#include "tui/reports/writers.h"

#include <inttypes.h>

#define UNKNOWN_CALLER "?.?"

static const char *caller_name(Query *query, CounterId id)
{
    const char *name = id == NO_ID ? UNKNOWN_CALLER : query_counter(query, id)->name;
    return g_str_equal(name, TRUNCATED_MARKER) ? UNKNOWN_CALLER : name;
}

static void write_call(FILE *stream, uint64_t count, const char *callee, const char *caller,
                       double time)
{
    g_autoptr(GString) names = g_string_new(NULL);
    append_field(names, *callee ? callee : UNKNOWN_MARKER, " ", '_');
    g_string_append_c(names, ' ');
    append_field(names, caller && *caller ? caller : UNKNOWN_CALLER, " ", '_');
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    fprintf(stream, "%" PRIu64 " %s %s\n", count, names->str,
            g_ascii_formatd(number, sizeof number, "%.3f", time));
}

static bool write_exact_calls(const Report *report)
{
    g_autoptr(GArray) calls = exact_calls(query_profile(report->query));
    for (guint i = 0; calls && i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        write_call(report->stream, call->count, call->callee, call->caller,
                   (double)call->total_ns / (double)NS_PER_MS);
    }
    return calls != NULL;
}

void write_calls(const Report *report)
{
    fputs("# count callee caller time\n", report->stream);
    if (write_exact_calls(report))
        return;
    const char *unit = query_summary(report->query)->info.unit;
    double scale = g_str_equal(unit, "ns") ? (double)NS_PER_MS : unit_divisor(unit);
    g_autoptr(GArray) edges = query_edges(report->query);
    uint64_t least = least_weight(report->query, report->options, 0);
    for (guint i = 0; i < edges->len; i++) {
        const Edge *edge = &g_array_index(edges, Edge, i);
        if (edge->total.weight >= least)
            write_call(report->stream, edge->total.samples,
                       query_counter(report->query, edge->callee)->name,
                       caller_name(report->query, edge->caller),
                       (double)edge->total.weight / scale);
    }
}
