// Keeps the selected facts laid out while more arrive. New records get a small segment of their
// own, and older segments join when they are of like size, so that there are only ever a few.
#include "model/store/query/state.h"

// The youngest segments stay apart, since their names are still coming in.
enum { YOUNG_SEGMENTS = 6 };
// Joining takes the time of a key press, so larger segments join only when there are many.
enum { QUICK_JOIN_NODES = 1 << 16, MANY_SEGMENTS = 64 };

Layout query_lay_out(Query *query, const GArray *picked)
{
    array_reach(query->stack_scratch, query->moment.extent.stacks);
    bool hiding = query->rules->given.hidden_count > 0;
    return layout_new(&(LayoutSource){
        .stacks = query_stacks(query),
        .records = (const Record *)query->records->data,
        .picked = picked,
        .scratch = (uint32_t *)query->stack_scratch->data,
        .chains = hiding ? &g_array_index(query->chains, Span, 1) : NULL,
    });
}

static Segment *segment_new(Query *query, uint32_t from, uint32_t to)
{
    g_autoptr(GArray) picked = g_array_new(false, false, sizeof(uint32_t));
    uint32_t *indexes = (uint32_t *)g_array_set_size(picked, to - from)->data, count = 0;
    for (uint32_t i = from; i < to; i++)
        if (query_selects(query, query_record(query, i)))
            indexes[count++] = i;
    Segment *segment = g_new0(Segment, 1);
    segment->from = from;
    segment->to = to;
    segment->layout = query_lay_out(query, g_array_set_size(picked, count));
    return segment;
}

static void drop_answers(Segment *segment)
{
    for (size_t i = 0; i < G_N_ELEMENTS(segment->folded); i++)
        layout_clear(&segment->folded[i]);
    for (size_t i = 0; i < TREE_SHAPES; i++)
        g_clear_pointer(&segment->trees[i], unfolding_free);
    array_replace(&segment->edges, NULL);
}

static void remove_segment(Query *query, uint32_t index)
{
    Segment *segment = g_ptr_array_remove_index(query->segments, index);
    drop_answers(segment);
    layout_clear(&segment->layout);
    g_free(segment);
}

static Segment *segment_at(const Query *query, uint32_t index)
{
    return query->segments->pdata[index];
}

static uint32_t covered_records(const Query *query)
{
    return query->segments->len ? segment_at(query, query->segments->len - 1)->to : 0;
}

// The first of the two old neighbours that are the least work to join, or NO_ID if none are due.
static uint32_t pair_to_join(const Query *query)
{
    uint32_t count = query->segments->len, best = NO_ID;
    uint64_t least = UINT64_MAX;
    for (uint32_t i = 0; i + 1 + YOUNG_SEGMENTS < count; i++) {
        const Segment *a = segment_at(query, i), *b = segment_at(query, i + 1);
        uint64_t work = (uint64_t)a->layout.count + b->layout.count + b->to - a->from;
        bool quick = work <= QUICK_JOIN_NODES && a->to - a->from <= 2 * (b->to - b->from);
        if ((quick || count > MANY_SEGMENTS) && work < least) {
            best = i;
            least = work;
        }
    }
    return best;
}

static void join_pair(Query *query, uint32_t first)
{
    uint32_t from = segment_at(query, first)->from, to = segment_at(query, first + 1)->to;
    remove_segment(query, first);
    remove_segment(query, first);
    g_ptr_array_insert(query->segments, (gint)first, segment_new(query, from, to));
}

GPtrArray *query_segments(Query *query)
{
    uint32_t ends[] = {query->first_recent_record, query->record_count};
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        if (covered_records(query) >= ends[i])
            continue;
        g_ptr_array_add(query->segments, segment_new(query, covered_records(query), ends[i]));
        uint32_t pair = pair_to_join(query);
        if (pair != NO_ID)
            join_pair(query, pair);
    }
    return query->segments;
}

void query_drop_segments(Query *query, uint32_t kept)
{
    while (covered_records(query) > kept)
        remove_segment(query, query->segments->len - 1);
}

void query_drop_answers(Query *query, uint32_t kept)
{
    for (uint32_t i = query->segments->len; i-- > 0 && segment_at(query, i)->to > kept;)
        drop_answers(segment_at(query, i));
}
