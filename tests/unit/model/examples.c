// Small profiles with known answers, and extreme ones.
#include "model/query.h"
#include "tests/support/programs.h"
#include "tests/support/synthetic.h"

#include <string.h>

#define MB ((size_t)1 << 20)

static Profile *new_profile(const char *build_id)
{
    Profile *profile = profile_new();
    profile_set_module(profile, 1, &(ModuleInfo){.path = "/bin/app", .build_id = build_id});
    return profile;
}

static ThreadId thread_named(Profile *profile, int32_t tid, const char *name)
{
    return profile_set_thread(profile, &(ThreadInfo){.pid = 1, .tid = tid, .name = name});
}

static LocationId function_at(Profile *profile, uint64_t address, SourceLine line)
{
    LocationId location = profile_add_location(profile, (Frame){.address = address, .module = 1});
    profile_name_location(profile, location, &line, 1);
    return location;
}

// The stack "outer;inner". A name in brackets is a marker.
static StackId stack_of(Profile *profile, const char *text)
{
    g_auto(GStrv) names = g_strsplit(text, ";", 0);
    StackId stack = ROOT_STACK;
    for (char **name = names; *name; name++)
        stack =
            profile_add_callee(profile, stack,
                               **name == '[' ? profile_add_location(profile, marker_frame(*name))
                                             : function_at(profile, g_str_hash(*name),
                                                           (SourceLine){.function = *name}));
    return stack;
}

static Fact fact_of(Profile *profile, const char *stack, uint64_t weight)
{
    return (Fact){.thread = thread_named(profile, 1, "main"),
                  .stack = stack_of(profile, stack),
                  .counts_in = TIME_CPU,
                  .tally = {weight, 1}};
}

static void add(Profile *profile, const char *stack, uint64_t weight)
{
    Fact fact = fact_of(profile, stack, weight);
    assert_true(profile_add_fact(profile, &fact));
}

static const Counter *counter(Query *query, const char *name)
{
    CounterId id = query_counter_named(query, NULL, name);
    assert_int_not_equal(id, NO_ID);
    return query_counter(query, id);
}

static void test_a_stack_100000_deep_counts_once(void **state G_GNUC_UNUSED)
{
    enum { DEPTH = 100000 };
    g_autoptr(Profile) profile = new_profile("");
    Fact fact = fact_of(profile, "main", 1);
    LocationId recursive = function_at(profile, 1, (SourceLine){.function = "recurse"});
    for (int i = 0; i < DEPTH; i++) {
        fact.stack = profile_add_callee(profile, fact.stack, recursive);
        profile_add_fact(profile, &fact);
    }
    g_autoptr(Query) query = query_new(profile);
    assert_int_equal(counter(query, "recurse")->total.weight, DEPTH);
    g_autoptr(GArray) callers = query_callers(query, counter(query, "recurse")->id);
    assert_int_equal(callers->len, 2);
    assert_int_equal(g_array_index(callers, Edge, 0).total.weight, DEPTH);
    assert_int_equal(g_array_index(callers, Edge, 1).total.weight, DEPTH - 1);

    for (int fold = 0; fold < 2; fold++) {
        int levels = 0;
        for (Branch branch = {.has_children = true}; branch.has_children; levels++) {
            g_autoptr(GArray) children = query_branches(query, (TreeShape){false, fold}, branch.id);
            branch = g_array_index(children, Branch, 0);
        }
        assert_int_equal(levels, fold ? 2 : DEPTH + 1);
    }
    g_autoptr(Profile) part = query_extract(query);
    profile_fit_memory(part, MB);
    assert_true(profile_memory(part) <= MB);
    g_autoptr(Query) of_part = query_new(part);
    assert_int_equal(counter(of_part, "recurse")->total.weight, DEPTH);
}

