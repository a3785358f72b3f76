// The plainest possible meaning of every query, one fact at a time.
#include "tests/unit/model/answers.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_FRAMES = 64, TEXT_BYTES = 64 };

typedef struct {
    char text[TEXT_BYTES];
    SourceLine source;
    Frame frame;
    size_t location; // how many locations lie below it
} Shown;

typedef struct {
    Shown frames[MOST_FRAMES]; // outermost first
    size_t depth;
} Trace;

typedef struct {
    Profile *profile;
    const Filter *filter;
    const NamedCounter *focus, *hidden;
    unsigned parts;
    GArray *facts;
    Answers *answers;
    GHashTable *counted; // the questions that the present fact has counted in
    Tally tally;
} Reference;

static void name_counter(const Reference *reference, Shown *shown, Grouping by)
{
    const char *module = profile_module(reference->profile, shown->frame.module)->name;
    const SourceLine *source = &shown->source;
    const char *name = source->function;
    if (shown->frame.module != MARKER_MODULE && (by == BY_FILE || by == BY_MODULE))
        name = by == BY_FILE && source->file ? source->file : module;
    if (by == BY_LINE && source->file && source->line)
        g_snprintf(shown->text, TEXT_BYTES, "%s:%s %s:%u", module, name, source->file,
                   source->line);
    else
        g_snprintf(shown->text, TEXT_BYTES, "%s:%s", module, name);
}

static bool is_counter(const Reference *reference, Shown shown, const NamedCounter *counter)
{
    name_counter(reference, &shown, counter->by);
    return strcmp(shown.text, counter->text) == 0;
}

static void read_trace(const Reference *reference, StackId stack, Trace *trace)
{
    Profile *profile = reference->profile;
    trace->depth = 0;
    if (stack == ROOT_STACK)
        return;
    read_trace(reference, profile_stack_caller(profile, stack), trace);
    LocationId location = profile_stack_location(profile, stack);
    size_t below = trace->depth;
    for (size_t i = profile_location_line_count(profile, location); i-- > 0;) {
        Shown *shown = &trace->frames[trace->depth++];
        *shown = (Shown){.source = profile_location_line(profile, location, i),
                         .frame = profile_location_frame(profile, location),
                         .location = below};
        name_counter(reference, shown, reference->filter->by);
    }
}

static bool any_function_matches(const Trace *trace, const char *regex)
{
    for (size_t i = 0; i < trace->depth; i++)
        if (strstr(trace->frames[i].source.function, regex))
            return true;
    return false;
}

static bool passes(const Reference *reference, const Trace *trace)
{
    const Filter *filter = reference->filter;
    for (size_t i = 0; i < filter->focus_count; i++) {
        bool found = false;
        for (size_t j = 0; j < trace->depth; j++)
            found |= is_counter(reference, trace->frames[j], &reference->focus[i]);
        if (!found)
            return false;
    }
    return (!filter->focus_regex || any_function_matches(trace, filter->focus_regex)) &&
           (!filter->ignore_regex || !any_function_matches(trace, filter->ignore_regex));
}

static void hide_frames(const Reference *reference, Trace *trace)
{
    size_t kept = 0;
    for (size_t i = 0; i < trace->depth; i++) {
        bool hide = reference->filter->no_inline && trace->frames[i].source.kind == FRAME_INLINED;
        for (size_t j = 0; j < reference->filter->hidden_count; j++)
            hide |= is_counter(reference, trace->frames[i], &reference->hidden[j]);
        if (!hide)
            trace->frames[kept++] = trace->frames[i];
    }
    if (kept == 0)
        trace->frames[kept++] = (Shown){.text = ":" HIDDEN_MARKER};
    trace->depth = kept;
}

// Takes the question.
static void count_once(Reference *reference, Tally tally, char *question)
{
    if (g_hash_table_add(reference->counted, question))
        answers_add(reference->answers, tally, "%s", question);
}

#define COUNT(...) count_once(reference, reference->tally, g_strdup_printf(__VA_ARGS__))
#define COUNT_WEIGHT(...)                                                                          \
    count_once(reference, (Tally){reference->tally.weight, 0}, g_strdup_printf(__VA_ARGS__))

