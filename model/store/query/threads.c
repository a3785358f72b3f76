// The threads of a query: which are chosen, which are idle, and what each did.
#include "model/store/query/state.h"

void query_take_threads(Query *query)
{
    uint32_t known = query->threads->len;
    g_array_set_size(query->threads, profile_thread_count(query->profile));
    for (ThreadId id = 0; id < query->threads->len; id++) {
        ThreadState *thread = query_thread(query, id);
        const ThreadInfo *info = profile_thread(query->profile, id), *old = &thread->tally.info;
        if (id >= known || old->name != info->name || old->process_name != info->process_name)
            thread->chosen = rules_choose_thread(query->rules, info);
        thread->tally.id = id;
        thread->tally.info = *info;
    }
}

void query_forget_threads(Query *query)
{
    query_forget_points(query);
    g_array_set_size(query->threads, 0);
}

void query_survey(Query *query, uint32_t first)
{
    for (uint32_t i = first; i < query->moment.extent.records; i++) {
        const Record *record = &g_array_index(query->moment.records, Record, i);
        ThreadState *thread = query_thread(query, record->thread);
        if (record->counts_in & TIME_WALL)
            tally_add(&query->wall, record->tally);
        if (record->counts_in & TIME_CPU)
            tally_add(&query->summary.cpu, record->tally);
        thread->has_wall_time |= (record->counts_in & TIME_WALL) != 0;
        if (thread->waits_in == ROOT_STACK)
            thread->waits_in = record->stack;
        thread->stirred |= (record->counts_in & TIME_CPU) || thread->waits_in != record->stack;
    }
}

static bool is_idle(const Query *query, const ThreadState *thread)
{
    return thread->waits_in != ROOT_STACK && !thread->stirred && !thread->tally.info.never_idle &&
           !query_site(query, query_stacks(query)[thread->waits_in].location)->runnable;
}

bool query_judge_threads(Query *query, uint32_t known)
{
    uint32_t idle = 0, others = 0;
    for (ThreadId id = 0; id < query->threads->len; id++) {
        ThreadState *thread = query_thread(query, id);
        thread->tally.idle = is_idle(query, thread);
        idle += thread->chosen && thread->tally.idle;
        others += thread->chosen && !thread->tally.idle && thread->has_wall_time;
    }
    const Filter *given = &query->rules->given;
    bool hide_idle = given->wall && !given->keep_idle && given->tid_count == 0 && others > 0;
    query->summary.idle_threads = hide_idle ? idle : 0;

    bool change = false;
    for (ThreadId id = 0; id < query->threads->len; id++) {
        ThreadState *thread = query_thread(query, id);
        thread->will_show = thread->chosen && !(hide_idle && thread->tally.idle);
        change |= id < known && thread->will_show != thread->shown;
    }
    return change;
}

void query_show_threads(Query *query)
{
    for (ThreadId id = 0; id < query->threads->len; id++) {
        ThreadState *thread = query_thread(query, id);
        thread->tally.chosen = thread->shown = thread->will_show;
    }
}

static int compare_threads(const void *a, const void *b)
{
    const ThreadTally *left = a, *right = b;
    int order = compare_tallies(left->total, right->total);
    return order ? order : COMPARE(left->info.tid, right->info.tid);
}

GArray *query_threads(Query *query)
{
    HOLD(query_enter(query));
    GArray *threads = ARRAY_OF(ThreadTally);
    for (ThreadId id = 0; id < query->threads->len; id++)
        if (query_thread(query, id)->waits_in != ROOT_STACK)
            g_array_append_val(threads, query_thread(query, id)->tally);
    g_array_sort(threads, compare_threads);
    return threads;
}
