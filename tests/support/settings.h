// Running one test under each engine, as root and as an ordinary user.
#pragma once

#include "tests/support/programs.h"

typedef struct {
    bool ordinary, ptrace;
} Setting;

// In a list of tests. The test finds its Setting through setting_user() and setting_ptop().
#define IN_SETTING(test, label, ...)                                                               \
    {                                                                                              \
        .name = #test " (" label ")", .test_func = (test), .initial_state = &(Setting)             \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
#define WITH_EACH_ENGINE(test)                                                                     \
    IN_SETTING(test, "perf", .ptrace = false), IN_SETTING(test, "ptrace", .ptrace = true)
#define IN_EACH_SETTING(test)                                                                      \
    WITH_EACH_ENGINE(test), IN_SETTING(test, "perf, ordinary user", .ordinary = true),             \
        IN_SETTING(test, "ptrace, ordinary user", .ordinary = true, .ptrace = true)

// The prefix for the target's command.
const char *setting_user(void **state);
// The command that runs ptop. It lasts for ever.
const char *setting_ptop(void **state);
// Records a process into last.pprof, and returns its JSON report. The engine must be the
// setting's own.
json_t *record_and_report(void **state, pid_t pid, const char *record_options,
                          const char *report_options);
// Whether the kernel holds any of that ptop's. False where tracefs is out of reach.
bool has_uprobe_definitions(pid_t ptop);
