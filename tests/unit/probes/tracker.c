#include "model/probes/tracker.h"
#include "tests/support/programs.h"

// The nodes are named by these letters. F is a function, and R its return.
enum { A, B, C, F, R, NODE_COUNT };

typedef struct {
    Probes *probes;
    Measurements *figures; // no other thread is there to need the lock
    Tracker *tracker;
    LegId call;
} Rig;

static LegId add_leg(Rig *rig, NodeId from, NodeId to, LegKind kind)
{
    LegId leg = measurements_add_leg(rig->figures, from, to, kind, &(HistogramShape){0});
    tracker_reload(rig->tracker);
    return leg;
}

static Rig rig_new(TrackerOptions options)
{
    Rig rig = {.probes = probes_new()};
    rig.figures = probes_lock(rig.probes);
    probes_unlock(rig.probes);
    for (int i = 0; i < NODE_COUNT; i++)
        measurements_add_node(rig.figures, (char[]){"ABCFR"[i], 0}, NULL, &(HistogramShape){0});
    rig.tracker = tracker_new(rig.probes, &options);
    rig.call = add_leg(&rig, F, R, LEG_CALL);
    return rig;
}

static void rig_clear(Rig *rig)
{
    tracker_free(rig->tracker);
    probes_free(rig->probes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, rig_clear)

// One hit for each letter, 100 ns apart and costing `cost_ns` each. A digit changes the thread.
static void play(const Rig *rig, const char *script, uint64_t cost_ns)
{
    Hit hit = {1, 1, 0};
    for (; *script; script++) {
        if (g_ascii_isdigit(*script)) {
            hit.tid = *script - '0';
            continue;
        }
        hit.time_ns += 100;
        tracker_pass(rig->tracker, &hit, (NodeId)(*script - 'A'));
        tracker_charge(rig->tracker, &hit, cost_ns);
    }
}

static void enter(const Rig *rig, int32_t tid, uint64_t time_ns, CallFrame frame,
                  const char *caller)
{
    Hit hit = {1, tid, time_ns};
    tracker_pass(rig->tracker, &hit, F);
    tracker_enter(rig->tracker, &hit, R, frame, g_intern_string(caller));
}

static bool leave(const Rig *rig, int32_t tid, uint64_t time_ns, CallFrame frame)
{
    return tracker_leave(rig->tracker, &(Hit){1, tid, time_ns}, R, frame);
}

static CallFrame at(uint64_t stack_pointer)
{
    return (CallFrame){.stack_pointer = stack_pointer};
}

#define assert_leg(figures, id, want_count, want_sum, want_ignored)                                \
    do {                                                                                           \
        const Leg *checked = measurements_leg(figures, id);                                        \
        assert_int_equal(histogram_totals(checked->times)->count, want_count);                     \
        assert_int_equal(histogram_totals(checked->times)->sum, want_sum);                         \
        assert_int_equal(checked->ignored, want_ignored);                                          \
    } while (0)

static void hitting_the_start_again_restarts_a_leg(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    LegId leg = add_leg(&rig, A, B, LEG_NAMED), loop = add_leg(&rig, A, A, LEG_NAMED);
    play(&rig, "BAACBBAB", 0);
    assert_leg(rig.figures, leg, 2, 300, 1);
    assert_leg(rig.figures, loop, 2, 500, 0);
    assert_int_equal(measurements_node(rig.figures, B)->hits, 4);
}

static void threads_pair_apart(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    LegId leg = add_leg(&rig, A, B, LEG_NAMED);
    play(&rig, "1A2A3B1B3A", 0);
    assert_leg(rig.figures, leg, 1, 300, 0);
    tracker_end_thread(rig.tracker, 2);
    assert_leg(rig.figures, leg, 1, 300, 1);
}

static void a_node_between_cancels_only_when_tracking_successors(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){.successor = true});
    LegId leg = add_leg(&rig, A, C, LEG_NAMED);
    play(&rig, "ABCACAAC", 0);
    assert_leg(rig.figures, leg, 2, 200, 2);
}

