// Seeded random keys, clicks and resizes never end or hang ptop.
//
// PTOP_RANDOM_KEYS sets how many there are in all, and PTOP_RANDOM_SEED the seed.
#include "tests/e2e/screen/fixture.h"
#include "tests/support/raw_terminal.h"
#include "tui/screen/actions.h"

enum { USUAL_COUNT = 4000, RUNS = 4, WIDEST = 500, TALLEST = 200 };

static guint64 setting(const char *name, guint64 usual)
{
    return g_getenv(name) ? g_ascii_strtoull(g_getenv(name), NULL, 10) : usual;
}

// The hints are on the last line, and a click there could quit or attach to a stranger. So a screen
// with hints has an odd height or the greatest, and clicks fall on other lines.
static void resize(const RawTerminal *terminal, GRand *random)
{
    int size = g_rand_int_range(random, 0, 20);
    if (size == 0)
        raw_terminal_resize(terminal, WIDEST, TALLEST);
    else if (size < 4)
        raw_terminal_resize(terminal, g_rand_int_range(random, 1, 12),
                            g_rand_int_range(random, 1, 4));
    else
        raw_terminal_resize(terminal, g_rand_int_range(random, 1, size < 6 ? WIDEST : 130),
                            g_rand_int_range(random, 0, size < 6 ? TALLEST / 2 : 20) | 1);
}

static void add_click(GString *input, GRand *random)
{
    int button = g_rand_boolean(random) ? 0 : g_rand_int_range(random, 64, 66);
    int row = 2 * g_rand_int_range(random, 1, 10);
    g_string_append_printf(input, "\033[<%d;%d;%dM", button, g_rand_int_range(random, 1, 100), row);
    if (button == 0)
        g_string_append_printf(input, "\033[<0;%d;%dm", g_rand_int_range(random, 1, 100), row);
}

static const char *const sequences[] = {
    "\033OA", "\033OB", "\033OC", "\033OD", "\033[5~", "\033[6~", "\033[Z", "\033 ", "\r",
    "\177",   "/e\r",   "/o\r",   "/計",    "\025",    "\027",    "\xff",   "X",     "\033[9;9~"};

static void add_key(GString *input, GRand *random)
{
    Action action = (Action)g_rand_int_range(random, 0, ACTION_COUNT);
    int key = action_info(action)->keys[0];
    bool slow = action == ACTION_RERUN || action == ACTION_DETACH || action == ACTION_SAVE ||
                action == ACTION_RESET;
    if (key < 0 || action == ACTION_BACK || action == ACTION_QUIT || action == ACTION_PICK ||
        g_rand_int_range(random, 0, slow ? 8 : 2) > 0)
        g_string_append(input, sequences[g_rand_int_range(random, 0, G_N_ELEMENTS(sequences))]);
    else
        g_string_append_printf(input, "%c%s", key, action == ACTION_SAVE ? "\r" : "");
}

static void storm(const char *command)
{
    g_autoptr(GRand) random =
        g_rand_new_with_seed((guint32)setting("PTOP_RANDOM_SEED", 1) + g_str_hash(command));
    RawTerminal terminal = raw_terminal_start(80, 25, "%s", command);
    raw_terminal_expect(&terminal, "quit");
    for (guint64 left = setting("PTOP_RANDOM_KEYS", USUAL_COUNT) / RUNS; left > 0; left--) {
        g_autoptr(GString) input = g_string_new(NULL);
        int kind = g_rand_int_range(random, 0, 20);
        if (kind == 0)
            resize(&terminal, random);
        else
            (kind < 3 ? add_click : add_key)(input, random);
        raw_terminal_send(&terminal, input->str);
    }
    raw_terminal_send(&terminal, "\033 ");
    assert_int_equal(raw_terminal_quit(&terminal), 0);
}

static void on_a_saved_profile(G_GNUC_UNUSED void **state)
{
    write_shop_profile();
    storm("ptop view --source-map /build=. shop.pprof");
}

static void on_odd_names_in_ascii(G_GNUC_UNUSED void **state)
{
    write_odd_profile();
    storm("env LC_ALL=C ptop view --baseline odd.folded odd.folded");
}

static void on_an_empty_profile(G_GNUC_UNUSED void **state)
{
    storm("ptop --paused -- sleep 1000");
}

static void on_a_running_command(G_GNUC_UNUSED void **state)
{
    storm("ptop -- target-shop pool");
}

int main(void)
{
    const struct CMUnitTest tests[RUNS] = {
        cmocka_unit_test(on_a_saved_profile),
        cmocka_unit_test(on_odd_names_in_ascii),
        cmocka_unit_test(on_an_empty_profile),
        cmocka_unit_test(on_a_running_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
