// Folded text, as people save it.
#include "model/formats/units.h"
#include "tests/unit/formats/profiles.h"

#include <string.h>

#define TEXT(text) text, strlen(text)

static void assert_reads_as(const char *text, const char *sample_type, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = read_bytes(TEXT(text), sample_type, &error);
    if (error)
        fail_msg("%s: %s", text, error->message);
    g_autofree char *folded = folded_text(profile);
    assert_string_equal(folded, expected);
}

static void every_spelling_gives_the_same_totals(G_GNUC_UNUSED void **state)
{
    const char *const spellings[] = {
        "main;a 10\nmain;b c 20\n",
        "main;a 10\r\nmain;b c 20\r\n",
        "main;a 10\rmain;b c 20\r",
        "\xef\xbb\xbfmain;a 10\n\xef\xbb\xbfmain;b c 20",
        "# made on Monday 12\n\nmain;a 10\n  \n  # more\nmain;b c 20\n\n",
        "main;a\t10\n  main; b c   20  \n",
        "main;a 10.0\nmain;b c 2e1\n",
        "main;a 4\nmain;b c 20\nmain;a; 6\nmain;unused 0\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        assert_reads_as(spellings[i], NULL, "main;a 10\nmain;b c 20");
}

static void fractions_are_kept(G_GNUC_UNUSED void **state)
{
    assert_reads_as("a 2\nb 0.25\nc 1,5\nd 3\n", NULL,
                    "a 2.000000\nb 0.250000\nc 1.500000\nd 3.000000");
    assert_reads_as("a 1.5\n", "ms", "a 1500");
}

static void whole_and_fractional_files_merge(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) whole = read_bytes(TEXT("a 2\nb 1\n"), NULL, NULL);
    g_autoptr(Profile) fractional = read_bytes(TEXT("b 0.5\nc 1\n"), NULL, NULL);
    assert_true(units_reconcile(whole, fractional, NULL));
    assert_true(profile_merge(whole, fractional, NULL));
    g_autofree char *folded = folded_text(whole);
    assert_string_equal(folded, "a 2.000000\nb 1.500000\nc 1.000000");
}

static void kinds_come_from_suffixes(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = read_bytes(TEXT("[truncated];run_[j];sys_read_[k] 1"), NULL, NULL);
    g_autoptr(Query) query = query_new(profile);
    assert_int_equal(query_counter(query, query_counter_named(query, NULL, "run"))->kind,
                     FRAME_JIT);
    assert_int_equal(query_counter(query, query_counter_named(query, NULL, "sys_read"))->kind,
                     FRAME_KERNEL);
    assert_int_not_equal(query_counter_at(query, marker_frame(TRUNCATED_MARKER)), NO_ID);
}

static void depth_and_weight_survive_any_name(G_GNUC_UNUSED void **state)
{
    const char *const names[] = {"a;b", "two\nlines\r", "ends in 12", "\033[2J", " ", NULL};
    g_autoptr(Profile) profile = flat_profile("app", names, (uint64_t[]){1, 2, 3, 4, 5});
    profile_name_location(profile, 0, &(SourceLine){.function = "#main"}, 1);
    g_autofree char *exported = folded_text(profile);
    assert_string_equal(exported, "_#main;?[2J 4000\n_#main;[unknown] 5000\n_#main;a:b 1000\n"
                                  "_#main;ends in 12 3000\n_#main;two?lines? 2000");
    assert_reads_as(exported, NULL, exported);
    assert_reads_as(exported, "us", exported);
}

static void gzipped_text_may_have_several_members(G_GNUC_UNUSED void **state)
{
    g_autoptr(GBytes) bytes = gzip_bytes(TEXT("main;a 10\n"), 3);
    g_autoptr(Profile) profile = read_bytes(BYTES(bytes), NULL, NULL);
    g_autofree char *folded = folded_text(profile);
    assert_string_equal(folded, "main;a 30");
}

static void bad_lines_are_refused_by_number(G_GNUC_UNUSED void **state)
{
    assert_refused(TEXT("a 1\r\n\r\nb;c\r\n"), "line 3: no weight");
    assert_refused(TEXT("a 1\nb -4\n"), "line 2: the weight -4 is negative");
    assert_refused(TEXT("a 1\nb 1,234\n"), "ambiguous");
    assert_refused(TEXT("a 1\nb nan\n"), "line 2: no weight");
    assert_refused(TEXT("a 1e400\n"), "63 bits");
    assert_refused(TEXT("a 9000000000000000000\nb 9000000000000000000\n"), "63 bits");
    assert_refused(TEXT("{\"meta\": {}}\n"), "neither pprof nor folded text");
    assert_refused(TEXT("# nothing\n"), "no stacks");
    assert_refused(TEXT("12\n13\n"), "no stacks");
}

static void depth_has_a_limit(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) line = g_string_new("f");
    for (int i = 1; i < MAX_INPUT_DEPTH; i++)
        g_string_append(line, ";f");
    g_string_append(line, " 1");
    assert_reads_as(line->str, NULL, line->str);
    g_string_prepend(line, "f;");
    assert_refused(line->str, line->len, "frames in a stack");
}

static void bombs_are_refused(G_GNUC_UNUSED void **state)
{
    const struct {
        char byte;
        const char *cause;
    } bombs[] = {{'\0', "not a profile"}, {'a', "limit"}, {'\n', "gzip bomb"}};
    for (size_t i = 0; i < G_N_ELEMENTS(bombs); i++) {
        g_autofree char *filler = g_strnfill(1 << 20, bombs[i].byte);
        g_autoptr(GBytes) bomb = gzip_bytes(filler, 1 << 20, 10000);
        assert_refused(BYTES(bomb), bombs[i].cause);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_totals),
        cmocka_unit_test(fractions_are_kept),
        cmocka_unit_test(whole_and_fractional_files_merge),
        cmocka_unit_test(kinds_come_from_suffixes),
        cmocka_unit_test(depth_and_weight_survive_any_name),
        cmocka_unit_test(gzipped_text_may_have_several_members),
        cmocka_unit_test(bad_lines_are_refused_by_number),
        cmocka_unit_test(depth_has_a_limit),
        cmocka_unit_test(bombs_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
