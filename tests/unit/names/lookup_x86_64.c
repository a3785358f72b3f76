// From names to addresses. A variable's place is checked by reading it there, in a signal handler.
#include "tests/unit/names/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <string.h>

#define SOURCE "variables_x86_64.c"

static const struct {
    const char *expression;
    int64_t value;
} expected[] = {
    {"number", -5},
    {"stacked", -15},
    {"fixed", -12},
    {"calls", 42},
    {"level", -3},
    {"head.mark", 'm'},
    {"head.small", -9},
    {"head.wide", 0xabcde},
    {"head.inner.tag", -2},
    {"head.nameless", 65000},
    {"record->small", -9},
    {"record->inner.depth", 1234567890123},
    {"record->next->small", 7},
    {"head.next->inner.depth", -77},
    {"pair.tag", -6},
    {"pair.depth", 99},
};

// What the handler works on.
static Variable variables[G_N_ELEMENTS(expected)];
static int64_t values[G_N_ELEMENTS(expected)];
static uint64_t bias, *frame_address;

static int64_t read_variable(const Variable *variable, const greg_t *registers)
{
    static const int slots[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                REG_R12, REG_R13, REG_R14, REG_R15};
    uint64_t bases[] = {[BASE_REGISTER] = (uint64_t)registers[slots[variable->dwarf_register % 16]],
                        [BASE_CFA] = *frame_address,
                        [BASE_MODULE] = bias};
    uint64_t value = bases[variable->base] + (uint64_t)variable->offset;
    for (int i = 0; i < variable->load_count; i++) {
        const void *address = (const void *)(value + (uint64_t)variable->loads[i]);
        value = 0;
        memcpy(&value, address, i + 1 < variable->load_count ? sizeof value : variable->type.size);
    }
    value <<= 64 - variable->bit_offset - variable->bit_size;
    int shift = 64 - variable->bit_size;
    return variable->type.is_signed ? (int64_t)value >> shift : (int64_t)(value >> shift);
}

static void read_variables(G_GNUC_UNUSED int signal, G_GNUC_UNUSED siginfo_t *info, void *context)
{
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        values[i] = read_variable(&variables[i], ((ucontext_t *)context)->uc_mcontext.gregs);
}

static Module *build_library(Lab *lab, const char *compiler)
{
    static int count;
    g_autofree char *name = g_strdup_printf("variables%d.so", count++);
    print_message("%s\n", compiler);
    g_free(shell_output("%s -shared -fPIC '" NAMES_TARGETS "/" SOURCE "' -o %s", compiler, name));
    return lab_open(lab, name);
}

static void run_to_trap(Module *module)
{
    typedef struct {
        long tag, depth;
    } Pair;
    void *library = dlopen(module_path(module), RTLD_NOW);
    struct link_map *map;
    assert_int_equal(dlinfo(library, RTLD_DI_LINKMAP, (void *)&map), 0);
    bias = map->l_addr;
    frame_address = dlsym(library, "frame_address");
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = read_variables, .sa_flags = SA_SIGINFO},
              NULL);
    int (*inspect)(int, double, void *, Pair) = dlsym(library, "inspect");
    inspect(-5, 1.5, dlsym(library, "head"), (Pair){-6, 99});
    dlclose(library);
}

static void variables_are_where_they_are_said_to_be(G_GNUC_UNUSED void **state)
{
    const char *builds[] = {"gcc -O0 -g",
                            "gcc -O2 -gdwarf-5",
                            "gcc -O2 -gdwarf-4 -fdebug-types-section",
                            "gcc -O2 -gdwarf-4 -gsplit-dwarf",
                            "gcc -O2 -gdwarf-5 -gsplit-dwarf",
                            "clang -O0 -gdwarf-4",
                            "clang -O2 -gdwarf-5",
                            "clang -O2 -gdwarf-5 -gsplit-dwarf"};
    for (size_t build = 0; build < G_N_ELEMENTS(builds); build++) {
        g_auto(Lab) lab = lab_new(NULL, false);
        Module *module = build_library(&lab, builds[build]);
        uint64_t trap = address_of(module_path(module), "trap_site", 0);
        for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
            g_autoptr(GError) error = NULL;
            if (!line_resolver_find_variable(lab.resolver, module, trap, expected[i].expression,
                                             &variables[i], &error))
                fail_msg("%s", error->message);
        }
        run_to_trap(module);
        for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
            if (values[i] != expected[i].value)
                fail_msg("%s is %" G_GINT64_FORMAT, expected[i].expression, values[i]);
        }
        assert_no_notice(&lab);
    }
}

static void assert_refused(Lab *lab, Module *module, uint64_t address, const char *expression,
                           const char *cause)
{
    g_autoptr(GError) error = NULL;
    Variable variable;
    assert_false(
        line_resolver_find_variable(lab->resolver, module, address, expression, &variable, &error));
    assert_contains(error->message, cause);
}

