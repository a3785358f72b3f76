#include "model/formats/formats.h"
#include "model/formats/units.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    Query *query;
    FILE *stream;
    bool is_time, has_fractions;
    GPtrArray *names; // by counter, as they are written; made on first use
    GString *line;
} Writer;

void append_field(GString *line, const char *name, const char *separators, char replacement)
{
    for (const char *at = name; *at; at = g_utf8_next_char(at)) {
        if (strchr(separators, *at))
            g_string_append_c(line, replacement);
        else if (g_unichar_iscntrl(g_utf8_get_char(at)))
            g_string_append_c(line, '?');
        else
            g_string_append_len(line, at, g_utf8_next_char(at) - at);
    }
}

static const char *frame_name(Writer *writer, CounterId id)
{
    if (id >= writer->names->len)
        g_ptr_array_set_size(writer->names, (gint)id + 1);
    if (!writer->names->pdata[id]) {
        GString *name = g_string_new(NULL);
        append_field(name, query_counter(writer->query, id)->name, ";", ':');
        writer->names->pdata[id] = g_strstrip(g_string_free(name, FALSE));
    }
    const char *name = writer->names->pdata[id];
    return *name ? name : UNKNOWN_MARKER;
}

static void write_stack(void *data, const CounterId *stack, size_t depth, Tally tally)
{
    Writer *writer = data;
    GString *line = g_string_assign(writer->line, depth ? "" : UNKNOWN_MARKER);
    for (size_t i = 0; i < depth; i++) {
        if (i > 0)
            g_string_append_c(line, ';');
        g_string_append(line, frame_name(writer, stack[i]));
    }
    if (line->str[0] == '#') // would read as a comment
        g_string_prepend_c(line, '_');
    fwrite(line->str, 1, line->len, writer->stream);

    uint64_t weight = writer->is_time ? (tally.weight + NS_PER_US / 2) / NS_PER_US : tally.weight;
    if (writer->has_fractions)
        fprintf(writer->stream, " %" PRIu64 ".%06" PRIu64 "\n", weight / MILLIONTHS,
                weight % MILLIONTHS);
    else
        fprintf(writer->stream, " %" PRIu64 "\n", weight);
}

void folded_write(Query *query, FILE *stream)
{
    const char *unit = query_summary(query)->info.unit;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) line = g_string_new(NULL);
    Writer writer = {.query = query,
                     .stream = stream,
                     .is_time = g_str_equal(unit, "ns"),
                     .has_fractions = g_str_equal(unit, UNIT_MILLIONTHS),
                     .names = names,
                     .line = line};
    query_foreach_stack(query, write_stack, &writer);
}
