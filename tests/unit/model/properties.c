// Seeded random profiles, filters and histories, checked against the reference.
#include "tests/support/programs.h"
#include "tests/support/synthetic.h"
#include "tests/unit/model/answers.h"

enum { MODULES = 2, FUNCTIONS = 7, THREADS = 6, MOST_DEPTH = 6, MOST_COUNTERS = 2 };

// A small profile in the making, and a filter on it.
typedef struct {
    GRand *random;
    Profile *profile;
    Query *query;
    uint32_t addresses; // how many are in use
    Filter filter;
    int32_t tids[2];
    CounterId focus_ids[MOST_COUNTERS], hidden_ids[MOST_COUNTERS];
    NamedCounter focus[MOST_COUNTERS], hidden[MOST_COUNTERS];
} World;

static World world_new(uint32_t seed)
{
    World world = {.random = g_rand_new_with_seed(seed), .profile = profile_new(), .addresses = 2};
    profile_set_module(world.profile, 1, &(ModuleInfo){.path = "/bin/app", .build_id = "aa"});
    profile_set_module(world.profile, 2, &(ModuleInfo){.path = "/lib/lib.so"});
    world.query = query_new(world.profile);
    return world;
}

static void world_clear(World *world)
{
    for (size_t i = 0; i < MOST_COUNTERS; i++) {
        g_free(world->focus[i].text);
        g_free(world->hidden[i].text);
    }
    query_free(world->query);
    profile_unref(world->profile);
    g_rand_free(world->random);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(World, world_clear)

static uint32_t below(World *world, uint32_t limit)
{
    return g_rand_int(world->random) % limit;
}

static bool one_in(World *world, uint32_t count)
{
    return below(world, count) == 0;
}

// Mostly one of the latest, as in a live profile.
static void name_a_location(World *world)
{
    static const char *const names[FUNCTIONS] = {"fa", "fb", "fc", "fd", "ga", "gb", "gc"};
    static const char *const files[] = {"one.c", "two.c", NULL};
    uint32_t count = profile_location_count(world->profile);
    if (count == 0)
        return;
    LocationId id = count - 1 - below(world, one_in(world, 3) ? count : MIN(count, 6));
    SourceLine lines[3];
    size_t depth = 1 + below(world, 3);
    for (size_t i = 0; i < depth; i++)
        lines[i] = (SourceLine){.function = names[below(world, FUNCTIONS)],
                                .kind = i + 1 < depth ? FRAME_INLINED : FRAME_FUNCTION,
                                .file = files[below(world, 3)],
                                .line = below(world, 3)};
    if (frame_has_address(profile_location_frame(world->profile, id)))
        profile_name_location(world->profile, id, lines, depth);
}

// The last two threads mostly wait in one place.
static void add_sample(World *world)
{
    Profile *profile = world->profile;
    int32_t tid = 1 + (int32_t)below(world, THREADS);
    ThreadId thread = profile_set_thread(
        profile, &(ThreadInfo){.pid = 1,
                               .tid = tid,
                               .name = one_in(world, 30) == (tid % 2) ? "main" : "pool",
                               .never_idle = one_in(world, 200)});
    bool idle = tid > THREADS - 2 && !one_in(world, 40);
    Frame frames[MOST_DEPTH] = {marker_frame("[futex]"), {.address = 1, .module = 1}};
    size_t depth = idle ? 2 : 1 + below(world, MOST_DEPTH);
    world->addresses += one_in(world, 6);
    for (size_t i = 0; !idle && i < depth; i++)
        frames[i] = (Frame){.address = one_in(world, 2) ? below(world, 2)
                                                        : world->addresses - below(world, 2),
                            .module = 1 + below(world, MODULES)};
    if (!idle && one_in(world, 8))
        frames[0] = marker_frame(RUNNABLE_MARKER);
    uint64_t *now = &profile_info(profile)->wall_ns;
    *now += (1 + below(world, 150)) * NS_PER_MS;
    uint64_t lag = 1 + below(world, one_in(world, 20) ? 3000 : 200) * NS_PER_MS;
    assert_true(profile_add_fact(profile,
                                 &(Fact){.time_ns = *now - MIN(lag, *now),
                                         .thread = thread,
                                         .stack = profile_add_stack(profile, thread, frames, depth),
                                         .counts_in = idle ? TIME_WALL : 1 + below(world, 3),
                                         .tally = {1 + below(world, 1000), below(world, 3)}}));
}

static void go_on(World *world, uint32_t samples)
{
    for (uint32_t i = 0; i < samples; i++) {
        add_sample(world);
        if (one_in(world, 2))
            name_a_location(world);
    }
}

static void upset(World *world)
{
    switch (below(world, 4)) {
    case 0:
        profile_reset(world->profile);
        break;
    case 1:
        profile_undo_reset(world->profile);
        break;
    case 2:
        profile_forget_undo(world->profile);
        break;
    default:
        profile_fit_memory(world->profile, 1);
    }
}

static size_t pick_counters(World *world, CounterId *ids, NamedCounter *named)
{
    g_autoptr(GArray) all = query_counters(world->query);
    size_t count = all->len && one_in(world, 3) ? 1 + below(world, MOST_COUNTERS) : 0;
    for (size_t i = 0; i < count; i++) {
        ids[i] = g_array_index(all, CounterId, below(world, all->len));
        g_free(named[i].text);
        named[i] = (NamedCounter){world->filter.by, counter_text(world->query, ids[i])};
    }
    return count;
}

static void change_filter(World *world)
{
    uint64_t end = profile_info(world->profile)->wall_ns + 1;
    Filter filter = world->filter;
    if (!one_in(world, 4)) {
        world->tids[0] = 1 + (int32_t)below(world, THREADS);
        world->tids[1] = 1 + (int32_t)below(world, THREADS);
        filter =
            (Filter){.tids = world->tids, .focus = world->focus_ids, .hidden = world->hidden_ids};
        filter.wall = one_in(world, 2);
        filter.no_inline = one_in(world, 4);
        filter.keep_idle = one_in(world, 4);
        filter.from_ns = one_in(world, 4) ? end / 100 * below(world, 100) : 0;
        filter.to_ns = one_in(world, 4) ? filter.from_ns + end / 2 : 0;
        filter.tid_count = one_in(world, 5) ? 2 : 0;
        filter.thread = one_in(world, 5) ? "pool" : NULL;
        filter.focus_regex = one_in(world, 5) ? "g" : NULL;
        filter.ignore_regex = one_in(world, 5) ? "fb" : NULL;
        filter.focus_count = pick_counters(world, world->focus_ids, world->focus);
        filter.hidden_count = pick_counters(world, world->hidden_ids, world->hidden);
    }
    filter.by = one_in(world, 2) ? BY_FUNCTION : below(world, 4);
    world->filter = filter;
    assert_true(query_set_filter(world->query, &filter, NULL));
}

static void assert_matches_reference(World *world)
{
    bool fine = profile_bucket_ns(world->profile) == 100 * NS_PER_MS;
    unsigned parts = WITH_SPOTS | WITH_THREADS | (fine ? WITH_TIME : 0);
    g_autoptr(Answers) actual = answers_of_query(world->query, parts);
    g_autoptr(Answers) expected =
        answers_of_reference(world->profile, &world->filter, world->focus, world->hidden, parts);
    assert_answers_equal(actual, expected);
}

static void test_a_live_query_equals_the_reference(void **state G_GNUC_UNUSED)
{
    for (uint32_t seed = 0; seed < 60; seed++) {
        g_auto(World) world = world_new(seed);
        for (int round = 0; round < 24; round++) {
            go_on(&world, below(&world, 9));
            if (one_in(&world, 15))
                upset(&world);
            if (one_in(&world, 12))
                change_filter(&world);
            query_refresh(world.query);
            assert_false(query_refresh(world.query));
            if (one_in(&world, 12))
                change_filter(&world);
            if (!one_in(&world, 4))
                assert_matches_reference(&world);
        }
    }
}

static void test_a_frozen_query_keeps_its_answers(void **state G_GNUC_UNUSED)
{
    for (uint32_t seed = 0; seed < 40; seed++) {
        g_auto(World) world = world_new(seed);
        go_on(&world, 40);
        query_refresh(world.query);
        g_autoptr(Profile) then = profile_copy(world.profile);
        for (int round = 0; round < 4; round++) {
            go_on(&world, 20);
            upset(&world);
            change_filter(&world);
            g_autoptr(Answers) actual = answers_of_query(world.query, WITH_ALL);
            g_autoptr(Answers) expected =
                answers_of_reference(then, &world.filter, world.focus, world.hidden, WITH_ALL);
            assert_answers_equal(actual, expected);
        }
    }
}

static Answers *answers_of_profile(Profile *profile, const Filter *filter, unsigned parts)
{
    g_autoptr(Query) query = query_new(profile);
    assert_true(query_set_filter(query, filter, NULL));
    return answers_of_query(query, parts);
}

static void test_incremental_answers_equal_a_rebuild(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(Synthetic) synthetic = synthetic_new(profile, 1, 300);
    g_autoptr(Query) live = query_new(profile);
    for (int round = 0; round < 100; round++) {
        LocationId known = profile_location_count(profile);
        synthetic_sample(synthetic, 3);
        profile_info(profile)->wall_ns += 100 * NS_PER_MS;
        synthetic_resolve(synthetic, known);
        assert_true(query_refresh(live));
        g_array_unref(query_branches(live, (TreeShape){round & 1, round & 2}, ROOT_BRANCH));
    }
    g_autoptr(Answers) actual = answers_of_query(live, WITH_ALL);
    g_autoptr(Answers) expected = answers_of_profile(profile, &(Filter){0}, WITH_ALL);
    assert_answers_equal(actual, expected);
}

static void test_an_extract_holds_what_passes(void **state G_GNUC_UNUSED)
{
    for (uint32_t seed = 0; seed < 100; seed++) {
        g_auto(World) world = world_new(seed);
        go_on(&world, 40);
        query_refresh(world.query);
        change_filter(&world);
        world.filter.keep_idle = true;
        assert_true(query_set_filter(world.query, &world.filter, NULL));
        g_autoptr(Profile) part = query_extract(world.query);
        Filter plain = {.wall = world.filter.wall, .by = world.filter.by, .keep_idle = true};
        g_autoptr(Answers) actual = answers_of_profile(part, &plain, 0);
        g_autoptr(Answers) expected = answers_of_query(world.query, 0);
        assert_answers_equal(actual, expected);
    }
}

static Profile *merged(Profile *a, Profile *b)
{
    Profile *sum = profile_copy(a);
    assert_true(profile_merge(sum, b, NULL));
    return sum;
}

// The three disagree on the names of equal addresses.
static void test_merging_is_associative_and_adds_up(void **state G_GNUC_UNUSED)
{
    for (uint32_t seed = 0; seed < 60; seed += 3) {
        g_auto(World) a = world_new(seed);
        g_auto(World) b = world_new(seed + 1);
        g_auto(World) c = world_new(seed + 2);
        World *worlds[] = {&a, &b, &c};
        Filter filter = {.wall = seed % 2, .by = seed % 4, .keep_idle = true};
        g_autoptr(Answers) sum = answers_new();
        for (size_t i = 0; i < G_N_ELEMENTS(worlds); i++) {
            go_on(worlds[i], 30);
            g_autoptr(Answers) part = answers_of_profile(worlds[i]->profile, &filter, 0);
            GHashTableIter each;
            void *question, *tally;
            for (g_hash_table_iter_init(&each, part);
                 g_hash_table_iter_next(&each, &question, &tally);)
                answers_add(sum, *(Tally *)tally, "%s", (char *)question);
        }
        g_autoptr(Profile) ab = merged(a.profile, b.profile);
        g_autoptr(Profile) bc = merged(b.profile, c.profile);
        g_autoptr(Profile) left = merged(ab, c.profile);
        g_autoptr(Profile) right = merged(a.profile, bc);
        g_autoptr(Answers) of_left = answers_of_profile(left, &filter, 0);
        g_autoptr(Answers) of_right = answers_of_profile(right, &filter, 0);
        assert_answers_equal(of_left, sum);
        assert_answers_equal(of_right, sum);
        assert_int_equal(profile_info(left)->wall_ns, profile_info(right)->wall_ns);
    }
}

static void test_undo_puts_back_every_answer(void **state G_GNUC_UNUSED)
{
    for (uint32_t seed = 0; seed < 20; seed++) {
        g_auto(World) world = world_new(seed);
        go_on(&world, 40);
        g_autoptr(Answers) before = answers_of_profile(world.profile, &(Filter){0}, WITH_ALL);
        profile_reset(world.profile);
        g_autoptr(Answers) empty = answers_of_profile(world.profile, &(Filter){0}, WITH_ALL);
        assert_int_equal(g_hash_table_size(empty), 0);
        assert_true(profile_undo_reset(world.profile));
        assert_false(profile_undo_reset(world.profile));
        g_autoptr(Answers) after = answers_of_profile(world.profile, &(Filter){0}, WITH_ALL);
        assert_answers_equal(after, before);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_live_query_equals_the_reference),
        cmocka_unit_test(test_a_frozen_query_keeps_its_answers),
        cmocka_unit_test(test_incremental_answers_equal_a_rebuild),
        cmocka_unit_test(test_an_extract_holds_what_passes),
        cmocka_unit_test(test_merging_is_associative_and_adds_up),
        cmocka_unit_test(test_undo_puts_back_every_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
