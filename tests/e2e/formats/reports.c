// ptop report, on a snapshot with known figures.
#include "tests/unit/formats/profiles.h"

#include <string.h>
#include <unistd.h>

// Runs of spaces count as one.
static void assert_prints(const char *arguments, const char *part)
{
    g_autofree char *text = shell_output("ptop report %s | tr -s ' '", arguments);
    assert_contains(text, part);
}

static void assert_json(const char *arguments, const char *program, const char *expected)
{
    g_autofree char *text =
        shell_output("ptop report %s --format json | jq -c '%s'", arguments, program);
    assert_string_equal(g_strchomp(text), expected);
}

static void assert_fails(const char *command, int status, const char *cause)
{
    g_auto(Outcome) outcome = shell("%s", command);
    assert_int_equal(outcome.status, status);
    assert_contains(outcome.err, cause);
    assert_string_equal(strchr(outcome.err, '\n'), "\n");
    assert_string_equal(outcome.out, "");
}

static void the_top_view_is_aligned_text(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = shell_output("ptop report shop.pprof");
    assert_string_equal(text,
                        "shop (pid 4100), profiled for 4.00s, cpu 25%, 3 threads, 1000 Hz perf\n"
                        "CPU time: 1.00s, 1,000 samples, 95.0% complete, 7 joined, 3 lost\n"
                        "\n"
                        " SELF%  TOTAL%     SELF    TOTAL  SAMPLES  MODULE    FUNCTION\n"
                        "  40.0    40.0  400.0ms  400.0ms      400  shop      skip_space\n"
                        "  35.0    75.0  350.0ms  750.0ms      350  shop      parse\n"
                        "  20.0    20.0  200.0ms  200.0ms      200  shop      render\n"
                        "   5.0     5.0   50.0ms   50.0ms       50  [kernel]  do_syscall\n");
}

static void every_view_has_its_text(G_GNUC_UNUSED void **state)
{
    assert_prints("shop.pprof --view stack",
                  "FUNCTION\n 75.0 35.0 750.0ms 350.0ms 750 shop parse\n");
    assert_prints("shop.pprof --view edges", " 20.0 200.0ms 200 render -> render\n");
    assert_prints("shop.pprof --view tree", " 40.0 40.0 400.0ms 400.0ms 400 inlined skip_space\n"
                                            " 20.0 20.0 200.0ms 200.0ms 200 function render\n"
                                            " 25.0 0.0 250.0ms 0 250 function work\n");
    assert_prints("shop.pprof --view threads", " 30.0 300.0ms 300 300.0ms 0 3.00s 4101 worker");
    assert_prints("shop.pprof --view lines", " 350 shop parse shop.c:30\n");
    assert_prints("shop.pprof --cutoff 10", "render\n (1 more below the cutoff");
    assert_prints("shop.pprof --wall", "1 idle thread is hidden");
    assert_prints("shop.pprof --focus render", "through /render/: 20.0% of the profile");
    assert_prints("shop.pprof --focus nothing", "No sample passes the filter");
}

static void json_has_the_documented_fields(G_GNUC_UNUSED void **state)
{
    assert_json(
        "shop.pprof",
        ".summary | [.unit, .total, .samples, .complete, .joined, .lost, .wall_ns, .cpu_ns, "
        ".engine]",
        "[\"ns\",1000000000,1000,950,7,3,4000000000,1000000000,\"perf\"]");
    assert_json("shop.pprof",
                ".functions[1] | [.name, .module, .self, .total, .self_samples, "
                ".total_samples]",
                "[\"parse\",\"shop\",350000000,750000000,350,750]");
    assert_json("shop.pprof", ".edges[0]",
                "{\"caller\":\"main\",\"callee\":\"serve\",\"total\":700000000,\"samples\":700}");
    assert_json("shop.pprof", "[.threads[] | [.tid, .name, .total]]",
                "[[4100,\"shop\",700000000],[4101,\"worker\",300000000]]");
    assert_json("shop.pprof", "[.nodes, .legs, .calls, .tree]", "[[],[],[],null]");
    assert_json("shop.pprof --view tree", ".tree[2] | [.name, .kind, .children[0].kind]",
                "[\"[truncated]\",\"unknown\",\"kernel\"]");
    assert_json("shop.pprof --view tree --inverted --cutoff 22",
                "[.tree[] | [.name, .children[].name]]",
                "[[\"skip_space\",\"parse\"],[\"parse\",\"work\"]]");
}

