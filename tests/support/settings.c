#include "tests/support/settings.h"

const char *setting_user(void **state)
{
    const Setting *setting = *state;
    return setting && setting->ordinary ? as_ordinary_user() : "";
}

const char *setting_ptop(void **state)
{
    const Setting *setting = *state;
    g_autofree char *command = g_strjoin(
        " ", setting_user(state), setting && setting->ptrace ? without_perf() : "", "ptop", NULL);
    return g_intern_string(command);
}

json_t *record_and_report(void **state, pid_t pid, const char *record_options,
                          const char *report_options)
{
    json_t *report =
        shell_json("%s record -p %d %s -o - | tee last.pprof | ptop report - --format json %s",
                   setting_ptop(state), pid, record_options, report_options);
    const Setting *setting = *state;
    assert_string_equal(
        json_string_value(json_object_get(json_object_get(report, "summary"), "engine")),
        setting && setting->ptrace ? "ptrace" : "perf");
    return report;
}

bool has_uprobe_definitions(pid_t ptop)
{
    g_auto(Outcome) found = shell(
        "unshare -m sh -c 'mount -t tracefs none /mnt && grep :ptop_%d/ /mnt/uprobe_events'", ptop);
    return found.status == 0;
}
