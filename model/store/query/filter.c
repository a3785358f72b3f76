#include "model/store/query/filter.h"

#include <stdlib.h>
#include <string.h>

enum { UNTRIED, MATCHES, DIFFERS };

static void *keep(Rules *rules, const void *data, size_t bytes)
{
    void *copy = g_memdup2(data, bytes);
    g_ptr_array_add(rules->owned, copy);
    return copy;
}

// Replaces `*text` with a copy. An empty one means none.
static bool compile(Rules *rules, const char **text, Pattern *pattern, GError **error)
{
    if (!*text || !**text) {
        *text = NULL;
        return true;
    }
    if (!g_utf8_validate(*text, -1, NULL)) {
        g_set_error(error, G_REGEX_ERROR, G_REGEX_ERROR_COMPILE,
                    "a regular expression is not valid UTF-8");
        return false;
    }
    *text = keep(rules, *text, strlen(*text) + 1);
    pattern->verdicts = ARRAY_OF(uint8_t);
    pattern->regex = g_regex_new(*text, G_REGEX_OPTIMIZE, 0, error);
    return pattern->regex != NULL;
}

static int compare_tids(const void *a, const void *b)
{
    int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

Rules *rules_new(const Filter *filter, GError **error)
{
    if (filter->focus_count > MAX_FOCUS) {
        g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_LIMIT,
                    "cannot focus on more than %d functions at once", MAX_FOCUS);
        return NULL;
    }
    Rules *rules = g_new0(Rules, 1);
    rules->owned = g_ptr_array_new_with_free_func(g_free);
    Filter *given = &rules->given;
    *given = *filter;
    int32_t *tids = keep(rules, filter->tids, filter->tid_count * sizeof *tids);
    if (tids)
        qsort(tids, filter->tid_count, sizeof *tids, compare_tids);
    given->tids = tids;
    given->focus = keep(rules, filter->focus, filter->focus_count * sizeof(CounterId));
    given->hidden = keep(rules, filter->hidden, filter->hidden_count * sizeof(CounterId));
    if (compile(rules, &given->focus_regex, &rules->focus, error) &&
        compile(rules, &given->ignore_regex, &rules->ignore, error) &&
        compile(rules, &given->thread, &rules->thread, error) &&
        compile(rules, &given->process, &rules->process, error))
        return rules;
    rules_free(rules);
    return NULL;
}

static void pattern_clear(Pattern *pattern)
{
    g_clear_pointer(&pattern->regex, g_regex_unref);
    g_clear_pointer(&pattern->verdicts, g_array_unref);
}

void rules_free(Rules *rules)
{
    pattern_clear(&rules->focus);
    pattern_clear(&rules->ignore);
    pattern_clear(&rules->thread);
    pattern_clear(&rules->process);
    g_ptr_array_unref(rules->owned);
    g_free(rules);
}

static bool same_ids(const void *a, size_t a_count, const void *b, size_t b_count)
{
    return a_count == b_count && (a_count == 0 || memcmp(a, b, a_count * sizeof(uint32_t)) == 0);
}

static bool same_frame_rules(const Filter *a, const Filter *b)
{
    return same_ids(a->focus, a->focus_count, b->focus, b->focus_count) &&
           same_ids(a->hidden, a->hidden_count, b->hidden, b->hidden_count) &&
           g_strcmp0(a->focus_regex, b->focus_regex) == 0 &&
           g_strcmp0(a->ignore_regex, b->ignore_regex) == 0 && a->no_inline == b->no_inline;
}

bool rules_name_alike(const Rules *a, const Rules *b)
{
    return a->given.by == b->given.by && same_frame_rules(&a->given, &b->given);
}

static bool same_traversals(Traversals a, Traversals b)
{
    return a.chosen == b.chosen && a.leg == b.leg && a.min_ns == b.min_ns && a.max_ns == b.max_ns;
}

bool rules_pick_alike(const Rules *a_rules, const Rules *b_rules)
{
    const Filter *a = &a_rules->given, *b = &b_rules->given;
    return same_frame_rules(a, b) && a->wall == b->wall && a->from_ns == b->from_ns &&
           a->to_ns == b->to_ns && same_ids(a->tids, a->tid_count, b->tids, b->tid_count) &&
           g_strcmp0(a->thread, b->thread) == 0 && g_strcmp0(a->process, b->process) == 0 &&
           a->keep_idle == b->keep_idle && same_traversals(a->during, b->during);
}

bool rules_sift_stacks(const Rules *rules)
{
    return rules->given.focus_count || rules->focus.regex || rules->ignore.regex;
}

// A number means that id alone: "12" does not choose "worker-12".
static bool matches_id_or_name(const Pattern *pattern, int32_t id, const char *name)
{
    if (!pattern->regex)
        return true;
    guint64 number;
    if (g_ascii_string_to_unsigned(g_regex_get_pattern(pattern->regex), 10, 0, INT32_MAX, &number,
                                   NULL))
        return (int32_t)number == id;
    return g_regex_match(pattern->regex, name, 0, NULL);
}

bool rules_choose_thread(const Rules *rules, const ThreadInfo *thread)
{
    const Filter *given = &rules->given;
    return (given->tid_count == 0 ||
            bsearch(&thread->tid, given->tids, given->tid_count, sizeof(int32_t), compare_tids)) &&
           matches_id_or_name(&rules->thread, thread->tid, thread->name) &&
           matches_id_or_name(&rules->process, thread->pid, thread->process_name);
}

bool pattern_matches_function(Pattern *pattern, const Profile *profile, FunctionId id)
{
    if (!pattern->regex)
        return false;
    array_reach(pattern->verdicts, profile->functions->len);
    uint8_t *verdict = &g_array_index(pattern->verdicts, uint8_t, id);
    if (*verdict == UNTRIED)
        *verdict = g_regex_match(pattern->regex, store_function(profile, id)->name, 0, NULL)
                       ? MATCHES
                       : DIFFERS;
    return *verdict == MATCHES;
}
