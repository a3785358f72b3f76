// What the user asks to measure, as typed. Any thread may call these functions.
#pragma once

#include "model/probes/tracker.h"

typedef enum {
    PROBE_NODE,
    PROBE_VALUE,   // `detail` is the expression
    PROBE_LEG,     // `detail` is the location of its end
    PROBE_TIME,    // the location is a function
    PROBE_CALLEES, // times every function that the location calls directly
} ProbeKind;

typedef struct {
    ProbeKind kind;
    char *location, *detail;
    HistogramShape shape;
    // An address in the function that `location` names, which spares looking it up; or all zeros.
    Frame frame;
    GArray *tids; // of int32_t: only these threads' hits count; NULL for all
} ProbeRequest;

// `text` is the value of the option for that kind, such as "FROM..TO".
ProbeRequest *probe_request_parse(ProbeKind kind, const char *text, GError **error);
// For text without its option: a value if it has a "=", a leg if it has "..", a node at a line or
// an instruction, and else of the `usual` kind. It may start with "node " and end with a
// histogram's shape after a space.
ProbeRequest *probe_request_guess(ProbeKind usual, const char *text, GError **error);
void probe_request_free(ProbeRequest *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbeRequest, probe_request_free)

// All that the command line says about probes.
typedef struct ProbePlan {
    GPtrArray *requests;
    TrackerOptions tracking;
    double budget_percent; // 0 for no limit
} ProbePlan;

ProbePlan *probe_plan_new(void);
void probe_plan_free(ProbePlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbePlan, probe_plan_free)

// Takes one option, named without its dashes. The error says what it should look like.
bool probe_plan_add_option(ProbePlan *plan, const char *option, const char *value, GError **error);

// The parts of [MODULE:]FUNCTION[+OFFSET][:return], [MODULE:]FILE:LINE or MODULE+ADDRESS.
typedef struct {
    char *module; // NULL for any
    char *name;   // of a function, a file, or the module before an address
    uint64_t offset;
    bool has_offset, at_return;
    uint32_t line; // 0 unless `name` is a file
} Location;

void location_clear(Location *location);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Location, location_clear)
bool location_parse(const char *text, Location *location, GError **error);
