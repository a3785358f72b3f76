// The time of a counter by source line and by instruction.
#include "model/store/query/state.h"

typedef struct {
    Spot spot;
    uint64_t counted_until;
    Tally hottest; // for a line, the total of its frame
} Mark;

// That a location counts in the mark of a line.
typedef struct {
    uint32_t mark;
    bool innermost;
} Hit;

// A location that holds the counter.
typedef struct {
    Mark instruction;
    Span hits;
} Place;

typedef struct {
    GArray *places, *hits, *lines;
    IdIndex line_index;
    uint32_t *place_plus_one; // by label plus 1
} Survey;

static void survey_clear(Survey *survey)
{
    g_free(survey->place_plus_one);
    id_index_clear(&survey->line_index);
    g_array_unref(survey->lines);
    g_array_unref(survey->hits);
    g_array_unref(survey->places);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

static Mark *line_at(const Survey *survey, uint32_t index)
{
    return &g_array_index(survey->lines, Mark, index);
}

static uint32_t add_line(Survey *survey, Spot spot)
{
    uint32_t hash = hash_pair((uintptr_t)spot.file, spot.line), index;
    for (IdSearch search = id_search(&survey->line_index, hash); id_search_next(&search, &index);)
        if (line_at(survey, index)->spot.file == spot.file &&
            line_at(survey, index)->spot.line == spot.line)
            return index;
    Mark mark = {.spot = spot};
    id_index_add(&survey->line_index, hash, survey->lines->len);
    return g_array_append_val(survey->lines, mark)->len - 1;
}

static void add_place(Query *query, Survey *survey, LocationId location, CounterId id)
{
    g_autoptr(GArray) lines = ARRAY_OF(Line);
    query_shown_lines(query, location, lines);
    Chain chain = query_chain(query, location);
    Place place = {.hits.first = survey->hits->len};
    for (uint32_t i = 0; i < chain.count; i++) {
        if (link_counter(chain.links[i]) != id)
            continue;
        const Line *line = &g_array_index(lines, Line, chain.count - 1 - i);
        place.instruction.spot = (Spot){.file = line->file,
                                        .line = line->line,
                                        .frame = profile_location_frame(query->profile, location)};
        Hit hit = {add_line(survey, place.instruction.spot), i + 1 == chain.count};
        g_array_append_val(survey->hits, hit);
        place.hits.count++;
    }
    survey->place_plus_one[location + 1] = g_array_append_val(survey->places, place)->len;
}

static void count_mark(Mark *mark, const Layout *layout, uint32_t node, uint64_t base, bool self)
{
    if (self)
        tally_add(&mark->spot.self, layout_self(layout, node));
    if (layout_counts_anew(layout, node, base, &mark->counted_until))
        tally_add(&mark->spot.total, layout_total(layout, node));
}

static void scan(Survey *survey, const Layout *layout, uint64_t base)
{
    for (uint32_t node = 1; node < layout->count; node++) {
        uint32_t plus_one = survey->place_plus_one[(uint32_t)(layout->nodes[node].label + 1)];
        if (plus_one == 0)
            continue;
        Place *place = &g_array_index(survey->places, Place, plus_one - 1);
        count_mark(&place->instruction, layout, node, base, true);
        for (uint32_t i = 0; i < place->hits.count; i++) {
            Hit hit = g_array_index(survey->hits, Hit, place->hits.first + i);
            count_mark(line_at(survey, hit.mark), layout, node, base, hit.innermost);
        }
    }
}

static void find_hottest_frames(Survey *survey)
{
    for (uint32_t i = 0; i < survey->places->len; i++) {
        const Place *place = &g_array_index(survey->places, Place, i);
        const Spot *instruction = &place->instruction.spot;
        for (uint32_t j = 0; j < place->hits.count; j++) {
            Mark *line =
                line_at(survey, g_array_index(survey->hits, Hit, place->hits.first + j).mark);
            if (frame_has_address(instruction->frame) &&
                compare_tallies(instruction->total, line->hottest) < 0) {
                line->hottest = instruction->total;
                line->spot.frame = instruction->frame;
            }
        }
    }
}

static Survey survey_counter(Query *query, CounterId id)
{
    HOLD(query_enter(query));
    Survey survey = {.places = ARRAY_OF(Place),
                     .hits = ARRAY_OF(Hit),
                     .lines = ARRAY_OF(Mark),
                     .place_plus_one = g_new0(uint32_t, query->chains->len)};
    g_autofree bool *labels = query_labels_with(query, id);
    for (LocationId location = 0; location < query->sites->len; location++)
        if (labels[location + 1])
            add_place(query, &survey, location, id);
    GPtrArray *segments = query_segments(query);
    uint64_t base = 0;
    for (uint32_t i = 0; i < segments->len; i++) {
        const Layout *layout = &((const Segment *)segments->pdata[i])->layout;
        scan(&survey, layout, base);
        base += layout->count;
    }
    find_hottest_frames(&survey);
    return survey;
}

static int compare_lines(const void *a, const void *b)
{
    const Spot *left = a, *right = b;
    int order = g_strcmp0(left->file, right->file);
    return order ? order : COMPARE(left->line, right->line);
}

static int compare_instructions(const void *a, const void *b)
{
    Frame left = ((const Spot *)a)->frame, right = ((const Spot *)b)->frame;
    return left.module != right.module ? COMPARE(left.module, right.module)
                                       : COMPARE(left.address, right.address);
}

GArray *query_lines(Query *query, CounterId id)
{
    g_auto(Survey) survey = survey_counter(query, id);
    GArray *spots = ARRAY_OF(Spot);
    for (uint32_t i = 0; i < survey.lines->len; i++)
        if (!tally_is_empty(line_at(&survey, i)->spot.total))
            g_array_append_val(spots, line_at(&survey, i)->spot);
    g_array_sort(spots, compare_lines);
    return spots;
}

GArray *query_instructions(Query *query, CounterId id)
{
    g_auto(Survey) survey = survey_counter(query, id);
    GArray *spots = ARRAY_OF(Spot);
    for (uint32_t i = 0; i < survey.places->len; i++) {
        Spot spot = g_array_index(survey.places, Place, i).instruction.spot;
        if (!tally_is_empty(spot.total) && frame_has_address(spot.frame))
            g_array_append_val(spots, spot);
    }
    g_array_sort(spots, compare_instructions);
    return spots;
}
