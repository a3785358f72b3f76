// Other producers' pprof files, in the forms that the format allows.
#include "model/formats/pprof_output.h"
#include "tests/unit/formats/profiles.h"

#include <string.h>

#define FAR_ID UINT64_C(0x100000000)

// What to vary in a file with the stacks main;fast (1 object, 2 ms) and main;slow (3, 40 ms).
typedef struct {
    uint64_t id_step; // between ids
    uint64_t address; // of every location
    const char *default_type;
    int64_t slow_ms;
    bool drop_function, drop_location;
} Shape;

static void write_type(PprofOutput *output, const char *type, const char *unit)
{
    Pprof__ValueType value = PPROF__VALUE_TYPE__INIT;
    value.type_text = pprof_output_string(output, type);
    value.unit_text = pprof_output_string(output, unit);
    PPROF_OUTPUT_ENTRY(output, sample_types, &value);
}

static void write_sample(PprofOutput *output, uint64_t callee, uint64_t caller, int64_t *values)
{
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_location_ids = sample.n_values = 2;
    sample.location_ids = (uint64_t[]){callee, caller};
    sample.values = values;
    PPROF_OUTPUT_ENTRY(output, samples, &sample);
}

static void write_place(PprofOutput *output, const Shape *shape, uint64_t id, const char *name)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = id;
    function.system_name_text = pprof_output_string(output, name);
    Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
    line.function_id = id;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = id;
    location.address = shape->address;
    location.n_lines = 1;
    location.lines = &lines;
    if (!shape->drop_location)
        PPROF_OUTPUT_ENTRY(output, locations, &location);
    if (!shape->drop_function)
        PPROF_OUTPUT_ENTRY(output, functions, &function);
}

static GBytes *foreign_bytes(Shape shape)
{
    char *data = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&data, &size);
    PprofOutput *output = pprof_output_new(stream);
    uint64_t step = shape.id_step ? shape.id_step : 1;
    write_sample(output, 2 * step, step, (int64_t[]){1, 2});
    write_type(output, "objects", "widgets");
    write_type(output, "delay", "milliseconds");
    write_sample(output, 3 * step, step, (int64_t[]){3, shape.slow_ms ? shape.slow_ms : 40});
    write_place(output, &shape, step, "main");
    write_place(output, &shape, 2 * step, "fast");
    write_place(output, &shape, 3 * step, "slow");
    Pprof__Profile fields = PPROF__PROFILE__INIT;
    fields.default_sample_type_text = pprof_output_string(output, shape.default_type);
    pprof_output_fields(output, &fields);
    pprof_output_finish(output);
    assert_int_equal(fclose(stream), 0);
    return g_bytes_new_take(data, size);
}

static void assert_reads_as(Shape shape, const char *wanted, const char *unit, const char *expected)
{
    g_autoptr(GBytes) gzipped = foreign_bytes(shape);
    g_autoptr(GBytes) plain = gunzip_bytes(gzipped);
    g_autoptr(Profile) profile = read_bytes(BYTES(plain), wanted, NULL);
    assert_non_null(profile);
    g_autoptr(GBytes) saved = snapshot_bytes(profile);
    g_autoptr(Profile) reopened = read_bytes(BYTES(saved), NULL, NULL);
    g_autofree char *folded = folded_text(reopened);
    assert_string_equal(profile_info(reopened)->unit, unit);
    assert_string_equal(folded, expected);
}

static void ids_and_addresses_may_be_anything(G_GNUC_UNUSED void **state)
{
    const Shape shapes[] = {{0}, {.id_step = FAR_ID}, {.address = 0x1000}};
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        assert_reads_as(shapes[i], NULL, "ns", "main;fast 2000\nmain;slow 40000");
}

static void each_sample_type_has_its_unit(G_GNUC_UNUSED void **state)
{
    assert_reads_as((Shape){0}, "objects", "widgets", "main;fast 1\nmain;slow 3");
    assert_reads_as((Shape){.default_type = "objects"}, NULL, "widgets",
                    "main;fast 1\nmain;slow 3");

    g_autoptr(GBytes) bytes = foreign_bytes((Shape){0});
    g_autoptr(GError) error = NULL;
    assert_null(read_bytes(BYTES(bytes), "cycles", &error));
    assert_contains(error->message, "it has objects, delay");
}

static void impossible_files_are_refused(G_GNUC_UNUSED void **state)
{
    const struct {
        Shape shape;
        const char *cause;
    } cases[] = {{{.slow_ms = -1}, "negative"},
                 {{.slow_ms = INT64_MAX}, "63 bits"},
                 {{.drop_function = true}, "do not agree"},
                 {{.drop_location = true}, "missing location"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) bytes = foreign_bytes(cases[i].shape);
        assert_refused(BYTES(bytes), cases[i].cause);
    }
}

#define LITERAL(text) text, sizeof(text) - 1

static void other_kinds_of_file_get_a_remedy(G_GNUC_UNUSED void **state)
{
    assert_refused(LITERAL("PERFILE2h\0\0\0"), "perf script");
    assert_refused(LITERAL("\177ELF\2\1\1"), "ptop record");
    assert_refused(LITERAL("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"), "pprof -proto");
    assert_refused(LITERAL("\x89PNG\r\n\x1a\n\0\0\0\rIHDR"), "not a profile");
    assert_refused(LITERAL("\x0a\x02\x08\x01\x12\xff\xff\xff\xff\x0f"), "bytes in a message");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_and_addresses_may_be_anything),
        cmocka_unit_test(each_sample_type_has_its_unit),
        cmocka_unit_test(impossible_files_are_refused),
        cmocka_unit_test(other_kinds_of_file_get_a_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
