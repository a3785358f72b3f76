#include "sampler/checkup.h"
#include "tui/commands.h"

#include <stdio.h>

int command_doctor(G_GNUC_UNUSED const Options *options, GError **error)
{
    static const char *const verdicts[] = {
        [CHECK_FINE] = "ok", [CHECK_LIMITED] = "limited", [CHECK_BROKEN] = "broken"};
    g_autoptr(GArray) checks = checkup_run();
    bool broken = false;
    for (guint i = 0; i < checks->len; i++) {
        const Check *check = &g_array_index(checks, Check, i);
        printf("%-8s %-14s %s\n", verdicts[check->result], check->subject, check->finding);
        if (check->remedy)
            printf("%23s mend: %s\n", "", check->remedy);
        broken |= check->result == CHECK_BROKEN;
    }
    if (!broken)
        return EXIT_SUCCESS;
    g_set_error(error, SAMPLER_ERROR, SAMPLER_ERROR_DENIED,
                "neither perf events nor ptrace work here, so only saved profiles can be opened");
    return EXIT_FAILURE;
}
