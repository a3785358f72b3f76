// Threads: the time of each thread and pool, and the choice of threads that filters every view.
#include "tui/screen/views/threads.h"

#include <string.h>

// A pool's row has the id of its name; a thread's has its tid.
#define POOL_ROW (UINT64_C(1) << 32)

static void crew_free(gpointer crew)
{
    g_free(((Crew *)crew)->history);
    g_free(crew);
}

static void init(View *view)
{
    Threads *threads = (Threads *)view;
    threads->crews = g_ptr_array_new_with_free_func(crew_free);
    threads->labels = g_string_chunk_new(256);
    threads->pool_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    threads->toggled_pools = g_hash_table_new(NULL, NULL);
    threads->chosen = g_hash_table_new(NULL, NULL);
    threads->wait_of = g_hash_table_new(NULL, NULL);
    threads->futex_crowds = g_hash_table_new(g_int64_hash, g_int64_equal);
}

static void clear(View *view)
{
    Threads *threads = (Threads *)view;
    g_clear_pointer(&threads->threads, g_array_unref);
    g_ptr_array_unref(threads->crews);
    g_string_chunk_free(threads->labels);
    g_hash_table_unref(threads->pool_ids);
    g_hash_table_unref(threads->toggled_pools);
    g_hash_table_unref(threads->chosen);
    g_hash_table_unref(threads->wait_of);
    g_hash_table_unref(threads->futex_crowds);
    g_clear_pointer(&threads->waits, g_array_unref);
}

// "worker-12" and "worker-3" are both of the pool "worker-".
static int stem_length(const char *name)
{
    int length = (int)strlen(name);
    while (length > 0 && g_ascii_isdigit(name[length - 1]))
        length--;
    return length;
}

static int compare_pools(gconstpointer first, gconstpointer second, gpointer data)
{
    const ThreadInfo *a = &((const ThreadTally *)first)->info,
                     *b = &((const ThreadTally *)second)->info;
    if (((Threads *)data)->by_process)
        return (a->pid > b->pid) - (a->pid < b->pid);
    int order = strcmp(a->process_name, b->process_name), length = stem_length(a->name);
    if (!order)
        order = length - stem_length(b->name);
    return order ? order : strncmp(a->name, b->name, (size_t)length);
}

static bool is_chosen(const Threads *threads, const ThreadTally *thread)
{
    return g_hash_table_contains(threads->chosen, GINT_TO_POINTER(thread->info.tid));
}

static Crew *add_crew(Threads *threads, const ThreadTally *first, guint count)
{
    Crew *crew = g_new(Crew, 1);
    *crew = (Crew){.first = first, .count = count, .sum = *first};
    for (const ThreadTally *thread = first + 1; thread < first + count; thread++) {
        crew->sum.total.weight += thread->total.weight;
        crew->sum.cpu_ns += thread->cpu_ns;
        crew->sum.running_ns += thread->running_ns;
        crew->sum.runnable_ns += thread->runnable_ns;
        crew->sum.blocked_ns += thread->blocked_ns;
        crew->sum.idle &= thread->idle;
    }
    for (guint i = 0; i < count; i++)
        crew->chosen += is_chosen(threads, &first[i]);
    g_ptr_array_add(threads->crews, crew);
    return crew;
}

static Row crew_row(const Crew *crew)
{
    return (Row){.id = (uint32_t)crew->sum.info.tid,
                 .name = crew->sum.info.name,
                 .detail = crew->sum.info.process_name,
                 .total = crew->sum.total,
                 .weight = crew->sum.total.weight,
                 .item = crew};
}

static void name_pool(Threads *threads, Row *row)
{
    const Crew *crew = row->item;
    const ThreadInfo *info = &crew->sum.info;
    bool alike = true;
    for (guint i = 1; i < crew->count; i++)
        alike &= strcmp(crew->first[i].info.name, info->name) == 0;
    g_autofree char *name = threads->by_process
                                ? g_strdup_printf("%s %d", info->process_name, info->pid)
                            : alike ? g_strdup(info->name)
                                    : g_strdup_printf("%.*s*", stem_length(info->name), info->name);
    row->name = g_string_chunk_insert(threads->labels, name);
    char *key = g_strconcat(info->process_name, "/", name, NULL);
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(threads->pool_ids, key));
    id = id ? id : g_hash_table_size(threads->pool_ids) + 1;
    g_hash_table_insert(threads->pool_ids, key, GUINT_TO_POINTER(id));
    row->id = POOL_ROW | id;
}

