// Every view and filter, on a saved profile whose figures are exact.
#include "tests/e2e/screen/fixture.h"

static Terminal *view_shop(const char *options)
{
    Terminal *terminal =
        terminal_start(100, 30, "%s ptop view %s shop.pprof", as_ordinary_user(), options);
    terminal_expect(terminal, "q quit");
    return terminal;
}

static void top_and_on_stack_sort_and_search(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = view_shop("");
    terminal_expect(t, "ptop  shop 4121 +○ saved 00:10 +cpu 125%% +2000 Hz perf");
    terminal_expect(t, "^ +36.0 █+ +36.0 +4.50s  price_items +shop\n +28.0 .* format_money.*\n"
                       " +20.0 .* tape_box inlined.*\n +16.0 .* recount_stock.*\n\n");
    terminal_expect(t, "25,000 samples · 100.0%% complete · 0 lost");
    terminal_expect(t, "^ price_items  shop  /build/till.c:60");
    terminal_keys(t, "2");
    terminal_expect(t, "^ +80.0 .* 10.00s  main .*\n +64.0 .* handle_order");
    terminal_keys(t, "> >");
    terminal_expect(t, "FUNCTION.*\n.*audit_order.*\n.*format_money");
    terminal_keys(t, "S");
    terminal_expect(t, "FUNCTION.*\n.*write_invoice");
    terminal_search(t, "ORDER");
    terminal_expect(t, "FUNCTION.*\n.*handle_order.*\n.*audit_order.*\n\n");
    terminal_search(t, "absent");
    terminal_expect(t, "Nothing matches");
    terminal_keys(t, "Escape");
    terminal_expect(t, "price_items");
}

static void calls_drill_down_and_lead_back(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = view_shop("");
    terminal_keys(t, "Down Enter");
    terminal_expect(t, "Top of stack › format_money\n.*CALLERS.*\n +28.6 .* audit_order.*\n"
                       " +71.4 .* write_invoice.*\n\n +100.0 .* 3.50s  format_money");
    terminal_keys(t, "Up Enter Up Enter");
    terminal_expect(t, "format_money › write_invoice › handle_order");
    terminal_expect(t, "CALLEES.*\n +56.2 .* price_items.*\n +31.2 .* write_invoice");
    terminal_keys(t, "Escape");
    terminal_expect(t, "format_money › write_invoice$");
    terminal_keys(t, "Left Left");
    terminal_expect(t, "SELF%%(.|\n)*^ format_money  shop");
}

static void tree_opens_inverts_and_cuts_off(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = view_shop("");
    terminal_keys(t, "4");
    terminal_expect(t, "^ +36.0 +36.0 +4.50s +4.50s +9,000 +price_items +function");
    terminal_keys(t, "-");
    terminal_expect(t, "▸ main.*\n.*▸ pack_boxes");
    terminal_keys(t, "H");
    terminal_expect(t, "^ price_items  shop");
    terminal_keys(t, "g *");
    terminal_expect(t, "▾ audit_order.*\n +8.0 .* format_money");
    terminal_search(t, "tape");
    terminal_expect(t, "cutoff.*\n.*▾ pack_boxes.*\n.*tape_box +inlined.*\n\n");
    terminal_keys(t, "Escape");
    terminal_expect(t, "main(.|\n)*^ tape_box  shop");
    terminal_keys(t, "v Down +");
    terminal_expect(
        t, "INVERTED(.|\n)*▾ format_money.*\n +20.0 .*write_invoice.*\n +8.0 .*audit_order");

    g_autoptr(Terminal) cut = view_shop("--cutoff 25");
    terminal_keys(cut, "4");
    terminal_expect(cut, "price_items.*\n +28.0 .*… 2 more");
    terminal_keys(cut, "G Enter");
    terminal_expect(cut, "audit_order");
}

static void flame_zooms_and_highlights(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = view_shop("");
    terminal_keys(t, "5");
    terminal_expect(t, "^▏main.{75}▏pack_boxes.*\n▏handle_order.{51}▏recount_stock");
    terminal_search(t, "money");
    terminal_expect(t, "28.0%% highlighted");
    terminal_keys(t, "n");
    terminal_expect(t, "^ 8.0%% 1.00s  format_money");
    terminal_keys(t, "Escape Up Right Right Enter");
    terminal_expect(t, "^▏write_invoice +20.0%%\n▏format_money +20.0%%$");
    terminal_keys(t, "Escape");
    terminal_expect(t, "pack_boxes");
    terminal_keys(t, "v");
    terminal_expect(t, "^▏format_money.*▏price_items");
}

static void source_says_when_it_is_missing_and_takes_a_mapping(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = view_shop("");
    terminal_keys(t, "a");
    terminal_expect(t, "source is missing: /build/till.c(.|\n)*^ +36.0 +36.0 .* till.c:60");
    terminal_keys(t, "a");
    terminal_expect(t, "No assembly: /build/shop is not on this machine");

    g_autoptr(Terminal) mapped = view_shop("--source-map /build=.");
    terminal_keys(mapped, "a");
    terminal_expect(mapped, "^ +59  statement\\(59\\);.*\n +36.0 +36.0 █+ +60  statement\\(60\\);");
    terminal_expect(mapped, "till.c:60  self 4.50s");
}

static void threads_pool_and_filter_every_view(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = view_shop("");
    terminal_keys(t, "t");
    terminal_expect(t, "shop +4121 +100.0 +10.00s .*█{10}");
    terminal_expect(t, "▸ packer-\\* \\(2\\) +25.0 +2.50s +2.50s +17.50s");
    terminal_keys(t, "Down + Down Enter");
    terminal_expect(t, "all time · 1 thread(.|\n)*^ +100.0 .* 1.25s  tape_box");
    terminal_keys(t, "t g Space 1");
    terminal_expect(t, "2 threads(.|\n)*^ +40.0 .* price_items");
    terminal_keys(t, "X");
    terminal_expect(t, "all threads(.|\n)*^ +36.0 .* price_items");
}

