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
    return shell_json("%s record -p %d %s -o - | tee last.pprof | ptop report - --format json %s",
                      setting_ptop(state), pid, record_options, report_options);
}