static void automatic_legs_join_nodes_hit_in_a_row(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){.legs = LEGS_AUTO});
    LegId named = add_leg(&rig, A, B, LEG_NAMED);
    play(&rig, "ABCABC", 0);
    assert_int_equal(rig.figures->legs->len, 4);
    assert_leg(rig.figures, named, 2, 200, 0);
    assert_leg(rig.figures, measurements_find_leg(rig.figures, B, C), 2, 200, 0);
    assert_leg(rig.figures, measurements_find_leg(rig.figures, C, A), 1, 100, 0);
}

static void automatic_legs_never_displace_named_ones(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){.legs = LEGS_AUTO});
    for (int i = 0; i < 40; i++)
        measurements_add_node(rig.figures, "more", NULL, &(HistogramShape){0});
    LegId named = add_leg(&rig, A, B, LEG_NAMED);
    for (NodeId i = 0; i < 2 * 40 * 40; i++)
        tracker_pass(rig.tracker, &(Hit){1, 9, i}, NODE_COUNT + (i % 2 ? i / 80 : i / 2 % 40));
    play(&rig, "AB", 0);
    assert_true(rig.figures->totals.unlisted > 0);
    assert_in_range(rig.figures->legs->len, 500, MAX_LEGS / 2);
    assert_leg(rig.figures, named, 1, 100, 0);
}

static void the_cost_of_every_hit_inside_is_taken_out(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    LegId leg = add_leg(&rig, A, B, LEG_NAMED);
    play(&rig, "AC2C1CB", 30);
    assert_leg(rig.figures, leg, 1, 400 - 3 * 30, 0);
    assert_int_equal(rig.figures->totals.probe_ns, 5 * 30);
    play(&rig, "AB", 150);
    assert_leg(rig.figures, leg, 2, 310, 0);
}

static void a_hit_after_a_pause_is_charged_for_its_cold_start(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    LegId leg = add_leg(&rig, A, B, LEG_NAMED);
    const uint64_t times[] = {0, COOLING_NS / 2, COOLING_NS, 9 * COOLING_NS};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        Hit hit = {1, 1, NS_PER_SECOND + times[i]};
        tracker_arrive(rig.tracker, &hit, 400);
        tracker_pass(rig.tracker, &hit, i % 2 ? B : A);
    }
    assert_leg(rig.figures, leg, 2, (COOLING_NS / 2 - 200) + (8 * COOLING_NS - 400), 0);
}

static void no_leg_spans_a_stop(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    LegId leg = add_leg(&rig, A, B, LEG_NAMED);
    play(&rig, "A", 0);
    enter(&rig, 1, 200, at(64), "main");
    tracker_abandon(rig.tracker, NO_ID);
    play(&rig, "B", 0);
    assert_false(leave(&rig, 1, 900, at(64)));
    assert_leg(rig.figures, leg, 0, 0, 1);
    assert_leg(rig.figures, rig.call, 0, 0, 1);
}

static void calls_pair_by_stack_pointer(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    assert_false(leave(&rig, 1, 5, at(900))); // began before the probes
    enter(&rig, 1, 10, at(800), "main");
    enter(&rig, 1, 20, at(700), "F");
    enter(&rig, 1, 30, at(600), "F"); // left by an exception
    assert_true(leave(&rig, 1, 50, at(700)));
    enter(&rig, 1, 60, at(600), "F");
    assert_true(leave(&rig, 2, 65, at(600))); // a coroutine that changed threads
    assert_true(leave(&rig, 1, 110, at(800)));
    assert_leg(rig.figures, rig.call, 3, 135, 1);
    g_autoptr(GArray) calls = measurements_calls(rig.figures, NO_ID);
    assert_string_equal(g_array_index(calls, Call, 0).caller, "main");
    assert_int_equal(g_array_index(calls, Call, 1).count, 2);
    assert_int_equal(g_array_index(calls, Call, 1).total_ns, 35);
}

