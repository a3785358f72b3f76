#include "tests/e2e/probes/probing.h"

#include "sampler/probes/calibration.h"

#include <unistd.h>

#define REPORT "ptop report last.pprof --format json"

bool uses_uprobes(void **state)
{
    return !((const Setting *)*state)->ordinary;
}

const char *probing_ptop(void **state)
{
    g_autoptr(Tracefs) tracefs = uses_uprobes(state) ? tracefs_open() : NULL;
    if (uses_uprobes(state) && !tracefs)
        skip_because("uprobes need root and tracefs");
    if (!uses_uprobes(state) && access("/sys/bus/event_source/devices/breakpoint", F_OK) != 0)
        skip_because("the kernel has no hardware breakpoints");
    g_free(shell_output("rm -f go events last.pprof"));
    return setting_ptop(state);
}

static json_t *exact_report(void)
{
    json_t *report = shell_json(REPORT);
    assert_int_equal(figure(report, "probes.lost"), 0);
    return report;
}

json_t *probe_command(void **state, const char *probes, const char *command)
{
    const char *ptop = probing_ptop(state);
    g_autofree char *unprobed = shell_output("%s", command);
    g_autofree char *probed =
        shell_output("%s record -o last.pprof %s -- %s", ptop, probes, command);
    assert_string_equal(probed, unprobed);
    json_t *report = exact_report();
    assert_string_equal(
        json_string_value(json_object_get(json_object_get(report, "probes"), "mechanism")),
        uses_uprobes(state) ? "uprobes" : "hardware breakpoints");
    return report;
}

pid_t start_gated(void **state, const char *command)
{
    probing_ptop(state);
    return start_ready_program("%s %s go", setting_user(state), command);
}

void wait_for_events(const char *event, int count)
{
    wait_until("test \"$(grep -sc %s events)\" = %d", event, count);
}

pid_t start_probing(void **state, const char *options, pid_t target)
{
    pid_t ptop = start_program("%s record -o last.pprof --events events %s -p %d 2>notices",
                               setting_ptop(state), options, target);
    wait_for_events("profiling-started", 1);
    return ptop;
}

json_t *finish_probing(pid_t ptop, pid_t target)
{
    g_free(shell_output("touch go"));
    assert_int_equal(wait_program(target), 0);
    assert_int_equal(wait_program(ptop), 0);
    return exact_report();
}

static json_t *find(json_t *list, const char *key, const char *value, const char *other_key,
                    const char *other_value)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *item = json_array_get(list, i);
        if (g_strcmp0(json_string_value(json_object_get(item, key)), value) == 0 &&
            g_strcmp0(json_string_value(json_object_get(item, other_key)), other_value) == 0)
            return item;
    }
    return NULL;
}

json_t *leg_in(json_t *report, const char *from, const char *to)
{
    g_autofree char *end = to ? g_strdup(to) : g_strconcat(from, ":return", NULL);
    json_t *leg = find(json_object_get(report, "legs"), "from", from, "to", end);
    if (!leg)
        fail_msg("no leg from %s to %s", from, end);
    return leg;
}

json_t *node_in(json_t *report, const char *location)
{
    g_auto(GStrv) parts = g_strsplit(location, "=", 2);
    json_t *node = find(json_object_get(report, "nodes"), "location", parts[0], "value", parts[1]);
    if (!node)
        fail_msg("no node %s", location);
    return node;
}

int64_t figure(json_t *object, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);
    for (char **key = keys; *key; key++)
        object = json_object_get(object, *key);
    if (!json_is_integer(object))
        fail_msg("no figure %s", path);
    return json_integer_value(object);
}

int64_t calls_in(json_t *report, const char *caller, const char *callee)
{
    json_t *call = find(json_object_get(report, "calls"), "caller", caller, "callee", callee);
    return call ? figure(call, "count") : 0;
}

void assert_timed(json_t *report, const char *function, int64_t count, int64_t ignored)
{
    json_t *leg = leg_in(report, function, NULL);
    if (figure(leg, "count") != count || figure(leg, "ignored") != ignored)
        fail_msg("%s: %d calls and %d ignored, not %d and %d", function, (int)figure(leg, "count"),
                 (int)figure(leg, "ignored"), (int)count, (int)ignored);
    assert_int_equal(figure(node_in(report, function), "hits"), count + ignored);
}
