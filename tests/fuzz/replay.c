#include "tests/fuzz/harness.h"

enum { ROUNDS = 400, MOST_CHANGES = 6 };

static void seeds_are_accepted_and_damage_is_survived(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    harness_add_seeds(seeds);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (guint round = 0; round < ROUNDS; round++) {
        size_t size = 0;
        const void *seed = g_bytes_get_data(seeds->pdata[round % seeds->len], &size);
        if (round < seeds->len)
            assert_true(harness_run(seed, size));
        size = round % 4 ? size : 1 + g_rand_int(random) % size;
        g_autofree uint8_t *data = g_memdup2(seed, size);
        for (guint i = 0; i < round % MOST_CHANGES; i++)
            data[g_rand_int(random) % size] = (uint8_t)g_rand_int(random);
        harness_run(data, size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(seeds_are_accepted_and_damage_is_survived)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