static void a_goroutines_calls_may_share_a_frame(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    enter(&rig, 1, 10, (CallFrame){8, 1}, "outer");
    enter(&rig, 1, 20, (CallFrame){8, 1}, "inner");
    enter(&rig, 1, 30, (CallFrame){8, 2}, "other");
    assert_true(leave(&rig, 2, 41, (CallFrame){8, 1}));
    assert_leg(rig.figures, rig.call, 1, 21, 0);
    assert_true(leave(&rig, 2, 50, (CallFrame){8, 1}));
    assert_leg(rig.figures, rig.call, 2, 61, 0);
}

static void sample(const Rig *rig, int32_t tid, uint64_t time_ns, StackId stack, TimeKind kind)
{
    probes_note_sample(rig->probes, tid, time_ns, &(Fact){time_ns, 0, stack, kind, {1, 1}});
}

static void add_stack(void *sum, const Fact *fact)
{
    *(uint64_t *)sum += fact->stack;
}

static uint64_t stacks_during(Probes *probes, LegId leg, uint64_t min_ns, uint64_t max_ns)
{
    uint64_t sum = 0;
    probes_foreach_sample(probes, &(Traversals){true, leg, min_ns, max_ns}, add_stack, &sum);
    return sum;
}

// A quick call and a slow one with another inside. Samples' stacks are powers of two.
static void play_calls_with_samples(const Rig *rig)
{
    sample(rig, 1, 15, 1, TIME_CPU);
    sample(rig, 1, 50, 2, TIME_CPU);
    sample(rig, 1, 150, 4, TIME_CPU);
    sample(rig, 2, 150, 8, TIME_CPU);
    enter(rig, 1, 10, at(800), "main");
    leave(rig, 1, 20, at(800));
    enter(rig, 1, 100, at(800), "main");
    enter(rig, 1, 120, at(700), "F");
    leave(rig, 1, 900, at(700));
    leave(rig, 1, 1100, at(800));
    sample(rig, 1, 500, 16, TIME_CPU);
    sample(rig, 1, 1200, 32, TIME_CPU);
}

static void samples_find_their_traversals_once_whichever_comes_first(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    play_calls_with_samples(&rig);
    assert_int_equal(stacks_during(rig.probes, rig.call, 0, 99), 1);
    assert_int_equal(stacks_during(rig.probes, rig.call, 100, UINT64_MAX), 4 + 16);
}

static void too_many_samples_lose_those_of_quick_traversals(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    for (uint64_t i = 0; i < 400000; i++) {
        bool slow = i % 1000 == 0;
        enter(&rig, 1, i * NS_PER_MS, at(800), "main");
        sample(&rig, 1, i * NS_PER_MS + 1, 1, TIME_CPU);
        leave(&rig, 1, i * NS_PER_MS + (slow ? 900000 : 1000), at(800));
    }
    assert_int_equal(stacks_during(rig.probes, rig.call, 2000, UINT64_MAX), 400);
    assert_true(stacks_during(rig.probes, rig.call, 0, 2000) <= 250000);
    assert_in_range(rig.figures->totals.sample_floor_ns, 1000, 1100);
}

static void wall_clock_samples_tell_running_from_waiting(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    double share = 0;
    enter(&rig, 1, 0, at(800), "main");
    leave(&rig, 1, 100, at(800));
    assert_false(leg_running_share(measurements_leg(rig.figures, rig.call), &share));
    for (uint64_t i = 0; i < 100; i++)
        sample(&rig, 1, i, 1, i % 4 ? TIME_WALL : TIME_BOTH);
    assert_true(leg_running_share(measurements_leg(rig.figures, rig.call), &share));
    assert_near(share, 0.25, 1e-9);
}