static void test_weights_stop_short_of_overflow(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = new_profile("");
    add(profile, "a;b", INT64_MAX - 1);
    Fact fact = fact_of(profile, "a", 2);
    assert_false(profile_add_fact(profile, &fact));
    fact.tally.weight = 1;
    fact.time_ns = UINT64_MAX;
    assert_true(profile_add_fact(profile, &fact));
    g_autoptr(Query) query = query_new(profile);
    assert_int_equal(counter(query, "a")->total.weight, INT64_MAX);
    uint64_t weights[7], sum = 0;
    query_timeline(query, NO_ID, weights, G_N_ELEMENTS(weights));
    for (size_t i = 0; i < G_N_ELEMENTS(weights); i++)
        sum += weights[i];
    assert_int_equal(sum, INT64_MAX);

    g_autoptr(GError) error = NULL;
    assert_false(profile_merge(profile, profile, &error));
    assert_true(g_error_matches(error, PROFILE_ERROR, PROFILE_ERROR_LIMIT));
}

static void test_the_timeline_puts_weight_at_its_time(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = new_profile("");
    Fact fact = fact_of(profile, "spike", 1000);
    fact.time_ns = 350 * NS_PER_MS;
    profile_add_fact(profile, &fact);
    profile_info(profile)->wall_ns = 400 * NS_PER_MS;
    g_autoptr(Query) query = query_new(profile);
    Filter window = {.from_ns = 110 * NS_PER_MS, .to_ns = 290 * NS_PER_MS};
    assert_true(query_set_filter(query, &window, NULL));
    assert_int_equal(query_summary(query)->total.weight, 0);
    assert_int_equal(query_summary(query)->span_ns, 200 * NS_PER_MS);
    uint64_t fine[8], coarse[2];
    query_timeline(query, NO_ID, fine, 8);
    assert_memory_equal(fine, ((uint64_t[]){0, 0, 0, 0, 0, 0, 500, 500}), sizeof fine);
    query_timeline(query, fact.thread, coarse, 2);
    assert_memory_equal(coarse, ((uint64_t[]){0, 1000}), sizeof coarse);
}

static void test_static_functions_of_one_name_stay_apart(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) before = new_profile("aa");
    g_autoptr(Profile) after = new_profile("bb");
    Profile *builds[] = {before, after};
    for (uint64_t build = 0; build < 2; build++)
        for (uint64_t i = 1; i <= 2; i++) {
            SourceLine line = {
                .function = "init", .variant = 10 * build + i, .file = i == 1 ? "a.c" : "b.c"};
            Fact fact = fact_of(builds[build], "main", i);
            fact.stack = profile_add_callee(builds[build], fact.stack,
                                            function_at(builds[build], line.variant, line));
            profile_add_fact(builds[build], &fact);
        }
    g_autoptr(Query) old = query_new(before);
    g_autoptr(Query) new = query_new(after);
    for (uint64_t i = 1; i <= 2; i++) {
        CounterId id = query_counter_at(old, (Frame){.address = i, .module = 1});
        assert_int_equal(query_counter(old, id)->self.weight, i);
        assert_int_equal(query_match_counter(new, old, id),
                         query_counter_at(new, (Frame){.address = 10 + i, .module = 1}));
    }
    assert_int_equal(query_counter_at(old, (Frame){.address = 3, .module = 1}), NO_ID);
}

static void test_only_like_profiles_merge(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) one = new_profile("aa");
    g_autoptr(Profile) rebuilt = new_profile("bb");
    add(one, "main;f", 1);
    add(rebuilt, "main;f", 2);
    assert_true(profile_merge(one, rebuilt, NULL));
    g_autoptr(Query) query = query_new(one);
    assert_int_equal(counter(query, "f")->self.weight, 3);

    profile_info(rebuilt)->unit = profile_intern(rebuilt, "bytes");
    g_autoptr(GError) error = NULL;
    assert_false(profile_merge(one, rebuilt, &error));
    assert_non_null(strstr(error->message, "bytes"));
}

