// Snapshots: what is saved comes back, and what is damaged is refused.
#include "model/probes/probes.h"
#include "tests/unit/formats/profiles.h"

#include <inttypes.h>
#include <string.h>

static uint32_t below(GRand *random, uint32_t count)
{
    return (uint32_t)g_rand_int_range(random, 0, (gint32)count);
}

static const char *random_text(GRand *random)
{
    static const char *const texts[] = {"f", "g", "a;b\n", "名前", "bad\xff", "<&>", "[folded]"};
    return texts[below(random, G_N_ELEMENTS(texts))];
}

static void add_random_location(Profile *profile, GRand *random)
{
    ModuleId module = below(random, profile_module_count(profile));
    Frame frame = {(uint64_t)g_rand_int(random) << below(random, 33), module};
    LocationId id = profile_add_location(
        profile, module == MARKER_MODULE ? marker_frame(random_text(random)) : frame);
    SourceLine lines[3];
    size_t count = module == MARKER_MODULE ? 0 : below(random, G_N_ELEMENTS(lines) + 1);
    for (size_t i = 0; i < count; i++)
        lines[i] = (SourceLine){random_text(random), (uint64_t)below(random, 3) << 40,
                                below(random, FRAME_UNKNOWN + 1),
                                below(random, 2) ? random_text(random) : NULL, below(random, 99)};
    if (count)
        profile_name_location(profile, id, lines, count);
}

static Profile *random_profile(uint32_t seed, uint32_t size)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    Profile *profile = example_profile();
    ProfileInfo *info = profile_info(profile);
    info->command = profile_intern(profile, random_text(random));
    info->whole_run = below(random, 2);
    info->wall_ns += below(random, 1000) * NS_PER_SECOND;
    profile_widen_buckets(profile, below(random, 3) * NS_PER_SECOND);
    profile_set_module(profile, 3, &(ModuleInfo){random_text(random), "short", "", FRAME_JIT});
    for (uint32_t i = 0; i < size; i++) {
        add_random_location(profile, random);
        profile_add_callee(profile, below(random, profile_stack_count(profile)),
                           below(random, profile_location_count(profile)));
        ThreadInfo thread = {(int32_t)below(random, 3) + 1, (int32_t)below(random, 9) + 1,
                             random_text(random), random_text(random), below(random, 9) == 0};
        Fact fact = {(uint64_t)(g_rand_double(random) * (double)info->wall_ns),
                     profile_set_thread(profile, &thread),
                     1 + below(random, profile_stack_count(profile) - 1),
                     1 + below(random, 3),
                     {1 + (uint64_t)g_rand_int(random) * below(random, 99), below(random, 3)}};
        profile_add_fact(profile, &fact);
    }
    return profile;
}

typedef struct {
    Profile *profile;
    GTree *tallies; // by everything else that a fact says
} Dump;

static void dump_stack(Profile *profile, StackId stack, GString *out)
{
    for (; stack != ROOT_STACK; stack = profile_stack_caller(profile, stack)) {
        LocationId id = profile_stack_location(profile, stack);
        Frame frame = profile_location_frame(profile, id);
        const ModuleInfo *module = profile_module(profile, frame.module);
        g_string_append_printf(out, "|%s %s %s %d %" PRIx64, module->path, module->name,
                               module->build_id, module->kind, frame.module ? frame.address : 0);
        for (size_t i = 0; i < profile_location_line_count(profile, id); i++) {
            SourceLine line = profile_location_line(profile, id, i);
            g_string_append_printf(out, ",%s %" PRIu64 " %d %s:%u", line.function, line.variant,
                                   line.kind, line.file ? line.file : "-", line.line);
        }
    }
}