static void a_reset_can_be_undone(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    play_calls_with_samples(&rig);
    probes_reset(rig.probes);
    assert_leg(rig.figures, rig.call, 0, 0, 0);
    assert_int_equal(stacks_during(rig.probes, rig.call, 0, UINT64_MAX), 0);
    enter(&rig, 1, 2000, at(800), "main");
    leave(&rig, 1, 2010, at(800));
    probes_undo_reset(rig.probes, 0);
    assert_leg(rig.figures, rig.call, 4, 1800, 0);
    assert_int_equal(stacks_during(rig.probes, rig.call, 0, UINT64_MAX), 21);
}

static void packing_keeps_everything_and_unpacking_adds(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    measurements_remove_node(rig.figures, B);
    play_calls_with_samples(&rig);
    g_autoptr(GBytes) packed = probes_pack(rig.probes, NULL);
    g_autoptr(Probes) loaded = probes_new();
    size_t size;
    const void *bytes = g_bytes_get_data(packed, &size);
    assert_true(probes_unpack(loaded, bytes, size, NULL, NULL));
    g_autoptr(GBytes) again = probes_pack(loaded, NULL);
    assert_true(g_bytes_equal(packed, again));

    const StackId stacks[] = {0, 1000, 0, 0, NO_ID};
    assert_true(probes_unpack(loaded, bytes, size,
                              &(Renumbering){.stacks = stacks, .stack_count = 5}, NULL));
    g_autoptr(Measurements) figures = probes_read(loaded);
    assert_int_equal(figures->nodes->len, NODE_COUNT - 1);
    assert_leg(figures, 0, 6, 2 * 1790, 0);
    assert_int_equal(stacks_during(loaded, 0, 0, UINT64_MAX), 21 + 1000);
}

static void damaged_bytes_are_refused_or_harmless(G_GNUC_UNUSED void **state)
{
    g_auto(Rig) rig = rig_new((TrackerOptions){0});
    play_calls_with_samples(&rig);
    g_autoptr(GBytes) packed = probes_pack(rig.probes, NULL);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    size_t size = g_bytes_get_size(packed), refused = 0;
    for (int round = 0; round < 3000; round++) {
        g_autofree uint8_t *bytes = g_memdup2(g_bytes_get_data(packed, NULL), size);
        bytes[g_rand_int_range(random, 0, (int)size)] = (uint8_t)g_rand_int(random);
        g_autoptr(Probes) loaded = probes_new();
        g_autoptr(GError) error = NULL;
        bool sound = probes_unpack(loaded, bytes, size, NULL, &error);
        assert_true(sound == !error);
        g_autoptr(GBytes) again = probes_pack(loaded, NULL);
        assert_true(sound || !again);
        refused += !sound;
    }
    assert_true(refused > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hitting_the_start_again_restarts_a_leg),
        cmocka_unit_test(threads_pair_apart),
        cmocka_unit_test(a_node_between_cancels_only_when_tracking_successors),
        cmocka_unit_test(automatic_legs_join_nodes_hit_in_a_row),
        cmocka_unit_test(automatic_legs_never_displace_named_ones),
        cmocka_unit_test(the_cost_of_every_hit_inside_is_taken_out),
        cmocka_unit_test(a_hit_after_a_pause_is_charged_for_its_cold_start),
        cmocka_unit_test(no_leg_spans_a_stop),
        cmocka_unit_test(calls_pair_by_stack_pointer),
        cmocka_unit_test(a_goroutines_calls_may_share_a_frame),
        cmocka_unit_test(samples_find_their_traversals_once_whichever_comes_first),
        cmocka_unit_test(too_many_samples_lose_those_of_quick_traversals),
        cmocka_unit_test(wall_clock_samples_tell_running_from_waiting),
        cmocka_unit_test(a_reset_can_be_undone),
        cmocka_unit_test(packing_keeps_everything_and_unpacking_adds),
        cmocka_unit_test(damaged_bytes_are_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