static void test_a_bad_regex_keeps_the_old_filter(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = new_profile("");
    add(profile, "main;a", 1);
    add(profile, "main;b", 2);
    g_autoptr(Query) query = query_new(profile);
    assert_true(query_set_filter(query, &(Filter){.focus_regex = "^b$"}, NULL));
    const char *bad[] = {"(", "\xff"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(GError) error = NULL;
        assert_false(query_set_filter(query, &(Filter){.ignore_regex = bad[i]}, &error));
        assert_non_null(error);
    }
    assert_int_equal(query_summary(query)->total.weight, 2);
}

static void test_branches_say_where_a_function_is_inlined(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = new_profile("");
    Fact fact = fact_of(profile, "host", 2);
    SourceLine lines[] = {{.function = "small", .kind = FRAME_INLINED}, {.function = "host"}};
    profile_name_location(profile, profile_stack_location(profile, fact.stack), lines, 2);
    profile_add_fact(profile, &fact);
    g_autoptr(Query) query = query_new(profile);
    assert_int_equal(counter(query, "small")->kind, FRAME_INLINED);
    add(profile, "small", 1);
    query_refresh(query);
    assert_int_equal(counter(query, "small")->kind, FRAME_FUNCTION);

    g_autoptr(GArray) roots = query_branches(query, (TreeShape){0}, ROOT_BRANCH);
    assert_int_equal(g_array_index(roots, Branch, 1).kind, FRAME_FUNCTION);
    g_autoptr(GArray) inside =
        query_branches(query, (TreeShape){0}, g_array_index(roots, Branch, 0).id);
    assert_int_equal(g_array_index(inside, Branch, 0).kind, FRAME_INLINED);
}

static void add_waiting(Profile *profile, int32_t tid, const char *stack, bool never_idle)
{
    ThreadInfo thread = {.pid = 1, .tid = tid, .never_idle = never_idle};
    profile_add_fact(profile, &(Fact){.thread = profile_set_thread(profile, &thread),
                                      .stack = stack_of(profile, stack),
                                      .counts_in = TIME_WALL,
                                      .tally = {1, 1}});
}

static void test_an_idle_pool_does_not_drown_a_deadlock(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = new_profile("");
    for (int32_t tid = 100; tid < 132; tid++)
        add_waiting(profile, tid, "pool;[futex]", false);
    g_autoptr(Query) query = query_new(profile);
    assert_true(query_set_filter(query, &(Filter){.wall = true}, NULL));
    assert_int_equal(query_summary(query)->total.weight, 32);
    assert_int_equal(query_summary(query)->idle_threads, 0);

    for (int32_t tid = 1; tid <= 6; tid++)
        add_waiting(profile, tid, tid == 6 ? "holder;[sleep]" : "waiter;[futex]", true);
    query_refresh(query);
    assert_int_equal(query_summary(query)->idle_threads, 32);
    assert_int_equal(counter(query, "[futex]")->self.weight, 5);
    assert_int_equal(counter(query, "[sleep]")->self.weight, 1);
}

static Tally self_sum(Query *query)
{
    Tally sum = {0};
    g_autoptr(GArray) ids = query_counters(query);
    for (guint i = 0; i < ids->len; i++)
        tally_add(&sum, query_counter(query, g_array_index(ids, CounterId, i))->self);
    return sum;
}

static void test_the_cap_holds_and_totals_stay_exact(void **state G_GNUC_UNUSED)
{
    enum { ROUNDS = 200, BATCH = 1000 };
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Synthetic) synthetic = synthetic_new(profile, 2, 500);
    g_autoptr(Query) query = query_new(profile);
    for (int round = 0; round < ROUNDS; round++) {
        if (round == ROUNDS / 2)
            profile_reset(profile);
        synthetic_sample(synthetic, BATCH);
        synthetic_resolve(synthetic, NO_ID);
        profile_fit_memory(profile, 3 * MB);
        assert_true(profile_memory(profile) <= 3 * MB);
        query_refresh(query);
        assert_int_equal(self_sum(query).samples, (round % (ROUNDS / 2) + 1) * BATCH);
    }
    assert_int_equal(query_summary(query)->recent, 2 * NS_PER_SECOND);
    assert_true(profile_undo_reset(profile));
    query_refresh(query);
    assert_int_equal(self_sum(query).weight, SYNTHETIC_PERIOD_NS * ROUNDS * BATCH);
    assert_int_equal(counter(query, "function_0")->total.samples, ROUNDS * BATCH);
    assert_int_equal(counter(query, FOLDED_MARKER)->kind, FRAME_FOLDED);
}

