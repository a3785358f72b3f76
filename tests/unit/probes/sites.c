// Looks for sites in this program's own code, which includes the targets' odd shapes.
#include "sampler/probes/locator.h"
#include "symbols/disassembly.h"
#include "tests/support/programs.h"
#include "tests/targets/probes/function_x86_64.h"

#include <unistd.h>

FUNCTION(sets_up_a_frame,
         "endbr64; mov %rdi, %rax; sub $24, %rsp; call jumps_to_entry; add $24, %rsp; ret");
FUNCTION(loads_first, "mov (%rdi), %rax; push %rbx; pop %rbx; ret");
FUNCTION(loops_in_prologue, "xor %eax, %eax; 1: add $1, %eax; cmp $9, %eax; jne 1b; ret");
FUNCTION(tail_calls, "inc %rdi; jmp has_many_returns");
FUNCTION(dispatches_in_frame,
         "push %rbx; .cfi_def_cfa_offset 16; jmp *%rsi; pop %rbx; .cfi_def_cfa_offset 8; ret");
FUNCTION(starts_locked, "lock incl (%rdi); ret");

static ModuleSet *modules;
static Locator *locator;

static Place *find(const char *name)
{
    Place *place = locator_find(locator, &(Location){.name = (char *)name}, false, NULL);
    assert_non_null(place);
    return place;
}

// Each site as a letter for its kind and its offset, with ? if it is conditional, ! if it is unsafe
// and * if it is emulated.
static void assert_sites(const char *name, Placement placement, bool follow, const char *expected)
{
    g_autoptr(Place) place = find(name);
    g_auto(FunctionCode) code = place_code(place);
    g_auto(FunctionSites) found = {0};
    g_autoptr(GError) error = NULL;
    if (!find_function_sites(&code, placement, follow, &found, &error)) {
        assert_contains(error->message, expected);
        return;
    }
    g_autoptr(GString) text = g_string_new("");
    for (guint i = 0; i < found.sites->len; i++) {
        const Site *site = &g_array_index(found.sites, Site, i);
        g_string_append_printf(text, "%s%c", i ? " " : "", "PELRT"[site->kind]);
        if (site->address - code.entries[0] < code.pieces[0].size)
            g_string_append_printf(text, "%d", (int)(site->address - code.entries[0]));
        if (site->pushed)
            g_string_append_printf(text, "+%d", site->pushed);
        g_string_append(
            text,
            site->condition != NO_CONDITION || site->target_register != NO_REGISTER ? "?" : "");
        g_string_append(text, !site->uprobe_safe ? "!" : site->emulated ? "*" : "");
    }
    assert_string_equal(text->str, expected);
}

static void an_entry_moves_only_to_an_equivalent_instruction(G_GNUC_UNUSED void **state)
{
    assert_sites("sets_up_a_frame", PLACE_CHEAPLY, false, "E11+24* R20");
    assert_sites("sets_up_a_frame", PLACE_KEEPING_VALUES, false, "E0 R20");
    assert_sites("loads_first", PLACE_CHEAPLY, false, "E0 R5");
    assert_sites("loops_in_prologue", PLACE_CHEAPLY, false, "E0 R10");
    assert_sites("starts_with_avx", PLACE_KEEPING_VALUES, false, "E7 R10");
    assert_sites("starts_with_avx", PLACE_EXACTLY, false, "E0! R10");
    assert_sites("starts_locked", PLACE_CHEAPLY, false, "E3 R3");
    assert_sites("starts_locked", PLACE_KEEPING_VALUES, false, "E0! R3");
}

static void every_way_out_is_found(G_GNUC_UNUSED void **state)
{
    assert_sites("jumps_to_entry", PLACE_EXACTLY, true, "E0 L3?* R10");
    assert_sites("leaves_conditionally", PLACE_EXACTLY, true, "E0 T3?* R14");
    assert_sites("switches_or_leaves", PLACE_EXACTLY, true, "E0 T14? R21");
    assert_sites("dispatches_in_frame", PLACE_EXACTLY, true, "E0* R4");
    assert_sites("tail_calls", PLACE_EXACTLY, false, "E0 T3*");
    assert_sites("tail_calls", PLACE_EXACTLY, true, "E0 R R R R R");
}

static void code_that_does_not_decode_cleanly_is_refused(G_GNUC_UNUSED void **state)
{
    assert_sites("holds_data", PLACE_EXACTLY, true, "lands inside an instruction");
    assert_sites("holds_junk", PLACE_EXACTLY, true, "does not decode");
    g_autoptr(Place) place = find("loads_first");
    g_auto(FunctionCode) code = place_code(place);
    Site site;
    assert_true(find_site(place->module, code.entries[0] + 3, PLACE_EXACTLY, &site, NULL));
    assert_false(find_site(place->module, code.entries[0] + 2, PLACE_EXACTLY, &site, NULL));
}

static void conditions_follow_the_flags(G_GNUC_UNUSED void **state)
{
    enum { ZERO = 0x40, SIGN = 0x80, OVERFLOW = 0x800, JNE = 5, JL = 12, JG = 15 };
    assert_true(site_condition_holds(&(Site){.condition = JNE}, 0));
    assert_false(site_condition_holds(&(Site){.condition = JNE}, ZERO));
    assert_true(site_condition_holds(&(Site){.condition = JL}, SIGN));
    assert_false(site_condition_holds(&(Site){.condition = JL}, SIGN | OVERFLOW));
    assert_false(site_condition_holds(&(Site){.condition = JG}, ZERO));
}

static void callees_are_found_through_the_plt(G_GNUC_UNUSED void **state)
{
    g_autoptr(Place) place = find("leaves_conditionally");
    g_autoptr(GPtrArray) callees = locator_find_callees(locator, place, NULL);
    assert_int_equal(callees->len, 1);
    assert_contains(module_path(((Place *)callees->pdata[0])->module), "libc");
    assert_contains(((Place *)callees->pdata[0])->name, "abs");
}

static void disassembly_names_targets_and_marks_junk(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *function;
        guint index;
        const char *text;
    } cases[] = {{"tail_calls", 1, "<has_many_returns>"},
                 {"loops_in_prologue", 3, "<+0x2>"},
                 {"starts_with_avx", 0, "vpcmpeqb xmm0"},
                 {"holds_junk", 1, "(bad)"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Place) place = find(cases[i].function);
        g_auto(FunctionCode) code = place_code(place);
        g_autoptr(GArray) listing = disassemble_function(place->module, code.entries[0] + 1, NULL);
        assert_contains(g_array_index(listing, Instruction, cases[i].index).text, cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_moves_only_to_an_equivalent_instruction),
        cmocka_unit_test(every_way_out_is_found),
        cmocka_unit_test(code_that_does_not_decode_cleanly_is_refused),
        cmocka_unit_test(conditions_follow_the_flags),
        cmocka_unit_test(callees_are_found_through_the_plt),
        cmocka_unit_test(disassembly_names_targets_and_marks_junk),
    };
    modules = module_set_new(&(ModuleSetOptions){0});
    locator = locator_new(modules, NULL, getpid(), NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    locator_free(locator);
    module_set_free(modules);
    return failed;
}