static void count_spots(Reference *reference, const Shown *shown, const Shown *top)
{
    const char *file = shown->source.file ? shown->source.file : "";
    if (!shown->source.function)
        return;
    COUNT("line total %s %s:%u", shown->text, file, shown->source.line);
    if (shown == top)
        COUNT("line self %s %s:%u", shown->text, file, shown->source.line);
    if (!frame_has_address(shown->frame))
        return;
    COUNT("code total %s %" PRIx64, shown->text, shown->frame.address);
    if (shown->location == top->location)
        COUNT("code self %s %" PRIx64, shown->text, shown->frame.address);
}

static void count_frames(Reference *reference, const Trace *trace, bool recent)
{
    const Shown *top = &trace->frames[trace->depth - 1];
    COUNT("self %s", top->text);
    if (recent)
        COUNT_WEIGHT("recent self %s", top->text);
    if (top->source.kind == FRAME_UNKNOWN && top->frame.module != MARKER_MODULE)
        COUNT_WEIGHT("unnamed");
    for (size_t i = 0; i < trace->depth; i++) {
        const char *caller = i ? trace->frames[i - 1].text : "", *text = trace->frames[i].text;
        COUNT("total %s", text);
        if (recent)
            COUNT_WEIGHT("recent total %s", text);
        COUNT("edge %s>%s", caller, text);
        COUNT("callers %s>%s", caller, text);
        if (i > 0)
            COUNT("callees %s>%s", caller, text);
        if (reference->parts & WITH_SPOTS)
            count_spots(reference, &trace->frames[i], top);
    }
}

static void count_tree(Reference *reference, const Trace *trace, int shape)
{
    bool inverted = shape & 1, fold = shape & 2, join = reference->filter->by >= BY_FILE;
    const char *path[MOST_FRAMES];
    size_t depth = 0;
    for (size_t i = 0; i < trace->depth; i++) {
        for (size_t j = 0; j < depth; j++)
            if ((fold || (join && j + 1 == depth)) && strcmp(path[j], trace->frames[i].text) == 0)
                depth = j;
        path[depth++] = trace->frames[i].text;
    }
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = 0; i < depth; i++) {
        g_string_append_printf(text, ";%s", path[inverted ? depth - 1 - i : i]);
        COUNT("tree %d total %s", shape, text->str);
        if (i == (inverted ? 0 : depth - 1))
            COUNT("tree %d self %s", shape, text->str);
    }
    if (shape == 0)
        COUNT("stack %s", text->str);
}

static bool is_runnable(const Reference *reference, StackId stack)
{
    Profile *profile = reference->profile;
    SourceLine top = profile_location_line(profile, profile_stack_location(profile, stack), 0);
    return strcmp(top.function, RUNNABLE_MARKER) == 0;
}

typedef struct {
    bool chosen, idle, has_wall_time;
} Standing;

static Standing judge_thread(const Reference *reference, ThreadId id)
{
    const Filter *filter = reference->filter;
    const ThreadInfo *thread = profile_thread(reference->profile, id);
    Standing standing = {.chosen = filter->tid_count == 0};
    for (size_t i = 0; i < filter->tid_count; i++)
        standing.chosen |= filter->tids[i] == thread->tid;
    standing.chosen &= !filter->thread || strstr(thread->name, filter->thread);
    StackId only = NO_ID;
    bool stirred = thread->never_idle;
    for (guint i = 0; i < reference->facts->len; i++) {
        const Fact *fact = &g_array_index(reference->facts, Fact, i);
        if (fact->thread != id)
            continue;
        stirred |= fact->counts_in != TIME_WALL || (only != NO_ID && only != fact->stack) ||
                   is_runnable(reference, fact->stack);
        standing.has_wall_time |= fact->counts_in != TIME_CPU;
        only = fact->stack;
    }
    standing.idle = only != NO_ID && !stirred;
    return standing;
}