static void folded_and_calls_are_exact(G_GNUC_UNUSED void **state)
{
    g_autofree char *folded =
        shell_output("ptop report shop.pprof --format folded | LC_ALL=C sort");
    assert_string_equal(folded, "[truncated];do_syscall 50000\n"
                                "main;serve;parse 100000\n"
                                "main;serve;parse;skip_space 400000\n"
                                "main;serve;render;render;render 200000\n"
                                "work;parse 250000\n");
    g_autofree char *calls = shell_output("ptop report shop.pprof --format calls");
    assert_true(g_str_has_prefix(calls, "# count callee caller time\n"));
    assert_contains(calls, "\n700 main ?.? 700.000\n");
    assert_contains(calls, "\n500 parse serve 500.000\n");
    assert_contains(calls, "\n50 do_syscall ?.? 50.000\n");
    assert_prints("- --format calls <<< 'a b;c d 2'", " c_d a_b 2.000\n");
}

static void filters_apply_to_reports_and_snapshots(G_GNUC_UNUSED void **state)
{
    const char *const cases[][2] = {
        {"--focus '^pars'", "750"},       {"--ignore serve", "300"}, {"--thread 4101", "300"},
        {"--thread '^shop$'", "700"},     {"--from 1.5", "500"},     {"--from 0.5 --to 2.5", "300"},
        {"--focus parse --to 2.5", "500"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *direct = g_strconcat("shop.pprof ", cases[i][0], NULL);
        assert_json(direct, ".summary.total / 1e6", cases[i][1]);
        g_free(shell_output("ptop report %s -o part.pprof", direct));
        assert_json("part.pprof", ".summary.total / 1e6", cases[i][1]);
    }
    assert_json("shop.pprof --thread worker", "[.threads[].tid]", "[4101]");
    assert_json("shop.pprof --no-inline", ".functions[0] | [.name, .self_samples]",
                "[\"parse\",750]");
    assert_json("shop.pprof --by file", ".functions[0] | [.name, .self_samples]",
                "[\"src/shop.c\",550]");
    assert_json("shop.pprof --by module", ".functions[0] | [.name, .self_samples]",
                "[\"shop\",950]");
    assert_json("shop.pprof --wall", "[.summary.total / 1e6, .functions[0].name]",
                "[4000,\"[futex]\"]");
    assert_json("shop.pprof --wall --idle", ".summary.total / 1e6", "8000");
}

static void files_and_pipes_merge(G_GNUC_UNUSED void **state)
{
    assert_json("shop.pprof - <(cat shop.pprof) < shop.pprof",
                "[.summary.samples, .functions[0].self_samples, (.functions | length)]",
                "[3000,1200,8]");
    assert_json("<(echo 'a;b 1') <(echo 'a;b 0.5' | gzip)", "[.summary.total, .functions[0].self]",
                "[1.5,1.5]");
    assert_json("shop.pprof <(ptop report shop.pprof --format folded) --sample-type us",
                ".summary.total / 1e6", "2000");
    assert_fails("ptop report shop.pprof - <<< 'a 1'", 1, "standard input: cannot merge");
}

static void deep_stacks_work_in_every_format(G_GNUC_UNUSED void **state)
{
    g_free(shell_output("echo \"$(seq -s ';' -f 'f%%g' 30000) 7\" > deep.folded"));
    g_free(shell_output("ulimit -s 512 && ptop report deep.folded --format pprof | "
                        "ptop report - --format folded | cmp - deep.folded"));
    const char *const forms[] = {"--view tree", "--view tree --format json", "--format svg",
                                 "--view tree --inverted", "--format svg --baseline deep.folded"};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *text =
            shell_output("ulimit -s 512 && ptop report deep.folded %s", forms[i]);
        assert_contains(text, "f29999");
        assert_true(strlen(text) < 10 << 20);
    }
    g_auto(Outcome) cut = shell("ptop report deep.folded --view stack | head -1");
    assert_string_equal(cut.err, "");
}

