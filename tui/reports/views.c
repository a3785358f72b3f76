// Each view as a table of text.
#include "tui/reports/probes.h"
#include "tui/reports/rows.h"
#include "tui/reports/text_table.h"
#include "tui/reports/writers.h"

#define TABLE_CUTOFF_PERCENT 0.05 // what would show as 0.0
#define TREE_CUTOFF_PERCENT 0.5

// Deeper branches give their depth as a number, or output would grow with its square.
enum { MAX_INDENT = 100 };

static Figure share(const Report *report, uint64_t weight)
{
    return format_percent(percent_of(weight, query_summary(report->query)->total.weight), false);
}

static Figure amount(const Report *report, uint64_t weight)
{
    return weight ? format_weight(weight, query_summary(report->query)->info.unit) : (Figure){"0"};
}

// Empty where the file does not tell.
static Figure samples(const Report *report, Tally tally)
{
    return query_summary(report->query)->total.samples ? format_count(tally.samples) : (Figure){""};
}

static const char *row_title(const Report *report)
{
    static const char *const titles[] = {
        [BY_FUNCTION] = "FUNCTION", [BY_LINE] = "LINE", [BY_FILE] = "FILE", [BY_MODULE] = "MODULE"};
    return titles[report->options->filter.by];
}

static const char *module_cell(const Report *report, const Counter *counter)
{
    return report->options->filter.by == BY_MODULE ? "" : counter->module;
}

static void finish_table(const Report *report, const TextTable *table, uint64_t left_out)
{
    text_table_write(table, report->stream);
    if (left_out)
        write_line(report->stream, " (%s more below the cutoff; --cutoff 0 shows all)",
                   format_count(left_out).text);
}

static void write_counters(const Report *report, bool by_total)
{
    const char *const titles[] = {by_total ? "TOTAL%" : "SELF%",
                                  by_total ? "SELF%" : "TOTAL%",
                                  by_total ? "TOTAL" : "SELF",
                                  by_total ? "SELF" : "TOTAL",
                                  "SAMPLES",
                                  "MODULE",
                                  row_title(report),
                                  NULL};
    g_autoptr(TextTable) table = text_table_new(titles, 5);
    g_autoptr(GPtrArray) counters = sorted_counters(report->query, by_total);
    uint64_t least = least_weight(report->query, report->options, TABLE_CUTOFF_PERCENT);
    uint64_t left_out = 0;
    for (guint i = 0; i < counters->len; i++) {
        const Counter *counter = counters->pdata[i];
        Tally main = by_total ? counter->total : counter->self;
        Tally other = by_total ? counter->self : counter->total;
        if (main.weight < least) {
            left_out += main.weight > 0;
            continue;
        }
        TEXT_TABLE_ROW(table, share(report, main.weight).text, share(report, other.weight).text,
                       amount(report, main.weight).text, amount(report, other.weight).text,
                       samples(report, main).text, module_cell(report, counter), counter->name);
    }
    finish_table(report, table, left_out);
}

static void write_edges(const Report *report)
{
    static const char *const titles[] = {"TOTAL%", "TOTAL", "SAMPLES", "CALLER -> CALLEE", NULL};
    g_autoptr(TextTable) table = text_table_new(titles, 3);
    g_autoptr(GArray) edges = query_edges(report->query);
    uint64_t least = least_weight(report->query, report->options, TABLE_CUTOFF_PERCENT);
    uint64_t left_out = 0;
    for (guint i = 0; i < edges->len; i++) {
        const Edge *edge = &g_array_index(edges, Edge, i);
        if (edge->caller == NO_ID)
            continue;
        if (edge->total.weight < least) {
            left_out++;
            continue;
        }
        g_autofree char *pair =
            g_strconcat(query_counter(report->query, edge->caller)->name, " -> ",
                        query_counter(report->query, edge->callee)->name, NULL);
        TEXT_TABLE_ROW(table, share(report, edge->total.weight).text,
                       amount(report, edge->total.weight).text, samples(report, edge->total).text,
                       pair);
    }
    finish_table(report, table, left_out);
}

typedef struct {
    const Report *report;
    TextTable *table;
} TreeTable;

