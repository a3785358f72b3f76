// Names from symbol tables.
#include "symbols/elf/names/spelling.h"
#include "tests/unit/names/modules.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t variant_at(Module *module, uint64_t address)
{
    g_auto(Symbol) symbol;
    module_symbol_at(module, address, &symbol);
    return symbol.variant;
}

// `reference` has the same code, and all its symbols.
static void assert_shapes_named(Module *module, const char *reference)
{
    static const char *const names[][2] = {
        {"host", "host"},
        {"after_exported", "after_exported"},
        {"__public", "public_name"},
        {"__public.cold", "public_name"},
        {"exported.part.0", "exported"},
        {"twin.isra.0", "twin"},
        {"fast_implementation", "dispatched"},
        {"_ZN5space6Widget4spinEm", "space::Widget::spin(unsigned long)"},
        {"_ZN5crate4spin17h0123456789abcdefE", "crate::spin"},
        {"bare_label", "bare_label"},
        {"inner_label", "sized"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        uint64_t address = address_of(reference, names[i][0], 0);
        assert_name(module, address + 1, names[i][1]);
        if (!g_str_equal(names[i][1], "twin"))
            assert_int_equal(variant_at(module, address), 0);
    }
    uint64_t first = variant_at(module, address_of(reference, "twin", 0));
    assert_int_not_equal(first, variant_at(module, address_of(reference, "twin", 1)));
    assert_int_equal(first, variant_at(module, address_of(reference, "twin.isra.0", 0)));
}

static void assert_plt_named(Module *module)
{
    g_autoptr(GString) names = g_string_new(" ");
    const char *sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        Extent plt = {0};
        module_find_section(module, sections[i], &plt);
        for (uint64_t at = plt.address; at < plt.address + plt.size; at += 4) {
            g_auto(Symbol) symbol;
            module_symbol_at(module, at, &symbol);
            assert_int_equal(symbol.kind, SYMBOL_PLT);
            g_string_append_printf(names, "%s ", symbol.name);
        }
    }
    assert_contains(names->str, " dispatched@plt ");
    // The call leads to the stub of that very name.
    g_autofree char *call = shell_output(
        "objdump -d --disassemble=through_plt '%s' | awk '/call/ && !n++ { print $(NF - 1) }'",
        module_path(module));
    Extent interpreter;
    assert_name(module, strtoull(call, NULL, 16),
                module_find_section(module, ".interp", &interpreter) ? "rand_r@plt" : "rand_r");
}

static void names_hold_with_every_toolchain(G_GNUC_UNUSED void **state)
{
    const char *builds[] = {"gcc",
                            "gcc -no-pie -fno-pie -Wl,-z,now",
                            "gcc -static",
                            "gcc -fcf-protection -Wl,-z,ibtplt",
                            "gcc -fuse-ld=gold",
                            "gcc -fuse-ld=mold",
                            "clang -fuse-ld=lld",
                            "clang -fuse-ld=lld -fcf-protection -Wl,-z,force-ibt,-z,now"};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        print_message("%s\n", builds[i]);
        build_shapes(builds[i], "shapes");
        g_auto(Lab) lab = lab_new(NULL, false);
        Module *module = lab_open(&lab, "shapes");
        assert_shapes_named(module, "shapes");
        assert_plt_named(module);
        assert_no_notice(&lab);
    }
}

static void stripped_function_is_never_its_neighbour(G_GNUC_UNUSED void **state)
{
    build_shapes("gcc -rdynamic -fno-toplevel-reorder", "whole");
    g_free(shell_output("strip -o stripped whole && llvm-objcopy --strip-sections whole bare"));
    uint64_t start = address_of("whole", "after_exported", 0);
    const char *files[] = {"stripped", "bare"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_auto(Lab) lab = lab_new(NULL, false);
        Module *module = lab_open(&lab, files[i]);
        g_autofree char *expected = g_strdup_printf("%s+0x%" PRIx64, files[i], start);
        assert_name(module, start + 9, expected);
        assert_name(module, start, expected);
        assert_name(module, address_of("whole", "exported", 0), "exported");
        assert_name(module, address_of("whole", "fast_implementation", 0) + 9, "dispatched");
        assert_no_notice(&lab);
    }
}

static void mini_debug_info_names_a_stripped_file(G_GNUC_UNUSED void **state)
{
    build_shapes("gcc", "whole");
    g_free(shell_output(
        "objcopy --only-keep-debug whole mini && xz -f mini && strip -o small whole && "
        "objcopy --add-section .gnu_debugdata=mini.xz small"));
    g_auto(Lab) lab = lab_new(NULL, false);
    assert_shapes_named(lab_open(&lab, "small"), "whole");
    assert_no_notice(&lab);
}