static void names_stay_text(G_GNUC_UNUSED void **state)
{
    g_free(shell_output("printf 'a\\033[2J\\302\\233;\"b\\\\\\377 1\\n' > evil.folded"));
    const char *const formats[] = {"text", "json", "folded", "calls", "svg"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autofree char *text =
            shell_output("ptop report evil.folded --view stack --format %s", formats[i]);
        assert_contains(text, "[2J");
        assert_true(g_utf8_validate(text, -1, NULL));
        assert_null(strchr(text, '\033'));
        assert_null(strstr(text, "\302\233"));
    }
    assert_json("evil.folded", ".functions[0].name", "\"\\\"b\\\\\xef\xbf\xbd\"");
}

static void a_decimal_comma_locale_changes_nothing(G_GNUC_UNUSED void **state)
{
    g_auto(Outcome) made = shell("localedef -i de_DE -f UTF-8 ./de_DE.UTF-8");
    if (made.status != 0)
        skip_because("the de_DE locale cannot be built (package locales)");
    g_free(shell_output("echo 'a;b 1.25' > comma.folded; for f in text json folded calls svg; do "
                        "cmp <(ptop report comma.folded --format $f) <(LOCPATH=$PWD "
                        "LC_ALL=de_DE.UTF-8 ptop report comma.folded --format $f) || exit; done"));
}

static void much_unnamed_code_gets_a_hint(G_GNUC_UNUSED void **state)
{
    g_autoptr(Profile) profile = example_profile();
    StackId stack = profile_add_stack(profile, 0, &(Frame){0x9000, 1}, 1);
    profile_add_fact(profile, &(Fact){0, 0, stack, TIME_CPU, {NS_PER_SECOND, 1000}});
    save_snapshot(profile, "unnamed.pprof");
    assert_prints("unnamed.pprof",
                  "50% has no name, most of it in shop: install its debug package");
}

static void mistakes_get_one_clear_line(G_GNUC_UNUSED void **state)
{
    assert_fails("ptop report missing.pprof", 1, "cannot open missing.pprof: No such file");
    assert_fails("ptop report .", 1, "Is a directory");
    assert_fails("ptop report - < /dev/null", 1, "empty");
    assert_fails("head -c 200 shop.pprof > cut && ptop report cut", 1,
                 "cut: the file is cut short");
    assert_fails("echo PERFILE2 > 'a b' && ptop report 'a b'", 1, "stackcollapse -i 'a b'");
    assert_fails("ptop report - --wall <<< 'a 1'", 1, "record it with --wall");
    assert_fails("ptop report - --from 1 <<< 'a 1'", 1, "no timeline");
    assert_fails("ptop report shop.pprof > /dev/full", 1, "No space left");
    assert_fails("ptop report shop.pprof --format svg > /dev/full", 1, "No space left");
    assert_fails("ptop report", 2, "");
}

static void under_sudo_files_belong_to_the_invoking_user(G_GNUC_UNUSED void **state)
{
    if (geteuid() != 0)
        skip_because("only root can give files away");
    g_autofree char *owner = shell_output("SUDO_UID=65534 SUDO_GID=65533 ptop report shop.pprof -o "
                                          "given && stat -c %%u:%%g:%%a given");
    assert_string_equal(owner, "65534:65533:600\n");
}

int main(void)
{
    scratch_dir();
    g_autoptr(Profile) profile = example_profile();
    save_snapshot(profile, "shop.pprof");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_top_view_is_aligned_text),
        cmocka_unit_test(every_view_has_its_text),
        cmocka_unit_test(json_has_the_documented_fields),
        cmocka_unit_test(folded_and_calls_are_exact),
        cmocka_unit_test(filters_apply_to_reports_and_snapshots),
        cmocka_unit_test(files_and_pipes_merge),
        cmocka_unit_test(deep_stacks_work_in_every_format),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(a_decimal_comma_locale_changes_nothing),
        cmocka_unit_test(much_unnamed_code_gets_a_hint),
        cmocka_unit_test(mistakes_get_one_clear_line),
        cmocka_unit_test(under_sudo_files_belong_to_the_invoking_user),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