static void dump_fact(void *data, const Fact *fact)
{
    Dump *dump = data;
    const ThreadInfo *thread = profile_thread(dump->profile, fact->thread);
    g_autoptr(GString) key = g_string_new(NULL);
    g_string_printf(key, "%" PRIu64 " %d %d/%d %s %s %d", fact->time_ns, fact->counts_in,
                    thread->pid, thread->tid, thread->name, thread->process_name,
                    thread->never_idle);
    dump_stack(dump->profile, fact->stack, key);
    if (!g_tree_lookup(dump->tallies, key->str))
        g_tree_insert(dump->tallies, g_strdup(key->str), g_new0(Tally, 1));
    tally_add(g_tree_lookup(dump->tallies, key->str), fact->tally);
}

static gboolean append_tally(gpointer key, gpointer value, gpointer out)
{
    const Tally *tally = value;
    g_string_append_printf(out, "%s = %" PRIu64 " %" PRIu64 "\n", (char *)key, tally->weight,
                           tally->samples);
    return FALSE;
}

static int compare_keys(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    return strcmp(a, b);
}

// All that a profile says, in a form that does not depend on its ids.
static char *dump_profile(Profile *profile)
{
    const ProfileInfo *info = profile_info(profile);
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%s %s %s %s %s %d %u %d %d", info->name, info->command, info->engine,
                    info->sample_type, info->unit, info->pid, info->rate_hz, info->whole_run,
                    info->has_waiting);
    uint64_t figures[] = {info->start_unix_ns, info->wall_ns, info->complete,
                          info->joined,        info->lost,    profile_bucket_ns(profile)};
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        g_string_append_printf(out, " %" PRIu64 "\n", figures[i]);
    g_autoptr(GTree) tallies = g_tree_new_full(compare_keys, NULL, g_free, g_free);
    profile_foreach_fact(profile, dump_fact, &(Dump){profile, tallies});
    g_tree_foreach(tallies, append_tally, out);
    return g_string_free(out, FALSE);
}

static void assert_survives(Profile *profile)
{
    g_autoptr(GBytes) bytes = snapshot_bytes(profile);
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) loaded = read_bytes(BYTES(bytes), NULL, &error);
    if (error)
        fail_msg("%s", error->message);
    g_autofree char *before = dump_profile(profile);
    g_autofree char *after = dump_profile(loaded);
    assert_string_equal(after, before);
}

static void save_then_load_is_the_identity(G_GNUC_UNUSED void **state)
{
    for (uint32_t seed = 0; seed < 100; seed++) {
        g_autoptr(Profile) profile = random_profile(seed, seed ? 3 * seed : 20000);
        assert_survives(profile);
    }
}

static void empty_and_shrunk_profiles_survive(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) empty = profile_new();
    assert_survives(empty);
    g_autoptr(Profile) profile = random_profile(1, 5000);
    profile_fit_memory(profile, profile_memory(profile) / 2);
    assert_survives(profile);
    profile_reset(profile);
    assert_survives(profile);
}

static void probes_keep_their_figures_and_samples(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = example_profile();
    profile_add_callee(profile, ROOT_STACK, 1); // unused, so the next stack gets another number
    Fact fact = {0, 1, profile_add_callee(profile, ROOT_STACK, 3), TIME_CPU, {NS_PER_MS, 1}};
    profile_add_fact(profile, &fact);
    Probes *probes = profile_probes(profile);
    Measurements *figures = probes_lock(probes);
    NodeId node = measurements_add_node(figures, "render", NULL, &(HistogramShape){0});
    LegId leg = measurements_add_leg(figures, node, node, LEG_NAMED, &(HistogramShape){0});
    measurements_node(figures, node)->hits = 42;
    probes_note_traversal(probes, leg, 4101, 100, 300, 200);
    probes_unlock(probes);
    probes_note_sample(probes, 4101, 200, &fact);

    g_autoptr(GBytes) bytes = snapshot_bytes(profile);
    g_autoptr(Profile) loaded = read_bytes(BYTES(bytes), NULL, NULL);
    g_autoptr(Measurements) found = probes_read(profile_probes(loaded));
    assert_int_equal(measurements_node(found, node)->hits, 42);
    g_autoptr(Query) query = query_new(loaded);
    assert_true(query_set_filter(query, &(Filter){.during = {true, leg, 0, 1000}}, NULL));
    assert_int_equal(query_counter(query, query_counter_named(query, NULL, "render"))->self.samples,
                     1);
}

