#include "tests/unit/model/answers.h"

#include "tests/support/programs.h"

#include <inttypes.h>

Answers *answers_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void answers_add(Answers *answers, Tally tally, const char *format, ...)
{
    if (tally_is_empty(tally))
        return;
    va_list arguments;
    va_start(arguments, format);
    char *question = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const Tally *known = g_hash_table_lookup(answers, question);
    if (known)
        tally_add(&tally, *known);
    g_hash_table_replace(answers, question, g_memdup2(&tally, sizeof tally));
}

static unsigned report_differences(Answers *answers, Answers *others, const char *side)
{
    unsigned count = 0;
    GHashTableIter each;
    void *question, *value;
    for (g_hash_table_iter_init(&each, answers);
         g_hash_table_iter_next(&each, &question, &value);) {
        const Tally *tally = value, *other = g_hash_table_lookup(others, question);
        if ((!other || other->weight != tally->weight || other->samples != tally->samples) &&
            count++ < 10)
            print_error("%s: %s = %" PRIu64 " in %" PRIu64 "\n", side, (char *)question,
                        tally->weight, tally->samples);
    }
    return count;
}

void assert_answers_equal(Answers *actual, Answers *expected)
{
    unsigned differences = report_differences(actual, expected, "actual");
    assert_int_equal(differences + report_differences(expected, actual, "expected"), 0);
}

char *counter_text(Query *query, CounterId id)
{
    if (id == NO_ID)
        return g_strdup("");
    const Counter *counter = query_counter(query, id);
    return g_strdup_printf("%s:%s", counter->module, counter->name);
}

static void add_edges(Answers *answers, Query *query, const char *view, GArray *edges)
{
    for (guint i = 0; i < edges->len; i++) {
        const Edge *edge = &g_array_index(edges, Edge, i);
        assert_true(i == 0 || edge[-1].total.weight >= edge->total.weight);
        g_autofree char *caller = counter_text(query, edge->caller);
        g_autofree char *callee = counter_text(query, edge->callee);
        answers_add(answers, edge->total, "%s %s>%s", view, caller, callee);
    }
    g_array_unref(edges);
}

static void add_spots(Answers *answers, Query *query, CounterId id, const char *text)
{
    g_autoptr(GArray) lines = query_lines(query, id);
    for (guint i = 0; i < lines->len; i++) {
        const Spot *spot = &g_array_index(lines, Spot, i);
        const char *file = spot->file ? spot->file : "";
        answers_add(answers, spot->self, "line self %s %s:%u", text, file, spot->line);
        answers_add(answers, spot->total, "line total %s %s:%u", text, file, spot->line);
    }
    g_autoptr(GArray) instructions = query_instructions(query, id);
    for (guint i = 0; i < instructions->len; i++) {
        const Spot *spot = &g_array_index(instructions, Spot, i);
        answers_add(answers, spot->self, "code self %s %" PRIx64, text, spot->frame.address);
        answers_add(answers, spot->total, "code total %s %" PRIx64, text, spot->frame.address);
    }
}

static void add_counters(Answers *answers, Query *query, unsigned parts)
{
    Tally total = query_summary(query)->total, self_sum = {0};
    g_autoptr(GArray) ids = query_counters(query);
    for (guint i = 0; i < ids->len; i++) {
        Counter counter = *query_counter(query, g_array_index(ids, CounterId, i));
        g_autofree char *text = counter_text(query, counter.id);
        assert_true(counter.self.weight <= counter.total.weight);
        assert_true(counter.total.weight <= total.weight);
        tally_add(&self_sum, counter.self);
        answers_add(answers, counter.self, "self %s", text);
        answers_add(answers, counter.total, "total %s", text);
        add_edges(answers, query, "callers", query_callers(query, counter.id));
        add_edges(answers, query, "callees", query_callees(query, counter.id));
        if (parts & WITH_TIME) {
            answers_add(answers, (Tally){counter.recent_self, 0}, "recent self %s", text);
            answers_add(answers, (Tally){counter.recent_total, 0}, "recent total %s", text);
        }
        if (parts & WITH_SPOTS)
            add_spots(answers, query, counter.id, text);
    }
    assert_int_equal(self_sum.weight, total.weight);
    assert_int_equal(self_sum.samples, total.samples);
}