static void wall_clock_time_hides_idle_threads(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = view_shop("");
    terminal_keys(t, "c");
    terminal_expect(t, "2 idle threads hidden(.|\n)*^ +58.3 .* 17.50s  \\[sleep\\]");
    terminal_keys(t, "i");
    terminal_expect(t, "^ +40.0 .* 20.00s  \\[futex\\]");
    terminal_keys(t, "c");
    terminal_expect(t, "^ +36.0 .* price_items");
}

static void focus_hide_and_group_stay_in_sight(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = view_shop("");
    terminal_keys(t, "Down f");
    terminal_expect(t,
                    "focus format_money .*28.0%% of all +X clear(.|\n)*^ +100.0 .* format_money");
    terminal_keys(t, "x");
    terminal_expect(t, "hide format_money(.|\n)*^ +71.4 .* write_invoice");
    terminal_keys(t, "X I");
    terminal_expect(t, "inlines merged(.|\n)*^ +20.0 .* pack_boxes");
    terminal_keys(t, "m");
    terminal_expect(t, "by line(.|\n)*LINE.*\n +36.0 .* price_items till.c:60");
    terminal_keys(t, "m m");
    terminal_expect(t, "by module(.|\n)*MODULE\n +100.0 .* shop");
    terminal_keys(t, "X");
    terminal_expect_no(t, "X clear");
}

static void time_windows_filter_and_compare(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = view_shop("");
    terminal_keys(t, "] { }");
    terminal_expect(t, "0.0s–1.\\ds(.|\n)*^ +48.0 .* price_items");
    terminal_keys(t, "b 0 [");
    terminal_expect(t, "baseline: 0.0s–.*total [-+]\\d%% per second");
    terminal_expect(t, "new .* recount_stock(.|\n)*-(49|5\\d)%% .* price_items");
    terminal_keys(t, "5");
    terminal_expect(t, "recount_stock +new");
    terminal_keys(t, "b 0 1");
    terminal_expect(t, "all time(.|\n)*^ +36.0 .* price_items");
    terminal_expect_no(t, "CHANGE");
}

static void a_baseline_file_shows_in_every_view(G_GNUC_UNUSED void **state)
{
    g_free(
        shell_output("echo 'main;f 1000\nmain;old 500' >a.folded; echo 'main;f 3000' >b.folded"));
    g_autoptr(Terminal) t = terminal_start(100, 30, "ptop view --baseline a.folded b.folded");
    terminal_expect(t,
                    "baseline: a.folded +total \\+100%%(.|\n)*\\+200%% .*  f(.|\n)* gone .* old");
    terminal_keys(t, "Enter");
    terminal_expect(t, "CALLERS.*\n.*\\+200%% .* main");
    terminal_keys(t, "4");
    terminal_expect(t, "\\+100%% .* main.*\n.*\\+200%% .* f");
}

static void the_mouse_selects_sorts_and_draws_windows(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = view_shop("");
    terminal_click(t, "recount_stock");
    terminal_expect(t, "^ recount_stock  shop");
    terminal_type(t, "\033[M`+(");
    terminal_expect(t, "^ price_items  shop");
    terminal_click(t, "price_items");
    terminal_expect(t, "Top of stack › price_items");
    terminal_click(t, "On stack");
    terminal_expect(t, "handle_order(.|\n)*/ filter");
    terminal_click(t, "FUNCTION");
    terminal_expect(t, "FUNCTION.*\n.*audit_order");
    terminal_drag(t, 1, 1, 28);
    terminal_expect(t, "0.0s–4.\\ds");
    terminal_expect_no(t, "recount_stock");
}

static void saving_picks_the_format_and_asks_before_replacing(G_GNUC_UNUSED void **state)
{
    g_autoptr(Terminal) t = view_shop("");
    terminal_type(t, "wout.folded\r");
    terminal_expect(t, "saved out.folded");
    g_free(
        shell_output("grep -x 'main;recount_stock 2000000' out.folded && echo mine >>out.folded"));
    terminal_type(t, "wout.folded\r");
    terminal_expect(t, "Replace it");
    terminal_type(t, "n\r");
    terminal_expect(t, "not saved");
    g_free(shell_output("grep -x mine out.folded"));
    terminal_type(t, "wabsent/out.pprof\r");
    terminal_expect(t, "absent/out.pprof");
    terminal_keys(t, "s");
    terminal_expect(t, "this is a saved profile");
    terminal_type(t, "?/freeze\r");
    terminal_expect(t, "z  freeze the display");
}

static int set_up(G_GNUC_UNUSED void **state)
{
    write_shop_profile();
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(top_and_on_stack_sort_and_search),
        cmocka_unit_test(calls_drill_down_and_lead_back),
        cmocka_unit_test(tree_opens_inverts_and_cuts_off),
        cmocka_unit_test(flame_zooms_and_highlights),
        cmocka_unit_test(source_says_when_it_is_missing_and_takes_a_mapping),
        cmocka_unit_test(threads_pool_and_filter_every_view),
        cmocka_unit_test(wall_clock_time_hides_idle_threads),
        cmocka_unit_test(focus_hide_and_group_stay_in_sight),
        cmocka_unit_test(time_windows_filter_and_compare),
        cmocka_unit_test(a_baseline_file_shows_in_every_view),
        cmocka_unit_test(the_mouse_selects_sorts_and_draws_windows),
        cmocka_unit_test(saving_picks_the_format_and_asks_before_replacing),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
