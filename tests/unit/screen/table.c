// The table widget's order and selection.
#include "tests/support/programs.h"
#include "tui/screen/columns.h"

static const Column weight_column = {"WEIGHT", 6, .number = row_weight};
static const Column *const columns[] = {&weight_column, &name_column, NULL};

static uint32_t add(Table *table, const char *name, uint64_t weight, uint32_t parent)
{
    return table_add(
        table, &(Row){.id = g_str_hash(name), .name = name, .weight = weight, .parent = parent});
}

static void assert_order(const Table *table, const char *expected)
{
    g_autoptr(GString) order = g_string_new(NULL);
    for (int i = 0; i < table_count(table); i++)
        g_string_append_printf(order, "%s%s", i == table->selected ? "*" : " ",
                               table_row(table, i)->name);
    assert_string_equal(order->str, expected);
}

static void load_three(Table *table, uint64_t a, uint64_t b, uint64_t c)
{
    table_clear(table);
    add(table, "a", a, 0);
    add(table, "b", b, 0);
    add(table, "c", c, 0);
    table_arrange(table, NULL);
}

static void the_selection_stays_on_top_until_moved_then_on_its_row(G_GNUC_UNUSED void **state)
{
    Table *table = table_new(NULL, columns, &weight_column);
    load_three(table, 3, 2, 1);
    load_three(table, 1, 2, 3);
    assert_order(table, "*c b a");
    table_act(table, ACTION_DOWN);
    load_three(table, 3, 1, 2);
    assert_order(table, " a c*b");
    table_free(table);
}

static void trees_sort_among_siblings_and_a_search_keeps_the_way(G_GNUC_UNUSED void **state)
{
    Table *table = table_new(NULL, columns, &weight_column);
    uint32_t light = add(table, "light", 1, 0), heavy = add(table, "heavy", 9, 0);
    table_add(table, &(Row){.name = "rest", .weight = 99, .parent = heavy, .last = true});
    add(table, "x", 2, heavy);
    add(table, "Needle", 1, add(table, "y", 5, heavy));
    add(table, "z", 1, light);
    table_arrange(table, NULL);
    assert_order(table, "*heavy y Needle x rest light z");
    table_act(table, ACTION_SORT_REVERSE);
    assert_order(table, "*light z heavy x y Needle rest");
    table_arrange(table, "needle");
    assert_order(table, " heavy y*Needle");
    table_arrange(table, NULL);
    assert_order(table, " light z heavy x y*Needle rest");
    table_free(table);
}

static void random_trees_list_each_row_once_below_its_parent(G_GNUC_UNUSED void **state)
{
    enum { ROWS = 3000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Table *table = table_new(NULL, columns, &weight_column);
    for (int i = 0; i < ROWS; i++)
        table_add(table,
                  &(Row){.id = (uint64_t)i,
                         .weight = (uint64_t)g_rand_int(random) << g_rand_int_range(random, 0, 20),
                         .parent = (uint32_t)g_rand_int_range(random, 0, i % 3 ? i + 1 : 1)});
    table_arrange(table, NULL);
    assert_int_equal(table_count(table), ROWS);
    static const Row *latest[ROWS + 1]; // on each level
    static bool seen[ROWS];
    for (int i = 0; i < ROWS; i++) {
        const Row *row = table_row(table, i);
        assert_false(seen[row->id]);
        assert_ptr_equal(table_parent(table, row), row->depth ? latest[row->depth - 1] : NULL);
        assert_true(!latest[row->depth] || latest[row->depth]->weight >= row->weight);
        seen[row->id] = true;
        latest[row->depth] = row;
        latest[row->depth + 1] = NULL;
    }
    table_free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_selection_stays_on_top_until_moved_then_on_its_row),
        cmocka_unit_test(trees_sort_among_siblings_and_a_search_keeps_the_way),
        cmocka_unit_test(random_trees_list_each_row_once_below_its_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
