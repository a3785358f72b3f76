// Flame graphs, and speedscope on a snapshot, in headless Chromium.
#include "tests/unit/formats/profiles.h"

#include <string.h>
#include <unistd.h>

#define MARKUP "</text></svg><script>alert(1)</script>]]><img src=x onerror='alert(2)'>&\"<b>"

// The document, once its scripts have run.
static char *load_page(const char *url)
{
    if (!have_program("chromium"))
        skip_because("chromium is not installed");
    return shell_output(
        "timeout 120 chromium --headless --disable-gpu --disable-quic --no-first-run "
        "--disable-background-networking --disable-component-update --disable-sync "
        "--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=$(mktemp -d -p .) "
        "--window-size=1200,800 --virtual-time-budget=20000 %s --dump-dom \"%s\"",
        geteuid() == 0 ? "--no-sandbox" : "", url);
}

// What flame_user.js sees in the graph that the command prints.
static char *use_graph(const char *command)
{
    g_free(shell_output("{ %s | sed '$d'; echo '<script><![CDATA['; cat %s; "
                        "echo ']]></script></svg>'; } > graph.svg",
                        command, SOURCE_ROOT "/tests/e2e/formats/flame_user.js"));
    g_autofree char *page = load_page("file://$PWD/graph.svg");
    assert_contains(page, "data-seen=\"");
    const char *start = strstr(page, "data-seen=\"") + strlen("data-seen=\"");
    return g_uri_unescape_segment(start, strchr(start, '"'), NULL);
}

static void the_graph_zooms_and_searches_and_names_stay_text(G_GNUC_UNUSED void **state)
{
    g_autofree char *seen = use_graph("ptop report after.folded --format svg");
    assert_contains(seen, "names " MARKUP "|\\uffff|all|main|parse|render|scan\n"
                          "start 50,20,30\n"
                          "zoomed 100,100,40,0\n"
                          "reset 50,20,30\n"
                          "regex 50.0% matched\n"
                          "plain 15.0% matched\n"
                          "details scan: 20.0%, 20\n");
    assert_contains(seen, "elements 2");
}

static void a_difference_is_red_for_more_and_blue_for_less(G_GNUC_UNUSED void **state)
{
    g_autofree char *seen = use_graph("ptop diff before.folded after.folded --format svg");
    assert_contains(seen, "details scan: 20.0%, 5 -> 20 (+15, +300.0%)\n");
    assert_contains(seen, "colours rgb(241, 96, 85),rgb(85, 153, 241)\n");
}

static void speedscope_opens_a_snapshot(G_GNUC_UNUSED void **state)
{
    if (!have_program("speedscope"))
        skip_because("speedscope is not installed (npm install -g speedscope)");
    g_autoptr(Profile) profile = example_profile();
    save_snapshot(profile, "shop.pprof");
    // As its own command does it. Only the sandwich view has names outside a canvas.
    g_free(shell_output("echo \"speedscope.loadFileFromBase64('shop.pprof', "
                        "'$(base64 -w0 shop.pprof)')\" > load.js"));
    g_autofree char *page =
        load_page("file://$(dirname $(realpath $(command -v speedscope)))/../dist/release/"
                  "index.html#localProfilePath=$PWD/load.js&view=sandwich");
    g_autoptr(GRegex) tags = g_regex_new("(<[^>]*>)+", 0, 0, NULL);
    g_autofree char *text = g_regex_replace_literal(tags, page, -1, 0, " ", 0, NULL);
    assert_contains(text, "750.00ms (75%) 750.00ms (75%) parse");
    assert_contains(text, "200.00ms (20%) 200.00ms (20%) render");
}

int main(void)
{
    scratch_dir();
    g_file_set_contents("before.folded", "main;parse 10\nmain;parse;scan 5\nmain;render 90\n", -1,
                        NULL);
    g_file_set_contents("after.folded",
                        "main;parse 30\nmain;parse;scan 20\nmain;render 30\nmain;" MARKUP
                        " 15\nmain;\xef\xbf\xbf 5\n",
                        -1, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_graph_zooms_and_searches_and_names_stay_text),
        cmocka_unit_test(a_difference_is_red_for_more_and_blue_for_less),
        cmocka_unit_test(speedscope_opens_a_snapshot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
