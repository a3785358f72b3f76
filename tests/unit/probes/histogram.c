#include "model/probes/histogram.h"
#include "tests/support/programs.h"

#include <math.h>
#include <stdlib.h>

enum { VALUES = 2000 };

static int compare_values(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void assert_buckets_exact(const Histogram *histogram, const int64_t *values, uint32_t most)
{
    g_autoptr(GArray) buckets = histogram_buckets(histogram, most);
    assert_in_range(buckets->len, 1, most);
    uint64_t all = 0;
    for (guint i = 0; i < buckets->len; i++) {
        const Bucket *bucket = &g_array_index(buckets, Bucket, i);
        uint64_t count = 0;
        for (size_t j = 0; j < VALUES; j++)
            count += values[j] >= bucket->from && values[j] < bucket->to;
        assert_int_equal(bucket->count, count);
        all += count;
    }
    assert_int_equal(all, VALUES);
}

static void any_data_fits_with_exact_buckets_and_close_percentiles(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 200; round++) {
        g_autoptr(Histogram) histogram = histogram_new(&(HistogramShape){.linear = round % 2});
        double top = g_rand_double_range(random, 1, 62),
               bottom = g_rand_double_range(random, 0, top);
        int64_t values[VALUES];
        for (size_t i = 0; i < VALUES; i++) {
            values[i] = (int64_t)exp2(g_rand_double_range(random, bottom, top)) - 1;
            values[i] *= round % 3 == 0 && g_rand_boolean(random) ? -1 : 1;
            histogram_add(histogram, values[i]);
        }
        assert_buckets_exact(histogram, values, (uint32_t)g_rand_int_range(random, 4, 40));
        qsort(values, VALUES, sizeof *values, compare_values);
        for (int percent = 1; percent <= 100; percent += 7) {
            int rank = VALUES * percent / 100;
            double truth = (double)values[rank - 1];
            assert_near((double)histogram_percentile(histogram, percent), truth,
                        fabs(truth) * 0.004);
        }
    }
}

static void the_extremes_of_64_bits_are_held(G_GNUC_UNUSED void **state)
{
    for (int linear = 0; linear < 2; linear++) {
        g_autoptr(Histogram) histogram = histogram_new(&(HistogramShape){.linear = linear});
        const int64_t values[] = {INT64_MIN, INT64_MAX, INT64_MAX, INT64_MAX};
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
            histogram_add(histogram, values[i]);
        assert_true(histogram_totals(histogram)->sum == INT64_MAX);
        g_autoptr(GArray) buckets = histogram_buckets(histogram, 4);
        assert_int_equal(g_array_index(buckets, Bucket, 0).count, 1);
        assert_int_equal(g_array_index(buckets, Bucket, buckets->len - 1).count, 3);
    }
}

static void assert_counts(const HistogramShape *shape, const char *expected)
{
    g_autoptr(Histogram) histogram = histogram_new(shape);
    for (int64_t value = 0; value < 100; value++)
        histogram_add(histogram, value);
    g_autoptr(GArray) buckets = histogram_buckets(histogram, 4);
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "%d <", (int)histogram_totals(histogram)->underflow);
    for (guint i = 0; i < buckets->len; i++)
        g_string_append_printf(text, " %d", (int)g_array_index(buckets, Bucket, i).count);
    g_string_append_printf(text, " < %d", (int)histogram_totals(histogram)->overflow);
    assert_string_equal(text->str, expected);
}

static void given_buckets_have_underflow_and_overflow(G_GNUC_UNUSED void **state)
{
    assert_counts(&(HistogramShape){true, 10, 20, 3}, "10 < 20 20 20 < 30");
    assert_counts(&(HistogramShape){false, 2, 3, 3}, "2 < 4 12 36 < 46");
    assert_false(histogram_shape_is_valid(&(HistogramShape){false, 0, 2, 3}));
    assert_false(histogram_shape_is_valid(&(HistogramShape){false, 1, 2, 64}));
    assert_false(histogram_shape_is_valid(&(HistogramShape){true, 0, NAN, 3}));
}

static void unlike_shapes_merge_into_one_that_fits(G_GNUC_UNUSED void **state)
{
    g_autoptr(Histogram) histogram = histogram_new(&(HistogramShape){true, 0, 1, 2});
    g_autoptr(Histogram) other = histogram_new(&(HistogramShape){true, 0, 5, 2});
    histogram_add(histogram, 7);
    histogram_add(other, 8);
    histogram_merge(histogram, other);
    assert_int_equal(histogram_totals(histogram)->sum, 15);
    assert_int_equal(histogram_totals(histogram)->overflow, 0);
    g_autoptr(GArray) buckets = histogram_buckets(histogram, 10);
    assert_int_equal(buckets->len, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_data_fits_with_exact_buckets_and_close_percentiles),
        cmocka_unit_test(the_extremes_of_64_bits_are_held),
        cmocka_unit_test(given_buckets_have_underflow_and_overflow),
        cmocka_unit_test(unlike_shapes_merge_into_one_that_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
