#include "tui/screen/state/baseline.h"

#include "tui/reports/comparison.h"

// In `matches`; NO_ID there means that the baseline has no such counter.
#define NOT_LOOKED_UP (NO_ID - 1)

struct Baseline {
    Query *query;
    char *label;
    uint64_t from_ns, to_ns;
    GArray *matches;  // of CounterId, by the other query's ids
    bool lacks_focus; // so nothing of it passes the filter
    bool per_second;
    double scale;
};

Baseline *baseline_new(Profile *profile, const char *label, uint64_t from_ns, uint64_t to_ns)
{
    Baseline *baseline = g_new(Baseline, 1);
    *baseline = (Baseline){.query = query_new(profile),
                           .label = g_strdup(label),
                           .from_ns = from_ns,
                           .to_ns = to_ns,
                           .matches = g_array_new(FALSE, FALSE, sizeof(CounterId)),
                           .scale = 1};
    profile_unref(profile);
    return baseline;
}

void baseline_free(Baseline *baseline)
{
    query_free(baseline->query);
    g_array_unref(baseline->matches);
    g_free(baseline->label);
    g_free(baseline);
}

const char *baseline_label(const Baseline *baseline)
{
    return baseline->label;
}

Query *baseline_query(const Baseline *baseline)
{
    return baseline->query;
}

CounterId baseline_counter(Baseline *baseline, Query *query, CounterId id)
{
    for (CounterId unknown = NOT_LOOKED_UP; baseline->matches->len <= id;)
        g_array_append_val(baseline->matches, unknown);
    CounterId *match = &g_array_index(baseline->matches, CounterId, id);
    if (*match == NOT_LOOKED_UP)
        *match = query_match_counter(baseline->query, query, id);
    return *match;
}

static GArray *matching_counters(Baseline *baseline, Query *query, const CounterId *ids,
                                 size_t count)
{
    GArray *matches = g_array_new(FALSE, FALSE, sizeof(CounterId));
    for (size_t i = 0; i < count; i++) {
        CounterId match = baseline_counter(baseline, query, ids[i]);
        if (match != NO_ID)
            g_array_append_val(matches, match);
    }
    return matches;
}

// Another run has other tids, so the chosen threads are found there by name.
static char *thread_names_regex(Query *query, const Filter *filter)
{
    GString *regex = g_string_new("^(?:");
    g_autoptr(GArray) threads = query_threads(query);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < threads->len; i++) {
        const ThreadInfo *thread = &g_array_index(threads, ThreadTally, i).info;
        for (size_t j = 0; j < filter->tid_count; j++) {
            if (filter->tids[j] != thread->tid || !g_hash_table_add(names, (char *)thread->name))
                continue;
            g_autofree char *name = g_regex_escape_string(thread->name, -1);
            g_string_append_printf(regex, "%s%s", g_hash_table_size(names) > 1 ? "|" : "", name);
        }
    }
    return g_string_free(g_string_append(regex, ")$"), FALSE);
}

void baseline_follow(Baseline *baseline, Query *query, const Filter *filter)
{
    g_autoptr(GArray) focus =
        matching_counters(baseline, query, filter->focus, filter->focus_count);
    g_autoptr(GArray) hidden =
        matching_counters(baseline, query, filter->hidden, filter->hidden_count);
    g_autofree char *names = NULL;
    Filter own = *filter;
    own.from_ns = baseline->from_ns;
    own.to_ns = baseline->to_ns;
    own.focus = (CounterId *)(void *)focus->data;
    own.focus_count = focus->len;
    own.hidden = (CounterId *)(void *)hidden->data;
    own.hidden_count = hidden->len;
    if (filter->tid_count &&
        query_summary(query)->info.pid != query_summary(baseline->query)->info.pid) {
        own.thread = names = thread_names_regex(query, filter);
        own.tid_count = 0;
    }
    baseline->lacks_focus = focus->len < filter->focus_count;
    query_set_filter(baseline->query, &own, NULL);
    g_array_set_size(baseline->matches, 0);
}

void baseline_rescale(Baseline *baseline, const Summary *now, bool whole_run)
{
    const Summary *then = query_summary(baseline->query);
    bool whole_runs = whole_run && then->info.whole_run && !baseline->from_ns && !baseline->to_ns;
    baseline->per_second = comparison_is_per_second(then, now, whole_runs);
    baseline->scale = baseline->per_second ? (double)now->span_ns / (double)then->span_ns : 1;
}

bool baseline_is_per_second(const Baseline *baseline)
{
    return baseline->per_second;
}

double baseline_scaled(const Baseline *baseline, uint64_t weight)
{
    return baseline->lacks_focus ? 0 : (double)weight * baseline->scale;
}