static void refusals_name_the_cause(G_GNUC_UNUSED void **state)
{
    g_auto(Lab) lab = lab_new(NULL, false);
    Module *module = build_library(&lab, "gcc -O2 -g");
    uint64_t trap = address_of(module_path(module), "trap_site", 0);
    assert_refused(&lab, module, trap, "numbr", "in scope are number, scale, record");
    assert_refused(&lab, module, trap, "head.none", "the members are mark, small, wide");
    assert_refused(&lab, module, trap, "ratio", "ratio is not an integer");
    assert_refused(&lab, module, trap, "per_thread", "thread-local");
    assert_refused(&lab, module, trap, "", "no variable");
    assert_refused(&lab, module, address_of(module_path(module), "two_copies", 0), "sum",
                   "sum is optimised out");
    assert_refused(&lab, build_library(&lab, "gcc -O2"), trap, "number", "no debug information");
}

static void assert_site_count(GArray *sites, unsigned count)
{
    assert_non_null(sites);
    assert_int_equal(sites->len, count);
    g_array_unref(sites);
}

static void lines_and_inlined_copies_are_found(G_GNUC_UNUSED void **state)
{
    const char *builds[] = {"gcc -O2 -g", "gcc -O0 -gdwarf-4", "clang -O2 -g"};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_auto(Lab) lab = lab_new(NULL, false);
        Module *module = build_library(&lab, builds[i]);
        uint32_t line = marked_line(SOURCE, "twice");
        assert_site_count(
            line_resolver_find_line(lab.resolver, module, "names/" SOURCE, line, NULL), 2);
        assert_site_count(line_resolver_find_line(lab.resolver, module, &SOURCE[1], line, NULL), 0);
        assert_site_count(line_resolver_find_inlined(lab.resolver, module, "twice", NULL), 2);
        assert_site_count(line_resolver_find_inlined(lab.resolver, module, "twic", NULL), 0);

        g_autoptr(GArray) sites = line_resolver_find_line(lab.resolver, module, SOURCE,
                                                          marked_line(SOURCE, "blank"), NULL);
        assert_int_equal(sites->len, 1);
        const SourceSite *site = &g_array_index(sites, SourceSite, 0);
        assert_int_equal(site->line, marked_line(SOURCE, "after blank"));
        assert_string_equal(site->file, NAMES_TARGETS "/" SOURCE);
        assert_name(module, site->address, "inspect");
    }
}

static void signatures_and_prologues_are_known(G_GNUC_UNUSED void **state)
{
    const char *builds[] = {"gcc -O0 -g", "clang -O0 -g", "gcc -O2 -g"};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_auto(Lab) lab = lab_new(NULL, false);
        Module *module = build_library(&lab, builds[i]);
        uint64_t entry = address_of(module_path(module), "inspect", 0);
        Signature wanted = {{{4, true}, {8, false}}, {4, true}};
        Signature found = line_resolver_find_signature(lab.resolver, module, entry);
        assert_memory_equal(&found, &wanted, sizeof found);
        uint64_t body = line_resolver_skip_prologue(lab.resolver, module, entry);
        if (strstr(builds[i], "-O0"))
            assert_in_range(body, entry + 16, address_of(module_path(module), "trap_site", 0));
        else
            assert_int_equal(body, entry);
    }
}

static guint count_functions(Module *module, const char *name)
{
    g_autoptr(GPtrArray) found = module_find_functions(module, name);
    return found->len;
}

static void functions_are_found_by_any_spelling(G_GNUC_UNUSED void **state)
{
    g_auto(Lab) lab = lab_new(NULL, false);
    Module *library = build_library(&lab, "gcc -O2");
    assert_int_equal(count_functions(library, "space::pick"), 2);
    assert_int_equal(count_functions(library, "space::pick(long)"), 1);
    assert_int_equal(count_functions(library, "_ZN5space4pickEi"), 1);
    assert_int_equal(count_functions(library, "space::pic"), 0);
    g_auto(GStrv) similar = module_similar_names(library, "inspcet", 3);
    assert_string_equal(similar[0], "inspect");

    build_shapes("gcc", "shapes");
    Module *shapes = lab_open(&lab, "shapes");
    assert_int_equal(count_functions(shapes, "twin"), 2);
    assert_int_equal(count_functions(shapes, "crate::spin"), 1);
    g_autoptr(GPtrArray) ifuncs = module_find_functions(shapes, "dispatched");
    assert_int_equal(ifuncs->len, 1);
    assert_true(((FoundFunction *)ifuncs->pdata[0])->is_ifunc);

    g_autoptr(FoundFunction) function =
        module_function_at(shapes, address_of("shapes", "__public.cold", 0) + 1);
    assert_string_equal(function->name, "public_name");
    assert_int_equal(function->pieces->len, 2);
    const Piece *pieces = (const Piece *)function->pieces->data;
    assert_int_equal(pieces[0].kind, PIECE_MAIN);
    assert_int_equal(pieces[0].start, address_of("shapes", "public_name", 0));
    assert_int_equal(pieces[1].kind, PIECE_COLD);
    assert_true(pieces[0].size > 0 && pieces[1].size > 0);
}

int main(int argc, char **argv)
{
    line_resolver_serve_if_child(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_are_where_they_are_said_to_be),
        cmocka_unit_test(refusals_name_the_cause),
        cmocka_unit_test(lines_and_inlined_copies_are_found),
        cmocka_unit_test(signatures_and_prologues_are_known),
        cmocka_unit_test(functions_are_found_by_any_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