// The baseline's weight in one thread, or with a tid of 0, in the thread's whole pool. Another run
// has other tids, so only its pools compare.
static double weight_before(Threads *threads, const GArray *before, const ThreadTally *thread,
                            int32_t tid)
{
    uint64_t weight = 0;
    for (guint i = 0; before && i < before->len; i++) {
        const ThreadTally *old = &g_array_index(before, ThreadTally, i);
        if (tid ? old->info.tid == tid : compare_pools(old, thread, threads) == 0)
            weight += old->total.weight;
    }
    return weight ? baseline_scaled(threads->view.screen->lens->baseline, weight) : 0;
}

static void add_pool(Threads *threads, const ThreadTally *first, guint count, const GArray *before)
{
    View *view = &threads->view;
    Row row = crew_row(add_crew(threads, first, count));
    row.before = weight_before(threads, before, first, 0);
    if (count > 1 || threads->by_process) {
        name_pool(threads, &row);
        // A pool that is everything would hide everything.
        bool open = count == threads->threads->len;
        open ^= g_hash_table_contains(threads->toggled_pools, GUINT_TO_POINTER((guint)row.id));
        row.fold = open || view->search ? FOLD_OPEN : FOLD_CLOSED;
    }
    uint32_t parent = table_add(view->table, &row);
    for (guint i = 0; row.fold == FOLD_OPEN && i < count; i++) {
        Row member = crew_row(add_crew(threads, &first[i], 1));
        member.parent = parent;
        member.before = weight_before(threads, before, &first[i], first[i].info.tid);
        table_add(view->table, &member);
    }
}

static void list_threads(Threads *threads)
{
    const Lens *lens = threads->view.screen->lens;
    bool hide_idle = lens_summary(lens)->idle_threads > 0 ||
                     (lens->filter.wall && !lens->filter.keep_idle && lens->tids->len);
    g_autoptr(GArray) all = query_threads(lens->query);
    g_clear_pointer(&threads->threads, g_array_unref);
    threads->threads = g_array_sized_new(FALSE, FALSE, sizeof(ThreadTally), all->len);
    threads->many_processes = false;
    for (guint i = 0; i < all->len; i++) {
        const ThreadTally *thread = &g_array_index(all, ThreadTally, i);
        threads->many_processes |= thread->info.pid != g_array_index(all, ThreadTally, 0).info.pid;
        if (!hide_idle || !thread->idle || is_chosen(threads, thread))
            g_array_append_vals(threads->threads, thread, 1);
    }
    g_array_sort_with_data(threads->threads, compare_pools, threads);
}

static void list_waits(Threads *threads)
{
    const Screen *screen = threads->view.screen;
    g_hash_table_remove_all(threads->wait_of);
    g_hash_table_remove_all(threads->futex_crowds);
    g_clear_pointer(&threads->waits, g_array_unref);
    if (screen->status.state != RUN_PROFILING || !screen->status.waiting)
        return;
    threads->waits = sampler_list_waits(session_sampler(screen->session));
    for (guint i = 0; i < threads->waits->len; i++) {
        ThreadWait *wait = &g_array_index(threads->waits, ThreadWait, i);
        guint crowd = GPOINTER_TO_UINT(g_hash_table_lookup(threads->futex_crowds, &wait->futex));
        g_hash_table_insert(threads->wait_of, GINT_TO_POINTER(wait->tid), wait);
        g_hash_table_insert(threads->futex_crowds, &wait->futex, GUINT_TO_POINTER(crowd + 1));
    }
}