// Its pprof samples are 90 MB of one byte, which is the nearest that a snapshot gets to a bomb.
static void deep_recursion_is_no_bomb(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = example_profile();
    Fact fact = {.counts_in = TIME_CPU, .tally = {1, 1}};
    for (int depth = 0; depth < 100000; depth++) {
        fact.stack = profile_add_callee(profile, fact.stack, 3);
        if (depth >= 99100)
            profile_add_fact(profile, &fact);
    }
    g_autoptr(GBytes) bytes = snapshot_bytes(profile);
    g_autoptr(Profile) loaded = read_bytes(BYTES(bytes), NULL, NULL);
    assert_non_null(loaded);
    assert_int_equal(profile_stack_count(loaded), profile_stack_count(profile));
}

static void every_cut_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = example_profile();
    g_autoptr(GBytes) bytes = snapshot_bytes(profile);
    for (size_t size = 2; size < g_bytes_get_size(bytes); size++)
        assert_refused(g_bytes_get_data(bytes, NULL), size, "cut short");
}

// Past the checksum, damage either is noticed or leaves a profile that can be used.
static void damage_never_crashes(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = random_profile(2, 10);
    g_autoptr(GBytes) gzipped = snapshot_bytes(profile);
    g_autoptr(GBytes) plain = gunzip_bytes(gzipped);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    size_t size = g_bytes_get_size(plain), refused = 0;
    for (int round = 0; round < 3000; round++) {
        g_autofree uint8_t *data = g_memdup2(BYTES(plain));
        data[below(random, (uint32_t)size)] = (uint8_t)below(random, round % 2 ? 256 : 8);
        g_autoptr(GError) error = NULL;
        g_autoptr(Profile) loaded = read_bytes(data, size, NULL, &error);
        assert_true(!loaded != !error);
        refused += !loaded;
        if (loaded)
            g_free(folded_text(loaded));
    }
    assert_in_range(refused, 300, 2900);
}

static void a_wrong_checksum_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = example_profile();
    g_autoptr(GByteArray) bytes = g_bytes_unref_to_array(snapshot_bytes(profile));
    bytes->data[bytes->len - 6] ^= 1;
    assert_refused(bytes->data, bytes->len, "corrupt gzip data");
}

static void a_newer_version_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = example_profile();
    g_autoptr(GBytes) gzipped = snapshot_bytes(profile);
    g_autoptr(GByteArray) bytes = g_bytes_unref_to_array(gunzip_bytes(gzipped));
    assert_memory_equal(bytes->data, "\xa2\x87\x0e\x02\x08\x01", 6);
    bytes->data[5] = SNAPSHOT_VERSION + 1;
    assert_refused(bytes->data, bytes->len, "format version 2");
}

static void version_1_still_opens(G_GNUC_UNUSED void **state)
{
    g_autofree char *data = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(SOURCE_ROOT "/tests/data/version-1.pprof", &data, &size, NULL));
    g_autoptr(Profile) loaded = read_bytes(data, size, NULL, NULL);
    g_autoptr(Profile) example = example_profile();
    assert_non_null(loaded);
    g_autofree char *found = dump_profile(loaded);
    g_autofree char *expected = dump_profile(example);
    assert_string_equal(found, expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(save_then_load_is_the_identity),
        cmocka_unit_test(empty_and_shrunk_profiles_survive),
        cmocka_unit_test(probes_keep_their_figures_and_samples),
        cmocka_unit_test(deep_recursion_is_no_bomb),
        cmocka_unit_test(every_cut_is_refused),
        cmocka_unit_test(damage_never_crashes),
        cmocka_unit_test(a_wrong_checksum_is_refused),
        cmocka_unit_test(a_newer_version_is_refused),
        cmocka_unit_test(version_1_still_opens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
