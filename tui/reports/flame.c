// The svg format: a flame graph that needs no other file, and shows without its script too.
#include "tui/reports/flame_assets.h"
#include "tui/reports/rows.h"
#include "tui/reports/writers.h"

#include <math.h>
#include <string.h>

#define CUTOFF_PERCENT 0.02 // a third of a pixel before zooming

enum { ROW_HEIGHT = 17, HEADING_HEIGHT = 84, MARGIN = 10 };

// One level of the path to the frame in hand.
typedef struct {
    uint64_t next_start;        // where its next child begins
    GArray *twins;              // the BranchIds of the same path in the earlier profile
    GHashTable *twins_children; // arrays of Branch by name; made on first use
} Level;

typedef struct {
    const Report *report;
    const Comparison *comparison;
    TreeShape shape;
    GArray *path;
    size_t rows;
} Graph;

// The caller frees the result.
static char *as_markup(const char *text)
{
    g_autofree char *printable = printable_text(text);
    // XML has no way at all to write these two.
    g_autoptr(GString) allowed = g_string_new(printable);
    g_string_replace(allowed, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(allowed, "\xef\xbf\xbf", "\\uffff", 0);
    return g_markup_escape_text(allowed->str, -1);
}

static Figure colour_of_kind(const char *name, FrameKind kind)
{
    static const struct {
        unsigned hue, spread, saturation;
    } palettes[] = {[FRAME_FUNCTION] = {12, 36, 90}, [FRAME_INLINED] = {42, 14, 80},
                    [FRAME_KERNEL] = {195, 25, 65},  [FRAME_JIT] = {95, 40, 55},
                    [FRAME_PLT] = {30, 10, 35},      [FRAME_FOLDED] = {0, 1, 0},
                    [FRAME_UNKNOWN] = {30, 10, 8}};
    guint hash = g_str_hash(name) * 2654435761U >> 8;
    Figure colour;
    g_snprintf(colour.text, sizeof colour.text, "hsl(%u,%u%%,%u%%)",
               palettes[kind].hue + hash % palettes[kind].spread, palettes[kind].saturation,
               66 + (hash >> 12) % 10);
    return colour;
}

// Red for more, blue for less; at its deepest for a factor of two.
static Figure colour_of_change(Change change)
{
    if (change_is_noise(change))
        return (Figure){"hsl(0,0%,86%)"};
    double strength = 2 * fabs(change.after - change.before) / MAX(change.before, change.after);
    Figure colour;
    g_snprintf(colour.text, sizeof colour.text, "hsl(%d,85%%,%d%%)",
               change.after > change.before ? 4 : 214, (int)(90 - 26 * MIN(strength, 1)));
    return colour;
}

static char *describe_frame(const Graph *graph, const char *module, Tally tally, Change change)
{
    const Summary *summary = query_summary(graph->report->query);
    GString *text = g_string_new(NULL);
    if (*module)
        g_string_append_printf(text, " in %s", module);
    g_string_append_printf(
        text, ": %s%%, ",
        format_percent(percent_of(tally.weight, summary->total.weight), false).text);
    if (graph->comparison) {
        g_autofree char *difference = describe_change(change, summary->info.unit);
        g_string_append(text, difference);
        if (change.variance > 0 && change_is_noise(change))
            g_string_append(text, ", within sampling noise");
    } else {
        g_string_append(text, format_weight(tally.weight, summary->info.unit).text);
        if (tally.samples)
            g_string_append_printf(text, ", %s samples", format_count(tally.samples).text);
    }
    return g_string_free(text, FALSE);
}

// An inner <svg> clips the name to its frame, at any size of the window.
static void write_frame(const Graph *graph, const Counter *counter, const Branch *branch,
                        uint64_t start, Change change)
{
    uint64_t whole = query_summary(graph->report->query)->total.weight;
    char x[G_ASCII_DTOSTR_BUF_SIZE], width[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(x, sizeof x, "%.9g", percent_of(start, whole));
    g_ascii_formatd(width, sizeof width, "%.9g",
                    whole ? percent_of(branch->total.weight, whole) : 100);
    g_autofree char *name = as_markup(counter->name);
    g_autofree char *figures = describe_frame(graph, counter->module, branch->total, change);
    g_autofree char *details = as_markup(figures);
    Figure colour =
        graph->comparison ? colour_of_change(change) : colour_of_kind(counter->name, branch->kind);
    fprintf(graph->report->stream,
            "<svg x=\"%s%%\" y=\"%u\" width=\"%s%%\" height=\"%d\"><title>%s%s</title>"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"%s\"/>"
            "<text x=\"4\" y=\"12\">%s</text></svg>\n",
            x, graph->path->len * ROW_HEIGHT, width, ROW_HEIGHT - 1, name, details, colour.text,
            name);
}

static void index_twins_children(const Graph *graph, Level *level)
{
    Query *before = graph->comparison->before;
    level->twins_children =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    for (guint i = 0; i < level->twins->len; i++) {
        g_autoptr(GArray) children =
            query_branches(before, graph->shape, g_array_index(level->twins, BranchId, i));
        for (guint j = 0; j < children->len; j++) {
            const Branch *child = &g_array_index(children, Branch, j);
            const char *name = query_counter(before, child->counter)->name;
            GArray *named = g_hash_table_lookup(level->twins_children, name);
            if (!named) {
                named = g_array_new(FALSE, FALSE, sizeof(Branch));
                g_hash_table_insert(level->twins_children, (char *)name, named);
            }
            g_array_append_vals(named, child, 1);
        }
    }
}

// Finds the same path in the earlier profile, by names, and notes its branches in `level`.
static Change compare_branch(const Graph *graph, Level *parent, Level *level, const char *name,
                             Tally after)
{
    if (!parent->twins_children)
        index_twins_children(graph, parent);
    Change change = {0};
    change_add(&change, graph->comparison, (Tally){0}, after);
    const GArray *twins = g_hash_table_lookup(parent->twins_children, name);
    for (guint i = 0; twins && i < twins->len; i++) {
        const Branch *twin = &g_array_index(twins, Branch, i);
        change_add(&change, graph->comparison, twin->total, (Tally){0});
        g_array_append_vals(level->twins, &twin->id, 1);
    }
    return change;
}

static Level new_level(uint64_t start)
{
    return (Level){.next_start = start, .twins = g_array_new(FALSE, FALSE, sizeof(BranchId))};
}

static void clear_level(gpointer data)
{
    Level *level = data;
    g_array_unref(level->twins);
    g_clear_pointer(&level->twins_children, g_hash_table_unref);
}

static void enter_frame(void *data, const Branch *branch, size_t depth)
{
    Graph *graph = data;
    g_array_set_size(graph->path, (guint)depth + 1);
    Level *parent = &g_array_index(graph->path, Level, depth);
    Level level = new_level(parent->next_start);
    parent->next_start += branch->total.weight;

    const Counter *counter = query_counter(graph->report->query, branch->counter);
    Change change = {0};
    if (graph->comparison)
        change = compare_branch(graph, parent, &level, counter->name, branch->total);
    write_frame(graph, counter, branch, level.next_start, change);
    g_array_append_val(graph->path, level);
}

// By name, so that two graphs of one program look alike.
static int compare_names(gconstpointer first, gconstpointer second, gpointer data)
{
    Query *query = ((Graph *)data)->report->query;
    return strcmp(query_counter(query, ((const Branch *)first)->counter)->name,
                  query_counter(query, ((const Branch *)second)->counter)->name);
}

static void count_rows(void *data, G_GNUC_UNUSED const Branch *branch, size_t depth)
{
    Graph *graph = data;
    graph->rows = MAX(graph->rows, depth + 2);
}

static void write_label(FILE *stream, const char *attribute, int y, const char *text)
{
    g_autofree char *markup = as_markup(text);
    fprintf(stream, "<text %s x=\"%d\" y=\"%d\">%s</text>\n", attribute, MARGIN, y, markup);
}

static char *describe_graph(const Graph *graph)
{
    const Filter *filter = &graph->report->options->filter;
    const ProfileInfo *info = &query_summary(graph->report->query)->info;
    g_autofree char *kept = describe_filter(filter);
    g_autofree char *total = NULL;
    if (graph->comparison) {
        g_autofree char *change = describe_change(graph->comparison->total, info->unit);
        total = g_strdup_printf("%s%s: %s. Red is more, blue less, grey noise; widths are as after",
                                describe_measure(info, filter),
                                graph->comparison->per_second ? " per second" : "", change);
    } else {
        total = describe_total(graph->report->query, filter);
    }
    return g_strconcat(total, kept ? "; only stacks " : "", kept, NULL);
}

static void write_page_start(const Graph *graph)
{
    FILE *stream = graph->report->stream;
    g_autofree char *target = describe_target(graph->report->query);
    g_autofree char *total = describe_graph(graph);
    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\">\n"
            "<style>\n%s</style>\n<rect id=\"paper\" width=\"100%%\" height=\"100%%\"/>\n",
            HEADING_HEIGHT + graph->rows * ROW_HEIGHT + MARGIN, FLAME_STYLE);
    write_label(stream, "id=\"heading\"", 24, *target ? target : "Flame graph");
    write_label(stream, "class=\"note\"", 48, total);
    write_label(stream, "id=\"details\"", 72, "Click a frame to zoom; / searches; Esc resets");
    // The script shows it: in an <img> it could do nothing.
    fputs("<foreignObject id=\"toolbar\" display=\"none\" y=\"6\" width=\"99.3%\" height=\"28\">"
          "<div id=\"controls\" xmlns=\"http://www.w3.org/1999/xhtml\"><span id=\"matched\"></span>"
          "<input id=\"search\" placeholder=\"Search\" aria-label=\"Search\"/>"
          "<button id=\"reset\">Reset</button></div></foreignObject>\n",
          stream);
    fprintf(stream, "<svg id=\"frames\" x=\"0.7%%\" y=\"%d\" width=\"98.6%%\">\n", HEADING_HEIGHT);
}

void write_flame_graph(const Report *report, const Comparison *comparison)
{
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(Level));
    g_array_set_clear_func(path, clear_level);
    Graph graph = {.report = report,
                   .comparison = comparison,
                   .shape.inverted = report->options->inverted,
                   .path = path,
                   .rows = 1};
    uint64_t least = least_weight(report->query, report->options, CUTOFF_PERCENT);
    walk_tree(report->query, graph.shape, least, &(TreeVisitor){.enter = count_rows}, &graph);
    write_page_start(&graph);

    Branch all = {.kind = FRAME_UNKNOWN, .total = query_summary(report->query)->total};
    write_frame(&graph, &(Counter){.name = "all", .module = ""}, &all, 0,
                comparison ? comparison->total : (Change){0});
    Level root = new_level(0);
    g_array_append_vals(root.twins, &(BranchId){ROOT_BRANCH}, 1);
    g_array_append_val(path, root);
    walk_tree(report->query, graph.shape, least,
              &(TreeVisitor){.enter = enter_frame, .compare = compare_names}, &graph);
    fprintf(report->stream, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", FLAME_SCRIPT);
}