static void assert_kept_branches_are_exact(Query *small, BranchId in_small, Query *whole,
                                           BranchId in_whole)
{
    g_autoptr(GArray) kept = query_branches(small, (TreeShape){0}, in_small);
    g_autoptr(GArray) all = query_branches(whole, (TreeShape){0}, in_whole);
    for (guint i = 0; i < kept->len; i++) {
        const Branch *branch = &g_array_index(kept, Branch, i), *original = NULL;
        if (branch->kind == FRAME_FOLDED)
            continue;
        CounterId id = query_match_counter(whole, small, branch->counter);
        for (guint j = 0; j < all->len; j++)
            if (g_array_index(all, Branch, j).counter == id)
                original = &g_array_index(all, Branch, j);
        assert_int_equal(original ? original->total.weight : 0, branch->total.weight);
        assert_kept_branches_are_exact(small, branch->id, whole, original ? original->id : NO_ID);
    }
}

static void test_folding_keeps_the_weight_of_each_kept_node(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = new_profile("");
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int i = 0; i < 5000; i++) {
        g_autoptr(GString) stack = g_string_new("main");
        for (int level = 0; level < 12; level++)
            g_string_append_printf(stack, ";f%d", g_rand_int_range(random, 0, 3));
        add(profile, stack->str, (uint64_t)g_rand_int_range(random, 1, 100));
    }
    g_autoptr(Profile) small = profile_copy(profile);
    profile_fit_memory(small, profile_memory(profile) / 3);
    assert_in_range(profile_stack_count(small), 100, profile_stack_count(profile) / 3);
    g_autoptr(Query) of_whole = query_new(profile);
    g_autoptr(Query) of_small = query_new(small);
    assert_kept_branches_are_exact(of_small, ROOT_BRANCH, of_whole, ROOT_BRANCH);
}

static void test_cold_threads_fold_by_name(void **state G_GNUC_UNUSED)
{
    enum { THREADS = 20000 };
    for (int unique = 0; unique < 2; unique++) {
        g_autoptr(Profile) profile = new_profile("");
        add(profile, "main", 1000);
        for (int32_t tid = 2; tid < 2 + THREADS; tid++) {
            g_autofree char *name = g_strdup_printf("worker-%d", unique ? tid : tid % 2);
            Fact fact = fact_of(profile, "work", 1);
            fact.thread = thread_named(profile, tid, name);
            fact.time_ns = (uint64_t)tid * NS_PER_MS;
            profile_add_fact(profile, &fact);
            profile_fit_memory(profile, 2 * MB);
            assert_true(profile_memory(profile) <= 2 * MB);
        }
        g_autoptr(Query) query = query_new(profile);
        assert_int_equal(query_summary(query)->total.weight, 1000 + THREADS);
        assert_true(query_set_filter(query, &(Filter){.thread = "1"}, NULL));
        assert_int_equal(query_summary(query)->total.weight, 1000);
        assert_true(query_set_filter(query, &(Filter){.thread = "^worker-0$"}, NULL));
        assert_int_equal(query_summary(query)->total.weight, unique ? 0 : THREADS / 2);
    }
}

static void test_rolling_resets_keep_memory_flat(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Synthetic) synthetic = synthetic_new(profile, 4, 100);
    synthetic_sample(synthetic, 1000);
    uint64_t numbering = profile_numbering(profile);
    profile_reset(profile);
    profile_forget_undo(profile);
    assert_int_equal(profile_stack_count(profile), 1);
    assert_int_equal(profile_thread_count(profile), 0);
    assert_int_not_equal(profile_numbering(profile), numbering);
    assert_false(profile_undo_reset(profile));
}