// Returns whether the branch has children.
static bool add_tree(Answers *answers, Query *query, TreeShape shape, BranchId parent,
                     const char *path)
{
    g_autoptr(GArray) branches = query_branches(query, shape, parent);
    for (guint i = 0; i < branches->len; i++) {
        const Branch *branch = &g_array_index(branches, Branch, i);
        assert_true(i == 0 || branch[-1].total.weight >= branch->total.weight);
        g_autofree char *text = counter_text(query, branch->counter);
        g_autofree char *longer = g_strconcat(path, ";", text, NULL);
        int number = shape.inverted + 2 * shape.fold_recursion;
        answers_add(answers, branch->self, "tree %d self %s", number, longer);
        answers_add(answers, branch->total, "tree %d total %s", number, longer);
        assert_int_equal(add_tree(answers, query, shape, branch->id, longer), branch->has_children);
    }
    return branches->len > 0;
}

typedef struct {
    Answers *answers;
    Query *query;
} StackVisit;

static void add_stack(void *data, const CounterId *stack, size_t depth, Tally tally)
{
    const StackVisit *visit = data;
    g_autoptr(GString) question = g_string_new("stack ");
    for (size_t i = 0; i < depth; i++) {
        g_autofree char *text = counter_text(visit->query, stack[i]);
        g_string_append_printf(question, ";%s", text);
    }
    assert_false(g_hash_table_contains(visit->answers, question->str));
    answers_add(visit->answers, tally, "%s", question->str);
}

static void add_timeline(Answers *answers, Query *query, ThreadId thread, int32_t tid)
{
    uint64_t weights[TIMELINE_SLICES];
    query_timeline(query, thread, weights, TIMELINE_SLICES);
    for (int i = 0; i < TIMELINE_SLICES; i++)
        answers_add(answers, (Tally){weights[i], 0}, "timeline %d", tid);
}

static void add_threads(Answers *answers, Query *query, unsigned parts)
{
    g_autoptr(GArray) threads = query_threads(query);
    for (guint i = 0; i < threads->len; i++) {
        const ThreadTally *thread = &g_array_index(threads, ThreadTally, i);
        int32_t tid = thread->info.tid;
        answers_add(answers, thread->total, "thread %d", tid);
        answers_add(answers, (Tally){thread->cpu_ns, thread->running_ns}, "runs %d", tid);
        answers_add(answers, (Tally){thread->runnable_ns, thread->blocked_ns}, "waits %d", tid);
        add_timeline(answers, query, thread->id, tid);
        if (parts & WITH_TIME)
            answers_add(answers, (Tally){thread->recent, 0}, "recent thread %d", tid);
    }
    add_timeline(answers, query, NO_ID, 0);
    const Summary *summary = query_summary(query);
    answers_add(answers, (Tally){0, summary->idle_threads}, "idle");
    answers_add(answers, summary->unfiltered, "unfiltered");
    answers_add(answers, summary->cpu, "cpu");
}

Answers *answers_of_query(Query *query, unsigned parts)
{
    Answers *answers = answers_new();
    const Summary *summary = query_summary(query);
    answers_add(answers, summary->total, "all");
    answers_add(answers, (Tally){summary->unnamed, 0}, "unnamed");
    if (parts & WITH_TIME)
        answers_add(answers, (Tally){summary->recent, 0}, "recent");
    add_counters(answers, query, parts);
    add_edges(answers, query, "edge", query_edges(query));
    for (int shape = 0; shape < 4; shape++)
        add_tree(answers, query, (TreeShape){shape & 1, shape & 2}, ROOT_BRANCH, "");
    query_foreach_stack(query, add_stack, &(StackVisit){answers, query});
    if (parts & WITH_THREADS)
        add_threads(answers, query, parts);
    return answers;
}
