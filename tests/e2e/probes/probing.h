// What the tests of probes share. As root they use uprobes, and as an ordinary user breakpoints.
#pragma once

#include "tests/support/settings.h"

#define WITH_UPROBES(test) IN_SETTING(test, "uprobes", .ordinary = false)
#define WITH_BREAKPOINTS(test) IN_SETTING(test, "breakpoints", .ordinary = true)
#define WITH_EACH_MECHANISM(test) WITH_UPROBES(test), WITH_BREAKPOINTS(test)

// The command that runs ptop in the test's setting. Skips the test where that cannot probe.
const char *probing_ptop(void **state);
bool uses_uprobes(void **state);

// Records a command into last.pprof, requires that it prints and exits as it does unprobed, and
// returns the JSON report.
json_t *probe_command(void **state, const char *probes, const char *command);

// Starts a target that waits for the file "go".
pid_t start_gated(void **state, const char *command);
// Starts recording it into last.pprof, with its notifications in "events".
pid_t start_probing(void **state, const char *options, pid_t target);
void wait_for_events(const char *event, int count);
// Opens the gate, waits until both have exited well, and returns the JSON report.
json_t *finish_probing(pid_t ptop, pid_t target);

// These fail the test if the report has none. `to` is NULL for a timed function.
json_t *leg_in(json_t *report, const char *from, const char *to);
json_t *node_in(json_t *report, const char *location);
// A member by a path such as "histogram.sum".
int64_t figure(json_t *object, const char *path);
// 0 if there are none.
int64_t calls_in(json_t *report, const char *caller, const char *callee);
void assert_timed(json_t *report, const char *function, int64_t count, int64_t ignored);
