#include "tui/reports/comparison.h"

#include <math.h>
#include <string.h>

// Wide, since a table has many rows: by chance, 1 in 370 falls outside.
#define NOISE_DEVIATIONS 3.0

// The number of samples in a function varies as a Poisson count does.
static double variance_of(Tally tally, double scale)
{
    double weight = (double)tally.weight * scale;
    return tally.samples ? weight * weight / (double)tally.samples : 0;
}

void change_add(Change *change, const Comparison *comparison, Tally before, Tally after)
{
    change->before += (double)before.weight * comparison->before_scale;
    change->after += (double)after.weight * comparison->after_scale;
    change->variance +=
        variance_of(before, comparison->before_scale) + variance_of(after, comparison->after_scale);
}

bool change_is_noise(Change change)
{
    return fabs(change.after - change.before) <= NOISE_DEVIATIONS * sqrt(change.variance);
}

double change_percent(Change change)
{
    return change.after == change.before ? 0 : 100 * (change.after - change.before) / change.before;
}

static guint hash_function(gconstpointer key)
{
    const FunctionChange *function = key;
    return g_str_hash(function->name);
}

static gboolean equal_functions(gconstpointer first, gconstpointer second)
{
    const FunctionChange *a = first, *b = second;
    return g_str_equal(a->name, b->name) && g_str_equal(a->module, b->module);
}

// Functions of one name and module share a row, since no identity of theirs survives a rebuild.
static void add_counters(Comparison *comparison, GHashTable *rows, bool is_after)
{
    Query *query = is_after ? comparison->after : comparison->before;
    g_autoptr(GArray) ids = query_counters(query);
    for (guint i = 0; i < ids->len; i++) {
        const Counter *counter = query_counter(query, g_array_index(ids, CounterId, i));
        FunctionChange key = {.name = counter->name, .module = counter->module};
        FunctionChange *row = g_hash_table_lookup(rows, &key);
        if (!row) {
            row = g_memdup2(&key, sizeof key);
            g_hash_table_add(rows, row);
        }
        Tally none = {0};
        change_add(&row->self, comparison, is_after ? none : counter->self,
                   is_after ? counter->self : none);
        change_add(&row->total, comparison, is_after ? none : counter->total,
                   is_after ? counter->total : none);
    }
}

static void absorb(Change *change, Change other)
{
    change->before += other.before;
    change->variance += other.variance;
}

// A function that vanished from one module and appeared in another is the same: a rebuilt program
// or library often has a new file name.
static void list_rows(Comparison *comparison, GHashTable *rows)
{
    g_autoptr(GHashTable) appeared = g_hash_table_new(g_str_hash, g_str_equal);
    guint count = 0;
    g_autofree FunctionChange **all =
        (FunctionChange **)g_hash_table_get_keys_as_array(rows, &count);
    for (guint i = 0; i < count; i++)
        if (all[i]->total.before == 0)
            g_hash_table_insert(appeared, (char *)all[i]->name, all[i]);
    for (guint i = 0; i < count; i++) {
        FunctionChange *heir =
            all[i]->total.after == 0 ? g_hash_table_lookup(appeared, all[i]->name) : NULL;
        if (heir && heir != all[i]) {
            absorb(&heir->self, all[i]->self);
            absorb(&heir->total, all[i]->total);
            all[i] = NULL;
        }
    }
    for (guint i = 0; i < count; i++)
        if (all[i])
            g_array_append_vals(comparison->functions, all[i], 1);
}

static int larger_first(Change a, Change b)
{
    double first = fabs(a.after - a.before), second = fabs(b.after - b.before);
    return (first < second) - (first > second);
}

static int compare_changes(gconstpointer first, gconstpointer second, gpointer by_total)
{
    const FunctionChange *a = first, *b = second;
    int self = larger_first(a->self, b->self), total = larger_first(a->total, b->total);
    int order = by_total ? (total ? total : self) : (self ? self : total);
    if (order == 0)
        order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->module, b->module);
}

bool comparison_is_per_second(const Summary *before, const Summary *after, bool whole_runs)
{
    // Only time and samples pile up as a profile goes on; a heap does not.
    bool piles_up =
        g_str_equal(after->info.unit, "ns") || g_str_equal(after->info.sample_type, "samples");
    return piles_up && before->span_ns && after->span_ns && !whole_runs;
}

static void choose_scales(Comparison *comparison)
{
    const Summary *before = query_summary(comparison->before);
    const Summary *after = query_summary(comparison->after);
    comparison->per_second =
        comparison_is_per_second(before, after, before->info.whole_run && after->info.whole_run);
    comparison->before_scale = comparison->per_second ? 1e9 / (double)before->span_ns : 1;
    comparison->after_scale = comparison->per_second ? 1e9 / (double)after->span_ns : 1;
}

bool comparison_check(const ProfileInfo *before, const ProfileInfo *after, GError **error)
{
    if (g_str_equal(before->unit, after->unit) &&
        g_str_equal(before->sample_type, after->sample_type))
        return true;
    g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_MISMATCH,
                "cannot compare %s (%s) with %s (%s); --sample-type chooses a pprof file's "
                "values, or gives the unit of folded text",
                before->sample_type, before->unit, after->sample_type, after->unit);
    return false;
}

Comparison *comparison_new(Query *before, Query *after, bool by_total, GError **error)
{
    if (!comparison_check(&query_summary(before)->info, &query_summary(after)->info, error))
        return NULL;
    Comparison *comparison = g_new(Comparison, 1);
    *comparison = (Comparison){.before = before,
                               .after = after,
                               .functions = g_array_new(FALSE, FALSE, sizeof(FunctionChange))};
    choose_scales(comparison);
    change_add(&comparison->total, comparison, query_summary(before)->total,
               query_summary(after)->total);

    g_autoptr(GHashTable) rows =
        g_hash_table_new_full(hash_function, equal_functions, g_free, NULL);
    add_counters(comparison, rows, false);
    add_counters(comparison, rows, true);
    list_rows(comparison, rows);
    g_array_sort_with_data(comparison->functions, compare_changes, GINT_TO_POINTER(by_total));
    return comparison;
}

void comparison_free(Comparison *comparison)
{
    g_array_unref(comparison->functions);
    g_free(comparison);
}
