// Finds out what works on this machine, by trying it on a child of ptop's own.
#pragma once

#include <glib.h>

typedef enum { CHECK_FINE, CHECK_LIMITED, CHECK_BROKEN } CheckResult;

typedef struct {
    const char *subject;
    CheckResult result;
    char *finding;
    char *remedy; // a command where there is one; may be NULL
} Check;

// An array of Check that the caller owns, and that frees their strings.
GArray *checkup_run(void);