static bool *shown_threads(Reference *reference)
{
    uint32_t count = profile_thread_count(reference->profile), idle = 0, others = 0;
    g_autofree Standing *standings = g_new0(Standing, count + 1);
    for (ThreadId id = 0; id < count; id++) {
        Standing standing = standings[id] = judge_thread(reference, id);
        idle += standing.chosen && standing.idle;
        others += standing.chosen && !standing.idle && standing.has_wall_time;
    }
    const Filter *filter = reference->filter;
    bool hide = filter->wall && !filter->keep_idle && filter->tid_count == 0 && others;
    if (hide && (reference->parts & WITH_THREADS))
        answers_add(reference->answers, (Tally){0, idle}, "idle");
    bool *shown = g_new0(bool, count + 1);
    for (ThreadId id = 0; id < count; id++)
        shown[id] = standings[id].chosen && !(hide && standings[id].idle);
    return shown;
}

static void count_states(Reference *reference, const Fact *fact, int32_t tid)
{
    uint64_t weight = fact->tally.weight;
    bool runnable = is_runnable(reference, fact->stack);
    if (fact->counts_in == TIME_WALL)
        answers_add(reference->answers, (Tally){runnable ? weight : 0, runnable ? 0 : weight},
                    "waits %d", tid);
    else
        answers_add(reference->answers, (Tally){weight, fact->counts_in == TIME_BOTH ? weight : 0},
                    "runs %d", tid);
}

static void count_thread(Reference *reference, const Fact *fact, bool kept, bool in_window,
                         bool recent)
{
    int32_t tid = profile_thread(reference->profile, fact->thread)->tid;
    if (fact->counts_in & TIME_CPU)
        COUNT("cpu");
    if (fact->counts_in & (reference->filter->wall ? TIME_WALL : TIME_CPU))
        COUNT("unfiltered");
    if (in_window)
        count_states(reference, fact, tid);
    if (kept)
        COUNT_WEIGHT("timeline %d", tid);
    if (kept && in_window)
        COUNT("thread %d", tid);
    if (kept && in_window && recent)
        COUNT_WEIGHT("recent thread %d", tid);
}

static void count_fact(Reference *reference, const Fact *fact, bool shown)
{
    const Filter *filter = reference->filter;
    Trace trace;
    read_trace(reference, fact->stack, &trace);
    bool kept =
        (fact->counts_in & (filter->wall ? TIME_WALL : TIME_CPU)) && passes(reference, &trace);
    bool in_window = fact->time_ns + profile_bucket_ns(reference->profile) > filter->from_ns &&
                     (!filter->to_ns || fact->time_ns < filter->to_ns);
    // A bucket is recent if its middle is.
    bool recent = (reference->parts & WITH_TIME) &&
                  fact->time_ns + 2050 * NS_PER_MS > profile_info(reference->profile)->wall_ns;
    if (reference->parts & WITH_THREADS)
        count_thread(reference, fact, kept, in_window, recent);
    if (kept && shown && (reference->parts & WITH_THREADS))
        COUNT_WEIGHT("timeline 0");
    if (!kept || !shown || !in_window)
        return;
    COUNT("all");
    if (recent)
        COUNT_WEIGHT("recent");
    hide_frames(reference, &trace);
    count_frames(reference, &trace, recent);
    for (int shape = 0; shape < 4; shape++)
        count_tree(reference, &trace, shape);
}

static void keep_fact(void *data, const Fact *fact)
{
    g_array_append_vals(data, fact, 1);
}

Answers *answers_of_reference(Profile *profile, const Filter *filter, const NamedCounter *focus,
                              const NamedCounter *hidden, unsigned parts)
{
    g_autoptr(GArray) facts = g_array_new(false, false, sizeof(Fact));
    g_autoptr(GHashTable) counted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    profile_foreach_fact(profile, keep_fact, facts);
    Reference reference = {profile, filter,        focus,   hidden, parts,
                           facts,   answers_new(), counted, {0}};
    g_autofree bool *shown = shown_threads(&reference);
    for (guint i = 0; i < facts->len; i++) {
        const Fact *fact = &g_array_index(facts, Fact, i);
        g_hash_table_remove_all(counted);
        reference.tally = fact->tally;
        count_fact(&reference, fact, shown[fact->thread]);
    }
    return reference.answers;
}
