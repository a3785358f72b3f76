// Names of JIT code, from a perf map that this process writes for itself.
#include "symbols/elf/names/code_history.h"
#include "tests/unit/names/modules.h"

#include <unistd.h>

static int remove_map(G_GNUC_UNUSED void **state)
{
    g_free(shell_output("rm -f /tmp/perf-%d.map", getpid()));
    return 0;
}

static void append(const char *text)
{
    g_free(shell_output("printf '%s' >> /tmp/perf-%d.map", text, getpid()));
}

static void each_address_keeps_the_name_of_its_time(G_GNUC_UNUSED void **state)
{
    append("1000 100 older\\n1000 80 JS:*old one\\nnot a line\\n");
    g_auto(Lab) lab = lab_new(NULL, false);
    Module *jit = module_set_add_jit(lab.set, getpid());
    uint64_t old = module_pin_jit_address(jit, 0x1010), early = module_pin_jit_address(jit, 0x2010);
    assert_name(jit, early, "[jit]+0x2010");

    append("0x1008 0x10 new\\r\\n2000 20 late\\n2000 20 later\\n3000 20 unfinis");
    assert_true(module_reload_jit_names(jit));
    assert_false(module_reload_jit_names(jit));
    assert_name(jit, old, "JS:*old one");
    assert_name(jit, early, "late");
    assert_name(jit, module_pin_jit_address(jit, 0x1010), "new");
    assert_name(jit, module_pin_jit_address(jit, 0x1018), "JS:*old one");
    assert_name(jit, module_pin_jit_address(jit, 0x2010), "later");
    assert_name(jit, 0x3000, "[jit]+0x3000");

    append("hed\\n");
    assert_true(module_reload_jit_names(jit));
    assert_name(jit, 0x3000, "unfinished");
}

static void map_that_is_written_anew_is_read_anew(G_GNUC_UNUSED void **state)
{
    append("1000 10 first\\n");
    g_auto(Lab) lab = lab_new(NULL, false);
    Module *jit = module_set_add_jit(lab.set, getpid());
    remove_map(NULL);
    append("2000 10 other\\n3000 10 third\\n");
    assert_true(module_reload_jit_names(jit));
    assert_name(jit, 0x1000, "first");
    assert_name(jit, 0x2000, "other");
}

static void assert_ignored(Lab *lab, const char *commands)
{
    g_free(shell_output("map=/tmp/perf-%d.map; rm -f $map; echo '1000 10 forged' > real; %s",
                        getpid(), commands));
    Module *jit = module_set_add_jit(lab->set, getpid());
    assert_false(module_reload_jit_names(jit));
    assert_name(jit, 0x1000, "[jit]+0x1000");
}

static void only_a_fresh_regular_file_counts(G_GNUC_UNUSED void **state)
{
    g_auto(Lab) lab = lab_new(NULL, false);
    assert_ignored(&lab, "mkfifo $map");
    assert_ignored(&lab, "ln -s $PWD/real $map");
    assert_ignored(&lab, "cp real $map && touch -d yesterday $map");
}

static void another_users_map_is_refused(G_GNUC_UNUSED void **state)
{
    if (geteuid() != 0)
        skip_because("only root can make a file for another user");
    g_auto(Lab) lab = lab_new(NULL, false);
    assert_ignored(&lab, "install -o 65534 real $map");
    assert_one_notice(&lab, "belongs to neither");
}

static void history_matches_a_plain_search(G_GNUC_UNUSED void **state)
{
    enum { SPAN = 3000, ENTRIES = 300 };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    CodeHistory *history = code_history_new();
    for (int i = 0; i < ENTRIES; i++) {
        g_autofree char *line =
            g_strdup_printf("%x %x f\n", g_rand_int(random) % SPAN, 1 + g_rand_int(random) % 40);
        code_history_add_lines(history, line, strlen(line));
    }
    for (uint64_t address = 0; address < SPAN; address++) {
        uint32_t first = ENTRIES, latest = ENTRIES, found_first = ENTRIES, found_latest = ENTRIES;
        for (uint32_t i = 0; i < ENTRIES; i++) {
            CodeEntry entry = code_history_entry(history, i);
            if (address - entry.start < entry.size) {
                first = MIN(first, i);
                latest = i;
            }
        }
        code_history_find(history, address, &found_first, &found_latest);
        assert_int_equal(found_first, first);
        assert_int_equal(found_latest, latest);
    }
    code_history_free(history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_address_keeps_the_name_of_its_time, remove_map,
                                        remove_map),
        cmocka_unit_test_teardown(map_that_is_written_anew_is_read_anew, remove_map),
        cmocka_unit_test_teardown(only_a_fresh_regular_file_counts, remove_map),
        cmocka_unit_test_teardown(another_users_map_is_refused, remove_map),
        cmocka_unit_test(history_matches_a_plain_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
