// Opening the right file, and surviving wrong ones.
#include "tests/unit/names/modules.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static void load_bias_is_right_where_segments_share_pages(G_GNUC_UNUSED void **state)
{
    const char *builds[] = {"gcc -no-pie", "gcc -fuse-ld=gold", "gcc -fuse-ld=mold",
                            "clang -fuse-ld=lld"};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_autofree char *address = shell_output(
            "echo 'int printf(const char *, ...), system(const char *); int main(void) { "
            "printf(\"%%p\", main); return system(\"grep r-xp.*where /proc/$PPID/maps >&2\"); }' | "
            "%s -xc - -o where && ./where 2> mapping",
            builds[i]);
        g_autofree char *line = shell_output("cat mapping");
        Mapping mapping = {0};
        assert_int_equal(
            sscanf(line, "%" SCNx64 "-%*x %*s %" SCNx64, &mapping.start, &mapping.file_offset), 2);
        g_auto(Lab) lab = lab_new(NULL, false);
        assert_int_equal(strtoull(address, NULL, 16) -
                             module_load_bias(lab_open(&lab, "where"), &mapping),
                         address_of("where", "main", 0));
    }
}

static void file_is_one_module_until_it_is_overwritten(G_GNUC_UNUSED void **state)
{
    build_shapes("gcc", "first");
    build_shapes("gcc -fno-toplevel-reorder", "second");
    g_free(shell_output("cp first program"));
    g_auto(Lab) lab = lab_new(NULL, false);
    Module *module = lab_open(&lab, "program");
    g_free(shell_output("touch -d tomorrow program"));
    assert_ptr_equal(lab_open(&lab, "program"), module);
    assert_name(module, address_of("first", "host", 0), "host");

    g_free(shell_output("cat second > program"));
    Module *later = lab_open(&lab, "program");
    assert_ptr_not_equal(later, module);
    assert_name(later, address_of("second", "twins", 0), "twins");
    g_auto(Symbol) lost;
    module_symbol_at(module, address_of("first", "twins", 0), &lost);
    assert_int_equal(lost.kind, SYMBOL_UNNAMED);
    assert_one_notice(&lab, "changed while in use");
}

static void file_of_another_inode_is_refused(G_GNUC_UNUSED void **state)
{
    build_shapes("gcc", "program");
    g_auto(Lab) lab = lab_new(NULL, false);
    g_autofree char *path = g_build_filename(scratch_dir(), "program", NULL);
    Module *module = module_set_open(lab.set, getpid(), &(Mapping){0x1000, 0x2000, 0, 1, 1, path});
    assert_name(module, 0x1234, "program+0x1234");
    assert_one_notice(&lab, "deleted or replaced");
}

static unsigned count_descriptors(void)
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    unsigned count = 0;
    while (g_dir_read_name(folder))
        count++;
    return count;
}

static void descriptors_stay_bounded(G_GNUC_UNUSED void **state)
{
    enum { COPIES = 300, LIMIT = 256 };
    build_shapes("gcc", "program");
    g_free(shell_output("tee $(seq -f copy%%g 0 %d) < program > /dev/null", COPIES));
    uint64_t host = address_of("program", "host", 0);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, limit.rlim_max});
    g_auto(Lab) lab = lab_new(NULL, false);
    setrlimit(RLIMIT_NOFILE, &limit);

    unsigned before = count_descriptors();
    for (int i = 0; i < COPIES; i++) {
        g_autofree char *name = g_strdup_printf("copy%d", i);
        lab_open(&lab, name);
        if (i % 50 == 0)
            unlink(name); // so it must be among those that stay open
    }
    assert_true(count_descriptors() - before <= LIMIT / 8);
    for (uint32_t id = 1; id <= COPIES; id++)
        assert_name(module_set_get(lab.set, id), host, "host");
}

static void use_everything(Lab *lab, Module *module, const GArray *addresses)
{
    for (guint i = 0; i < addresses->len; i++) {
        g_auto(Symbol) symbol;
        module_symbol_at(module, g_array_index(addresses, uint64_t, i), &symbol);
        assert_true(g_utf8_validate(symbol.name, -1, NULL));
    }
    g_ptr_array_unref(resolve_frames(lab, module, addresses));
    g_ptr_array_unref(module_find_functions(module, "twin"));
}

static void file_cut_while_open_gives_one_notice(G_GNUC_UNUSED void **state)
{
    for (int was_used = 0; was_used <= 1; was_used++) {
        build_shapes("gcc -g", "program");
        g_auto(Lab) lab = lab_new(NULL, false);
        Module *module = lab_open(&lab, "program");
        g_autoptr(GArray) addresses = pick_addresses(module, 200);
        if (was_used)
            use_everything(&lab, module, addresses);
        assert_int_equal(truncate("program", 100), 0);
        use_everything(&lab, module, addresses);
        assert_one_notice(&lab, "program: ");
    }
}

static void corrupt_files_cost_at_most_a_notice(G_GNUC_UNUSED void **state)
{
    enum { ROUNDS = 400 };
    build_shapes("gcc -g -rdynamic -Wl,-z,noseparate-code", "program");
    g_autofree char *original = NULL;
    size_t size;
    assert_true(g_file_get_contents("program", &original, &size, NULL));
    g_auto(Lab) lab = lab_new(NULL, false);
    g_autoptr(GArray) addresses = pick_addresses(lab_open(&lab, "program"), 100);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *bytes = g_memdup2(original, size);
        // The headers at either end get more than their share.
        for (int i = 0; i < 40; i++) {
            size_t at = g_rand_int(random) % (round % 3 == 0 ? size : 2500);
            bytes[round % 3 == 1 ? size - 1 - at : at] = (char)g_rand_int(random);
        }
        bool is_cut = round % 10 == 0;
        g_autofree char *name = g_strdup_printf("corrupt%d", round);
        assert_true(g_file_set_contents_full(name, bytes,
                                             (gssize)(is_cut ? g_rand_int(random) % size : size),
                                             G_FILE_SET_CONTENTS_NONE, 0600, NULL));
        guint notices = lab.notices->len;
        use_everything(&lab, lab_open(&lab, name), addresses);
        assert_in_range(lab.notices->len - notices, is_cut, 1);
    }
    assert_name(lab_open(&lab, "program"), address_of("program", "host", 0), "host");
}

int main(int argc, char **argv)
{
    line_resolver_serve_if_child(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(load_bias_is_right_where_segments_share_pages),
        cmocka_unit_test(file_is_one_module_until_it_is_overwritten),
        cmocka_unit_test(file_of_another_inode_is_refused),
        cmocka_unit_test(descriptors_stay_bounded),
        cmocka_unit_test(file_cut_while_open_gives_one_notice),
        cmocka_unit_test(corrupt_files_cost_at_most_a_notice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
