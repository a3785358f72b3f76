#include "sampler/probes/request.h"
#include "tests/support/programs.h"

static void locations_come_apart(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"parse", "-|parse|0|0|0"},
        {"parse+0x1f", "-|parse|31|0|0"},
        {"libc.so.6:malloc+12", "libc.so.6|malloc|12|0|0"},
        {"libstdc++.so.6+0x100", "-|libstdc++.so.6|256|0|0"},
        {"app:src/main.c:42", "app|src/main.c|0|42|0"},
        {"ns::Type::operator+", "-|ns::Type::operator+|0|0|0"},
        {"app:ns::run(std::string):return", "app|ns::run(std::string)|0|0|1"},
        {"name[abi:cxx11]()", "-|name[abi:cxx11]()|0|0|0"},
        {"main.(*Server).Serve", "-|main.(*Server).Serve|0|0|0"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(Location) at = {0};
        assert_true(location_parse(cases[i][0], &at, NULL));
        g_autofree char *parts = g_strdup_printf("%s|%s|%d|%u|%d", at.module ? at.module : "-",
                                                 at.name, (int)at.offset, at.line, at.at_return);
        assert_string_equal(parts, cases[i][1]);
    }
}

static void typed_text_tells_its_kind(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *text;
        ProbeKind kind;
        const char *location, *detail;
    } cases[] = {
        {"parse", PROBE_TIME, "parse", ""},
        {"node parse", PROBE_NODE, "parse", ""},
        {"a.c:3", PROBE_NODE, "a.c:3", ""},
        {"../a.c:3..../b.c:4", PROBE_LEG, "../a.c:3", "../b.c:4"},
        {"log(char const*, ...)", PROBE_TIME, "log(char const*, ...)", ""},
        {"T::operator==", PROBE_TIME, "T::operator==", ""},
        {"parse=p->size log:1:2:8", PROBE_VALUE, "parse", "p->size"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProbeRequest) request = probe_request_guess(PROBE_TIME, cases[i].text, NULL);
        assert_int_equal(request->kind, cases[i].kind);
        assert_string_equal(request->location, cases[i].location);
        assert_string_equal(request->detail ? request->detail : "", cases[i].detail);
    }
}

static void a_histogram_shapes_the_probe_before_it(G_GNUC_UNUSED void **state)
{
    g_autoptr(ProbePlan) plan = probe_plan_new();
    assert_false(probe_plan_add_option(plan, "histogram", "log", NULL));
    assert_true(probe_plan_add_option(plan, "time", "parse", NULL));
    assert_true(probe_plan_add_option(plan, "histogram", "linear:1.5us:2ms:7", NULL));
    const HistogramShape *shape = &((ProbeRequest *)plan->requests->pdata[0])->shape;
    assert_true(shape->linear && shape->base == 1500 && shape->scale == 2e6 && shape->buckets == 7);
}

static void bad_options_are_refused_by_name(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"time", ""},
        {"node", "a.c:0"},
        {"node", ":f"},
        {"leg", "a"},
        {"leg", "a.."},
        {"value", "f"},
        {"value", "=arg1"},
        {"legs", "some"},
        {"track", "all"},
        {"histogram", "cubic"},
        {"histogram", "log:1:1:5"},
        {"histogram", "linear:0:1:100000"},
        {"histogram", ""},
        {"probe-budget", "nan"},
        {"probe-budget", "-1"},
    };
    g_autoptr(ProbePlan) plan = probe_plan_new();
    assert_true(probe_plan_add_option(plan, "time", "parse", NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_false(probe_plan_add_option(plan, cases[i][0], cases[i][1], &error));
        assert_contains(error->message, cases[i][0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(locations_come_apart),
        cmocka_unit_test(typed_text_tells_its_kind),
        cmocka_unit_test(a_histogram_shapes_the_probe_before_it),
        cmocka_unit_test(bad_options_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
