// The json format.
#include "model/formats/units.h"
#include "tui/reports/json_stream.h"
#include "tui/reports/probes.h"
#include "tui/reports/rows.h"
#include "tui/reports/writers.h"

typedef struct {
    JsonStream json;
    Query *query;
    const Options *options;
    uint64_t least;
    double divisor;
} Writer;

static void write_weight(Writer *writer, const char *key, uint64_t weight)
{
    if (writer->divisor == 1)
        json_stream_integer(&writer->json, key, weight);
    else
        json_stream_real(&writer->json, key, (double)weight / writer->divisor);
}

static void write_summary(Writer *writer)
{
    JsonStream *json = &writer->json;
    const Summary *summary = query_summary(writer->query);
    const ProfileInfo *info = &summary->info;
    bool is_cpu_time = g_str_equal(info->sample_type, "cpu") && g_str_equal(info->unit, "ns");
    json_stream_open(json, "summary", '{');
    json_stream_string(json, "unit", writer->divisor == 1 ? info->unit : UNIT_COUNT);
    write_weight(writer, "total", summary->total.weight);
    json_stream_integer(json, "samples", summary->total.samples);
    json_stream_integer(json, "complete", info->complete);
    json_stream_integer(json, "joined", info->joined);
    json_stream_integer(json, "lost", info->lost);
    json_stream_integer(json, "wall_ns", info->wall_ns);
    json_stream_integer(json, "cpu_ns", is_cpu_time ? summary->cpu.weight : 0);
    json_stream_string(json, "engine", info->engine);
    json_stream_string(json, "sample_type",
                       writer->options->filter.wall ? "wall" : info->sample_type);
    json_stream_string(json, "name", info->name);
    json_stream_string(json, "command", info->command);
    json_stream_integer(json, "pid", (uint32_t)info->pid);
    json_stream_integer(json, "rate_hz", info->rate_hz);
    json_stream_value(json, "whole_run", json_boolean(info->whole_run));
    write_weight(writer, "unnamed", summary->unnamed);
    json_stream_integer(json, "idle_threads", summary->idle_threads);
    json_stream_close(json, '}');
}

static void write_figures(Writer *writer, const Counter *counter, FrameKind kind, Tally self,
                          Tally total)
{
    JsonStream *json = &writer->json;
    json_stream_string(json, "name", counter->name);
    json_stream_string(json, "module", counter->module);
    write_weight(writer, "self", self.weight);
    write_weight(writer, "total", total.weight);
    json_stream_integer(json, "self_samples", self.samples);
    json_stream_integer(json, "total_samples", total.samples);
    json_stream_string(json, "kind", frame_kind_name(kind));
}

static void write_functions(Writer *writer)
{
    JsonStream *json = &writer->json;
    g_autoptr(GPtrArray) counters =
        sorted_counters(writer->query, writer->options->view == REPORT_STACK);
    json_stream_open(json, "functions", '[');
    for (guint i = 0; i < counters->len; i++) {
        const Counter *counter = counters->pdata[i];
        if (counter->total.weight < writer->least)
            continue;
        json_stream_open(json, NULL, '{');
        write_figures(writer, counter, counter->kind, counter->self, counter->total);
        if (counter->file)
            json_stream_string(json, "file", counter->file);
        if (counter->line)
            json_stream_integer(json, "line", counter->line);
        json_stream_close(json, '}');
    }
    json_stream_close(json, ']');
}

static void write_edges(Writer *writer)
{
    JsonStream *json = &writer->json;
    g_autoptr(GArray) edges = query_edges(writer->query);
    json_stream_open(json, "edges", '[');
    for (guint i = 0; i < edges->len; i++) {
        const Edge *edge = &g_array_index(edges, Edge, i);
        if (edge->caller == NO_ID || edge->total.weight < writer->least)
            continue;
        json_stream_open(json, NULL, '{');
        json_stream_string(json, "caller", query_counter(writer->query, edge->caller)->name);
        json_stream_string(json, "callee", query_counter(writer->query, edge->callee)->name);
        write_weight(writer, "total", edge->total.weight);
        json_stream_integer(json, "samples", edge->total.samples);
        json_stream_close(json, '}');
    }
    json_stream_close(json, ']');
}

static void write_threads(Writer *writer)
{
    JsonStream *json = &writer->json;
    g_autoptr(GArray) threads = chosen_threads(writer->query);
    json_stream_open(json, "threads", '[');
    for (guint i = 0; i < threads->len; i++) {
        const ThreadTally *thread = &g_array_index(threads, ThreadTally, i);
        json_stream_open(json, NULL, '{');
        json_stream_integer(json, "tid", (uint32_t)thread->info.tid);
        json_stream_string(json, "name", thread->info.name);
        write_weight(writer, "total", thread->total.weight);
        json_stream_integer(json, "samples", thread->total.samples);
        json_stream_integer(json, "pid", (uint32_t)thread->info.pid);
        json_stream_string(json, "process", thread->info.process_name);
        if (query_summary(writer->query)->info.has_waiting) {
            json_stream_integer(json, "running_ns", thread->running_ns);
            json_stream_integer(json, "runnable_ns", thread->runnable_ns);
            json_stream_integer(json, "blocked_ns", thread->blocked_ns);
        }
        json_stream_close(json, '}');
    }
    json_stream_close(json, ']');
}

static void open_branch(void *data, const Branch *branch, G_GNUC_UNUSED size_t depth)
{
    Writer *writer = data;
    json_stream_open(&writer->json, NULL, '{');
    write_figures(writer, query_counter(writer->query, branch->counter), branch->kind, branch->self,
                  branch->total);
    json_stream_open(&writer->json, "children", '[');
}

static void close_branch(void *data)
{
    Writer *writer = data;
    json_stream_close(&writer->json, ']');
    json_stream_close(&writer->json, '}');
}

static void write_tree(Writer *writer)
{
    TreeShape shape = {.inverted = writer->options->inverted, .fold_recursion = true};
    json_stream_open(&writer->json, "tree", '[');
    walk_tree(writer->query, shape, writer->least,
              &(TreeVisitor){.enter = open_branch, .leave = close_branch}, writer);
    json_stream_close(&writer->json, ']');
}

void write_json(const Report *report)
{
    Writer writer = {.json.stream = report->stream,
                     .query = report->query,
                     .options = report->options,
                     .least = least_weight(report->query, report->options, 0),
                     .divisor = unit_divisor(query_summary(report->query)->info.unit)};
    json_stream_open(&writer.json, NULL, '{');
    write_summary(&writer);
    write_functions(&writer);
    write_edges(&writer);
    write_threads(&writer);
    write_probes_json(query_profile(report->query), &writer.json);
    if (report->options->view == REPORT_TREE)
        write_tree(&writer);
    json_stream_close(&writer.json, '}');
    json_stream_finish(&writer.json);
}