static void test_traversals_choose_their_samples(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = new_profile("");
    stack_of(profile, "unused;dropped");
    const char *stacks[] = {"main;quick", "main;slow", "main;outside"};
    Probes *probes = profile_probes(profile);
    Measurements *measurements = probes_lock(probes);
    NodeId node = measurements_add_node(measurements, "main", NULL, &(HistogramShape){0});
    LegId leg = measurements_add_leg(measurements, node, node, LEG_AUTO, &(HistogramShape){0});
    probes_unlock(probes);
    for (uint64_t i = 0; i < G_N_ELEMENTS(stacks); i++) {
        Fact fact = fact_of(profile, stacks[i], 1 + i);
        profile_add_fact(profile, &fact);
        probes_note_sample(probes, 1, 1000 * i + 5, &fact);
    }
    probes_lock(probes);
    probes_note_traversal(probes, leg, 1, 0, 10, 10);
    probes_note_traversal(probes, leg, 1, 1000, 1900, 900);
    probes_unlock(probes);

    g_autoptr(Query) query = query_new(profile);
    profile_forget_undo(profile);
    Filter slow = {.during = {.chosen = true, .leg = leg, .min_ns = 100, .max_ns = 1000}};
    assert_true(query_set_filter(query, &slow, NULL));
    assert_int_equal(query_summary(query)->total.weight, 2);
    assert_int_equal(query_summary(query)->unfiltered.weight, 6);
    assert_int_equal(counter(query, "slow")->self.weight, 2);

    assert_true(profile_merge(profile, profile, NULL));
    assert_true(query_refresh(query));
    assert_int_equal(counter(query, "slow")->self.weight, 4);
    assert_true(query_set_filter(query, &(Filter){0}, NULL));
    assert_int_equal(query_summary(query)->total.weight, 12);
}

static void *write_samples(void *data)
{
    Profile *profile = data;
    g_autoptr(Synthetic) synthetic = synthetic_new(profile, 5, 200);
    for (int round = 0; round < 300; round++) {
        synthetic_sample(synthetic, 50);
        synthetic_resolve(synthetic, (LocationId)round * 4);
        profile_lock(profile);
        profile_fit_memory(profile, MB);
        profile_unlock(profile);
    }
    return NULL;
}

static void test_a_query_runs_beside_the_writer(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Query) query = query_new(profile);
    GThread *writer = g_thread_new("writer", write_samples, profile);
    for (int round = 0; query_summary(query)->total.samples < 300 * 50; round++) {
        query_refresh(query);
        assert_int_equal(self_sum(query).weight, query_summary(query)->total.weight);
        g_array_unref(query_branches(query, (TreeShape){round & 1, round & 2}, ROOT_BRANCH));
        g_array_unref(query_lines(query, 1));
        profile_unref(query_extract(query));
    }
    g_thread_join(writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_stack_100000_deep_counts_once),
        cmocka_unit_test(test_weights_stop_short_of_overflow),
        cmocka_unit_test(test_the_timeline_puts_weight_at_its_time),
        cmocka_unit_test(test_static_functions_of_one_name_stay_apart),
        cmocka_unit_test(test_only_like_profiles_merge),
        cmocka_unit_test(test_a_bad_regex_keeps_the_old_filter),
        cmocka_unit_test(test_branches_say_where_a_function_is_inlined),
        cmocka_unit_test(test_an_idle_pool_does_not_drown_a_deadlock),
        cmocka_unit_test(test_the_cap_holds_and_totals_stay_exact),
        cmocka_unit_test(test_folding_keeps_the_weight_of_each_kept_node),
        cmocka_unit_test(test_cold_threads_fold_by_name),
        cmocka_unit_test(test_rolling_resets_keep_memory_flat),
        cmocka_unit_test(test_traversals_choose_their_samples),
        cmocka_unit_test(test_a_query_runs_beside_the_writer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
