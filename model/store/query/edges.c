// Who calls whom.
#include "model/store/query/state.h"

typedef struct {
    GArray *edges;         // of Edge
    GArray *counted_until; // for each edge
    IdIndex index;
} EdgeTable;

static EdgeTable table_new(void)
{
    return (EdgeTable){.edges = ARRAY_OF(Edge), .counted_until = ARRAY_OF(uint64_t)};
}

static GArray *table_finish(EdgeTable *table)
{
    id_index_clear(&table->index);
    g_array_unref(table->counted_until);
    return table->edges;
}

static uint32_t table_row(EdgeTable *table, CounterId caller, CounterId callee)
{
    uint32_t hash = hash_pair(caller, callee), row;
    for (IdSearch search = id_search(&table->index, hash); id_search_next(&search, &row);) {
        const Edge *edge = &g_array_index(table->edges, Edge, row);
        if (edge->caller == caller && edge->callee == callee)
            return row;
    }
    row = table->edges->len;
    Edge edge = {.caller = caller, .callee = callee};
    g_array_append_val(table->edges, edge);
    array_reach(table->counted_until, row + 1);
    id_index_add(&table->index, hash, row);
    return row;
}

// Adds the edges that end in the frames of `node`: those of counter `id`, or with NO_ID all.
static void add_node(const Query *query, const Layout *layout, uint32_t node, uint64_t base,
                     CounterId id, EdgeTable *table)
{
    uint32_t parent = layout->nodes[node].parent;
    Chain above = query_chain(query, layout->nodes[parent].label);
    Chain chain = query_chain(query, layout->nodes[node].label);
    CounterId caller = parent ? link_counter(above.links[above.count - 1]) : NO_ID;
    for (uint32_t i = 0; i < chain.count; i++) {
        CounterId callee = link_counter(chain.links[i]);
        if (id == NO_ID || caller == id || callee == id) {
            uint32_t row = table_row(table, caller, callee);
            if (layout_counts_anew(layout, node, base,
                                   &g_array_index(table->counted_until, uint64_t, row)))
                tally_add(&g_array_index(table->edges, Edge, row).total,
                          layout_total(layout, node));
        }
        caller = callee;
    }
}

static GArray *edges_around(const Query *query, const Layout *layout, CounterId id,
                            const bool *labels)
{
    EdgeTable table = table_new();
    // Only nodes inside a subtree of the counter can be its callees.
    uint32_t inside_until = 0;
    for (uint32_t node = 1; node < layout->count; node++) {
        const LayoutNode *at = &layout->nodes[node];
        bool has_it = labels[(uint32_t)(at->label + 1)];
        if (has_it)
            inside_until = MAX(inside_until, at->end);
        if (has_it ||
            (node < inside_until && labels[(uint32_t)(layout->nodes[at->parent].label + 1)]))
            add_node(query, layout, node, 0, id, &table);
    }
    return table_finish(&table);
}

static int compare_edges(const void *a, const void *b)
{
    const Edge *left = a, *right = b;
    int order = compare_tallies(left->total, right->total);
    if (order == 0)
        order = COMPARE(left->caller, right->caller);
    return order ? order : COMPARE(left->callee, right->callee);
}

static GArray *finish_sorted(EdgeTable *table)
{
    g_array_sort(table->edges, compare_edges);
    return table_finish(table);
}

static GArray *neighbours(Query *query, CounterId id, bool callers)
{
    HOLD(query_enter(query));
    GPtrArray *segments = query_segments(query);
    g_autofree bool *labels = NULL;
    EdgeTable table = table_new();
    for (uint32_t i = 0; id != NO_ID && i < segments->len; i++) {
        Segment *segment = segments->pdata[i];
        if (!segment->edges || segment->edges_of != id) {
            labels = labels ? labels : query_labels_with(query, id);
            array_replace(&segment->edges, edges_around(query, &segment->layout, id, labels));
            segment->edges_of = id;
        }
        for (uint32_t j = 0; j < segment->edges->len; j++) {
            Edge edge = g_array_index(segment->edges, Edge, j);
            if ((callers ? edge.callee : edge.caller) != id)
                continue;
            uint32_t row = table_row(&table, edge.caller, edge.callee);
            tally_add(&g_array_index(table.edges, Edge, row).total, edge.total);
        }
    }
    return finish_sorted(&table);
}

GArray *query_callers(Query *query, CounterId id)
{
    return neighbours(query, id, true);
}

GArray *query_callees(Query *query, CounterId id)
{
    return neighbours(query, id, false);
}

GArray *query_edges(Query *query)
{
    HOLD(query_enter(query));
    GPtrArray *segments = query_segments(query);
    EdgeTable table = table_new();
    uint64_t base = 0;
    for (uint32_t i = 0; i < segments->len; i++) {
        const Layout *layout = &((const Segment *)segments->pdata[i])->layout;
        for (uint32_t node = 1; node < layout->count; node++)
            add_node(query, layout, node, base, NO_ID, &table);
        base += layout->count;
    }
    return finish_sorted(&table);
}
