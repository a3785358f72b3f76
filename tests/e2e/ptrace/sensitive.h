// Starting and ending target-sensitive, of which one may run at a time.
#pragma once

#include "tests/support/programs.h"

static inline pid_t start_sensitive(const char *mode)
{
    g_free(shell_output("rm -f finish noticed"));
    return start_ready_program("target-sensitive %s", mode);
}

// What it noticed, which the caller owns.
static inline json_t *finish_sensitive(pid_t pid)
{
    g_free(shell_output("touch finish"));
    wait_until("test -s noticed");
    assert_int_equal(wait_program(pid), 0);
    return shell_json("cat noticed");
}

static inline long noticed_count(json_t *noticed, const char *field)
{
    return (long)json_integer_value(json_object_get(noticed, field));
}
