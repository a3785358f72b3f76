#include "tests/support/programs.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *scratch;
static GHashTable *running;

// PTOP_TEST picks tests by name, with * and ? as wildcards.
__attribute__((constructor)) static void choose_tests(void)
{
    cmocka_set_test_filter(g_getenv("PTOP_TEST"));
}

const char *as_ordinary_user(void)
{
    return geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups" : "";
}

const char *without_perf(void)
{
    return "target-deny-perf";
}

static void clean_up(void)
{
    GHashTableIter iterator;
    gpointer pid;
    g_hash_table_iter_init(&iterator, running);
    while (g_hash_table_iter_next(&iterator, &pid, NULL))
        kill(-GPOINTER_TO_INT(pid), SIGKILL);
    Outcome removed = shell("rm -rf '%s'", scratch);
    outcome_clear(&removed);
}

const char *scratch_dir(void)
{
    if (scratch)
        return scratch;
    scratch = g_dir_make_tmp("ptop-test-XXXXXX", NULL);
    if (!scratch || chmod(scratch, 01777) != 0 || chdir(scratch) != 0)
        g_error("cannot make a scratch folder");
    running = g_hash_table_new(NULL, NULL);
    atexit(clean_up);

    g_autofree char *path = g_strdup_printf("%s/bin:%s", scratch, g_getenv("PATH"));
    g_autofree char *state = g_build_filename(scratch, "state", NULL);
    g_setenv("PATH", path, TRUE);
    g_setenv("XDG_STATE_HOME", state, TRUE);
    g_unsetenv("SUDO_UID");
    // The build folder may be closed to other users.
    g_free(shell_output("mkdir -m 755 bin && find '%s' -maxdepth 2 -type f -executable "
                        "\\( -name ptop -o -name 'target-*' \\) -exec install -t bin {} +",
                        BUILD_ROOT));
    return scratch;
}

void outcome_clear(Outcome *outcome)
{
    g_free(outcome->out);
    g_free(outcome->err);
}

static int exit_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

Outcome shell(const char *format, ...)
{
    FORMAT_COMMAND(command, format);
    char *argv[] = {"/bin/bash", "-o", "pipefail", "-c", command, NULL};
    Outcome outcome = {0};
    int wait_status = 0;
    if (!g_spawn_sync(scratch_dir(), argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, &outcome.out,
                      &outcome.err, &wait_status, NULL))
        fail_msg("cannot run: %s", command);
    outcome.status = exit_status(wait_status);
    return outcome;
}

char *shell_output(const char *format, ...)
{
    FORMAT_COMMAND(command, format);
    g_auto(Outcome) outcome = shell("%s", command);
    if (outcome.status != 0)
        fail_msg("status %d from: %s\n%s", outcome.status, command, outcome.err);
    return g_steal_pointer(&outcome.out);
}

json_t *shell_json(const char *format, ...)
{
    FORMAT_COMMAND(command, format);
    g_autofree char *text = shell_output("%s", command);
    json_error_t error;
    json_t *json = json_loads(text, 0, &error);
    if (!json)
        fail_msg("%s in the output of: %s", error.text, command);
    return json;
}

bool have_program(const char *name)
{
    g_autofree char *path = g_find_program_in_path(name);
    return path != NULL;
}

static void lead_own_group(G_GNUC_UNUSED gpointer unused)
{
    setpgid(0, 0);
}

static pid_t spawn(const char *command, int *output)
{
    g_autofree char *script = g_strconcat("exec ", command, NULL);
    char *argv[] = {"/bin/bash", "-c", script, NULL};
    GPid pid = 0;
    if (!g_spawn_async_with_pipes(scratch_dir(), argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                  lead_own_group, NULL, &pid, NULL, output, NULL, NULL))
        fail_msg("cannot start: %s", command);
    g_hash_table_add(running, GINT_TO_POINTER(pid));
    return pid;
}

pid_t start_program(const char *format, ...)
{
    FORMAT_COMMAND(command, format);
    return spawn(command, NULL);
}

pid_t start_ready_program(const char *format, ...)
{
    FORMAT_COMMAND(command, format);
    // The pipe stays open, so that a later line does not kill the program.
    int output = -1;
    pid_t pid = spawn(command, &output);
    for (char byte = 0; byte != '\n';) {
        if (read(output, &byte, 1) != 1) {
            fail_msg("ended before it was ready: %s", command);
            break;
        }
    }
    return pid;
}

int wait_program(pid_t pid)
{
    int wait_status = 0;
    assert_int_equal(waitpid(pid, &wait_status, 0), pid);
    g_hash_table_remove(running, GINT_TO_POINTER(pid));
    return exit_status(wait_status);
}

int kill_program(pid_t pid)
{
    kill(-pid, SIGKILL);
    return wait_program(pid);
}

void wait_until(const char *format, ...)
{
    FORMAT_COMMAND(command, format);
    gint64 deadline = g_get_monotonic_time() + 60 * G_USEC_PER_SEC;
    while (g_get_monotonic_time() < deadline) {
        g_auto(Outcome) outcome = shell("%s", command);
        if (outcome.status == 0)
            return;
        g_usleep(20000);
    }
    fail_msg("never came true: %s", command);
}

void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no \"%s\" in:\n%s", part, text);
}

void assert_near(double value, double expected, double tolerance)
{
    if (!(fabs(value - expected) <= tolerance))
        fail_msg("%g is not within %g of %g", value, tolerance, expected);
}

double report_summary(json_t *report, const char *field)
{
    json_t *value = json_object_get(json_object_get(report, "summary"), field);
    assert_true(json_is_number(value));
    return json_number_value(value);
}

double report_share(json_t *report, const char *function, const char *field)
{
    json_t *functions = json_object_get(report, "functions");
    double weight = 0;
    for (size_t i = 0; i < json_array_size(functions); i++) {
        json_t *row = json_array_get(functions, i);
        if (g_strcmp0(json_string_value(json_object_get(row, "name")), function) == 0)
            weight += json_number_value(json_object_get(row, field));
    }
    return 100 * weight / report_summary(report, "total");
}