static void add_branch(void *data, const Branch *branch, size_t depth)
{
    const TreeTable *tree = data;
    const Report *report = tree->report;
    g_autoptr(GString) label = g_string_new(NULL);
    for (size_t i = 0; i < MIN(depth, MAX_INDENT); i++)
        g_string_append(label, i % 4 == 3 ? ". " : "  "); // a guide for the eye
    if (depth > MAX_INDENT)
        g_string_append_printf(label, "(%zu) ", depth);
    g_string_append(label, query_counter(report->query, branch->counter)->name);
    TEXT_TABLE_ROW(tree->table, share(report, branch->total.weight).text,
                   share(report, branch->self.weight).text,
                   amount(report, branch->total.weight).text,
                   amount(report, branch->self.weight).text, samples(report, branch->total).text,
                   frame_kind_name(branch->kind), label->str);
}

static void write_tree(const Report *report)
{
    const char *const titles[] = {"TOTAL%",  "SELF%", "TOTAL",           "SELF",
                                  "SAMPLES", "KIND",  row_title(report), NULL};
    g_autoptr(TextTable) table = text_table_new(titles, 5);
    TreeShape shape = {.inverted = report->options->inverted, .fold_recursion = true};
    walk_tree(report->query, shape,
              least_weight(report->query, report->options, TREE_CUTOFF_PERCENT),
              &(TreeVisitor){.enter = add_branch}, &(TreeTable){report, table});
    text_table_write(table, report->stream);
    if (report->options->cutoff < 0)
        write_line(report->stream, " (branches below %s%% are left out; --cutoff 0 shows all)",
                   format_percent(TREE_CUTOFF_PERCENT, false).text);
}

static Figure state_time(const Report *report, uint64_t ns)
{
    return query_summary(report->query)->info.has_waiting ? amount(report, ns) : (Figure){""};
}

static void write_threads(const Report *report)
{
    static const char *const titles[] = {"TOTAL%",  "TOTAL", "SAMPLES", "RUNNING", "RUNNABLE",
                                         "BLOCKED", "TID",   "THREAD",  "PROCESS", NULL};
    g_autoptr(TextTable) table = text_table_new(titles, 7);
    g_autoptr(GArray) threads = chosen_threads(report->query);
    uint64_t least = least_weight(report->query, report->options, 0), left_out = 0;
    for (guint i = 0; i < threads->len; i++) {
        const ThreadTally *thread = &g_array_index(threads, ThreadTally, i);
        if (thread->total.weight < least) {
            left_out++;
            continue;
        }
        const ThreadInfo *info = &thread->info;
        g_autofree char *tid = g_strdup_printf("%d", info->tid);
        g_autofree char *process = g_strdup_printf("%s %d", info->process_name, info->pid);
        TEXT_TABLE_ROW(table, share(report, thread->total.weight).text,
                       amount(report, thread->total.weight).text,
                       samples(report, thread->total).text,
                       state_time(report, thread->running_ns).text,
                       state_time(report, thread->runnable_ns).text,
                       state_time(report, thread->blocked_ns).text, info->tid ? tid : "",
                       info->tid ? info->name : UNKNOWN_MARKER, info->pid ? process : "");
    }
    finish_table(report, table, left_out);
}

void write_text(const Report *report)
{
    ReportView view = report->options->view;
    write_heading(report);
    fputc('\n', report->stream);
    if (view == REPORT_PROBES || view == REPORT_TOP) {
        bool any = write_probes_text(query_profile(report->query), report->stream);
        if (view == REPORT_PROBES && !any)
            write_line(report->stream, "No probes; record with --time, --node, --leg or --value.");
        if (view == REPORT_PROBES)
            return;
        if (any)
            fputc('\n', report->stream);
    }
    if (query_summary(report->query)->total.weight == 0)
        write_line(report->stream, query_summary(report->query)->unfiltered.weight
                                       ? "No sample passes the filter."
                                       : "No samples.");
    else if (view == REPORT_TREE)
        write_tree(report);
    else if (view == REPORT_EDGES)
        write_edges(report);
    else if (view == REPORT_THREADS)
        write_threads(report);
    else
        write_counters(report, view == REPORT_STACK);
}