static void libc_and_the_vdso_have_public_names(G_GNUC_UNUSED void **state)
{
    g_auto(Lab) lab = lab_new(NULL, false);
    Module *libc = lab_open_mapped(&lab, getpid(), "/libc.so");
    const char *names[] = {"malloc", "free", "read", "memcpy", "strlen", "nanosleep"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(GPtrArray) found = module_find_functions(libc, names[i]);
        assert_true(found->len > 0);
        assert_string_equal(((FoundFunction *)found->pdata[0])->name, names[i]);
    }
    g_autoptr(GPtrArray) clocks =
        module_find_functions(lab_open_mapped(&lab, getpid(), "vdso"), "__vdso_clock_gettime");
    assert_int_equal(clocks->len, 1);
    assert_string_equal(((FoundFunction *)clocks->pdata[0])->name, "clock_gettime");
}

static void kernel_functions_are_named(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = shell_output("awk '$3 == \"vfs_read\" { print $1 }' /proc/kallsyms");
    uint64_t address = strtoull(text, NULL, 16);
    if (address == 0)
        skip_because("/proc/kallsyms hides its addresses");
    g_auto(Lab) lab = lab_new(NULL, false);
    assert_name(module_set_kernel(lab.set), address + 5, "vfs_read");
    assert_name(module_set_kernel(lab.set), 0xffff800000001000, "[kernel]+0xffff800000001000");
}

static void stripped_go_is_named(G_GNUC_UNUSED void **state)
{
    if (!have_program("go"))
        skip_because("go is not installed");
    g_free(shell_output(
        "echo 'package main; func main() { println(1) }' > main.go && "
        "GOTOOLCHAIN=local go build -o go-whole main.go && strip -o go-stripped go-whole"));
    g_auto(Lab) lab = lab_new(NULL, false);
    Module *module = lab_open(&lab, "go-stripped");
    assert_name(module, address_of("go-whole", "main.main", 0) + 4, "main.main");
    assert_name(module, address_of("go-whole", "runtime.mallocgc", 0), "runtime.mallocgc");
}

static void assert_reads_as(const char *raw, bool is_local, const char *expected)
{
    g_autofree char *name = readable_name(raw, is_local);
    assert_string_equal(name, expected);
}

static void names_are_demangled(G_GNUC_UNUSED void **state)
{
    assert_reads_as("_Z3maxIiET_S0_S0_.isra.0.cold", true, "max<int>(int, int)");
    assert_reads_as("_ZNK1A4sizeEv@@V1", false, "A::size() const");
    assert_reads_as("_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.123", true,
                    "core::ptr::drop_in_place");
    assert_reads_as("_RNvCs1234_7mycrate3foo", false, "mycrate::foo");
    assert_reads_as("_D4test3fooFiZv", false, "test.foo(int)");
    assert_reads_as("main.cold", false, "main.cold");
    assert_reads_as("_Z999broken", false, "_Z999broken");
    assert_reads_as("bad\xff", false, "bad\xef\xbf\xbd");
}

static void huge_names_are_demangled_within_limits(G_GNUC_UNUSED void **state)
{
    g_autofree char *parameters = g_strnfill(2000, 'A');
    g_autofree char *long_raw = g_strconcat("_Z1fi2000", parameters, NULL);
    g_autofree char *long_name = readable_name(long_raw, false);
    assert_true(g_str_has_prefix(long_name, "f(int, AAA"));

    // Each parameter is a pair of the one before.
    g_autoptr(GString) bomb = g_string_new("_Z1f1PIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
        g_string_append_printf(bomb, "S_IS%c_S%c_E", *digit, *digit);
    assert_reads_as(bomb->str, false, bomb->str);

    g_autofree char *pointers = g_strnfill(8000, 'P');
    g_autofree char *deep = g_strconcat("_Z1f", pointers, "i", NULL);
    assert_reads_as(deep, false, deep);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_hold_with_every_toolchain),
        cmocka_unit_test(stripped_function_is_never_its_neighbour),
        cmocka_unit_test(mini_debug_info_names_a_stripped_file),
        cmocka_unit_test(libc_and_the_vdso_have_public_names),
        cmocka_unit_test(kernel_functions_are_named),
        cmocka_unit_test(stripped_go_is_named),
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(huge_names_are_demangled_within_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