static void load(View *view)
{
    Threads *threads = (Threads *)view;
    const Lens *lens = view->screen->lens;
    g_ptr_array_set_size(threads->crews, 0);
    g_string_chunk_clear(threads->labels);
    g_hash_table_remove_all(threads->chosen);
    for (guint i = 0; i < lens->tids->len; i++)
        g_hash_table_add(threads->chosen, GINT_TO_POINTER(g_array_index(lens->tids, int32_t, i)));
    list_threads(threads);
    list_waits(threads);

    g_autoptr(GArray) before =
        lens->baseline ? query_threads(baseline_query(lens->baseline)) : NULL;
    for (guint start = 0, end = 0; start < threads->threads->len; start = end) {
        const ThreadTally *first = &g_array_index(threads->threads, ThreadTally, start);
        while (end < threads->threads->len &&
               compare_pools(first, first + (end - start), threads) == 0)
            end++;
        add_pool(threads, first, end - start, before);
    }
}

static void choose(Threads *threads, const Crew *crew, bool alone)
{
    Lens *lens = threads->view.screen->lens;
    bool remove = !alone && crew->chosen == crew->count;
    if (alone)
        g_hash_table_remove_all(threads->chosen);
    for (guint i = 0; i < crew->count; i++) {
        gpointer tid = GINT_TO_POINTER(crew->first[i].info.tid);
        if (remove)
            g_hash_table_remove(threads->chosen, tid);
        else
            g_hash_table_add(threads->chosen, tid);
    }
    g_array_set_size(lens->tids, 0);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, threads->chosen);
    for (gpointer tid; g_hash_table_iter_next(&iterator, &tid, NULL);)
        g_array_append_vals(lens->tids, &(int32_t){GPOINTER_TO_INT(tid)}, 1);
    lens->filter.thread = NULL;
    lens_apply(lens);
}

static void toggle_pool(Threads *threads, const Row *row)
{
    if (!g_hash_table_remove(threads->toggled_pools, GUINT_TO_POINTER((guint)row->id)))
        g_hash_table_add(threads->toggled_pools, GUINT_TO_POINTER((guint)row->id));
    threads->view.stale = true;
}

static bool act(View *view, Action action)
{
    Threads *threads = (Threads *)view;
    Screen *screen = view->screen;
    const Row *row = table_selected(view->table);
    if (!row)
        return false;
    switch (action) {
    case ACTION_MARK:
        choose(threads, row->item, false);
        return true;
    case ACTION_ENTER:
    case ACTION_FOCUS:
        choose(threads, row->item, true);
        if (screen->came_from == ACTION_NONE)
            screen_visit_tab(screen, ACTION_TOP_OF_STACK);
        else
            screen_go_back(screen);
        return true;
    case ACTION_GROUP:
        threads->by_process = !threads->by_process;
        view->stale = true;
        return true;
    case ACTION_RIGHT:
    case ACTION_EXPAND:
    case ACTION_EXPAND_ALL:
        if (row->fold == FOLD_CLOSED)
            toggle_pool(threads, row);
        return row->fold != FOLD_LEAF;
    case ACTION_LEFT:
    case ACTION_COLLAPSE:
        if (row->fold == FOLD_OPEN)
            toggle_pool(threads, row);
        else if (row->parent)
            table_select_id(view->table, table_parent(view->table, row)->id);
        return row->fold == FOLD_OPEN || row->parent;
    default:
        return false;
    }
}

static void describe(View *view, Pen *pen)
{
    const Row *row = table_selected(view->table);
    if (!row)
        return;
    const Crew *crew = row->item;
    pen_text(pen, STYLE_STRONG, row->name);
    if (crew->count > 1)
        pen_format(pen, STYLE_DIM, "  %u threads of %s", crew->count, row->detail);
    else
        pen_format(pen, STYLE_DIM, "  thread %d of %s %d", crew->sum.info.tid, row->detail,
                   crew->sum.info.pid);
    g_autofree char *wait = describe_wait((Threads *)view, crew);
    if (*wait)
        pen_format(pen, STYLE_PLAIN, "  waits on %s", wait);
}

static const Hint hints[] = {{ACTION_ENTER, "only this"}, {ACTION_MARK, NULL},
                             {ACTION_EXPAND, NULL},       {ACTION_CLOCK, NULL},
                             {ACTION_SEARCH, NULL},       {ACTION_GROUP, "by process"},
                             {ACTION_NONE, NULL}};

const ViewType threads_view = {
    .size = sizeof(Threads),
    .columns = thread_columns,
    .sort = &thread_cpu_column,
    .hints = hints,
    .init = init,
    .clear = clear,
    .load = load,
    .describe = describe,
    .act = act,
};
