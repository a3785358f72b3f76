// Running ptop and its targets from tests and benchmarks. A failure here fails the test.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <cmocka.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

#define skip_because(reason)                                                                       \
    do {                                                                                           \
        print_message("skipped: %s\n", reason);                                                    \
        skip();                                                                                    \
    } while (0)

// In a function that takes `format, ...`: declares the formatted `command`.
#define FORMAT_COMMAND(command, format)                                                            \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    g_autofree char *(command) = g_strdup_vprintf(format, arguments);                              \
    va_end(arguments)

// Prefixes for a command: run it as an ordinary user, or where perf_event_open is denied.
const char *as_ordinary_user(void);
const char *without_perf(void);

// This program's working directory: a fresh folder that any user may write, removed at exit. The
// commands below run there, with `ptop` and every `target-NAME` on their PATH for any user.
const char *scratch_dir(void);

typedef struct {
    int status; // the exit status, or 128 plus the signal
    char *out, *err;
} Outcome;

void outcome_clear(Outcome *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)

// Each takes a shell command. shell_output() and shell_json() require that it succeeds.
Outcome shell(const char *format, ...) G_GNUC_PRINTF(1, 2);
char *shell_output(const char *format, ...) G_GNUC_PRINTF(1, 2);
json_t *shell_json(const char *format, ...) G_GNUC_PRINTF(1, 2);
bool have_program(const char *name);

// Starts one program in the background. It is killed when this program ends, if not before.
pid_t start_program(const char *format, ...) G_GNUC_PRINTF(1, 2);
// The same, and waits until it prints its first line.
pid_t start_ready_program(const char *format, ...) G_GNUC_PRINTF(1, 2);
// Both return the status as Outcome has it.
int wait_program(pid_t pid);
int kill_program(pid_t pid);
// Polls until a shell command succeeds.
void wait_until(const char *format, ...) G_GNUC_PRINTF(1, 2);

void assert_contains(const char *text, const char *part);
void assert_near(double value, double expected, double tolerance);

// In a JSON report: a figure of the summary, and a function's "self" or "total" as a percentage of
// the whole (0 if it is absent).
double report_summary(json_t *report, const char *field);
double report_share(json_t *report, const char *function, const char *field);
