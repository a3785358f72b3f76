// Turns a request into nodes, and into what must be done at which instructions to serve them.
// Slow: it reads symbols, code and debug information. One thread at a time may plan.
#pragma once

#include "sampler/probes/locator.h"
#include "sampler/probes/value.h"

// In the order in which they are done where they share an instruction.
typedef enum {
    TASK_PASS,  // counts a hit of the node
    TASK_ENTER, // a call begins, which will end at the node
    TASK_LOOP,  // the thread's next arrival at the entry is no new call
    TASK_LEAVE, // a call ends
} TaskKind;

// What a hit of one instruction means for one node.
typedef struct {
    TaskKind kind;
    Site site;
    uint64_t meant; // the address that the site stands in for
    bool has_value;
    Variable value;
} Task;

typedef struct {
    const char *location, *value, *function, *note; // interned, as in Node
    HistogramShape shape;
    Module *module;
    uint64_t bias;
    GArray *tasks; // of Task; none if the node is there already
    GArray *code;  // of CodeRange, for a function's return; else NULL
    bool on_goroutine;
    GArray *tids; // NULL for all
} NodePlan;

NodePlan *node_plan_new(const char *location, const char *value);
void node_plan_free(NodePlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NodePlan, node_plan_free)

// One node, or a leg and both of its nodes.
typedef struct {
    NodePlan *from, *to; // `to` is NULL for a lone node
    LegKind kind;
    HistogramShape shape;
} Blueprint;

void blueprint_free(Blueprint *blueprint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blueprint, blueprint_free)

typedef struct {
    Locator *locator;
    LineResolver *resolver;
    const Measurements *existing;
    bool uprobes;
    unsigned free_breakpoints; // without uprobes
} Planner;

// For any request but PROBE_CALLEES.
Blueprint *plan_request(const Planner *planner, const ProbeRequest *request, GError **error);
// Times the function at `place` as `request` asks, under the name `location`.
Blueprint *plan_timing(const Planner *planner, const ProbeRequest *request, const Place *place,
                       const char *location, GError **error);
// The function that a request is about.
Place *plan_find_function(const Planner *planner, const ProbeRequest *request, GError **error);
// A location for a function that no node of another function has. The caller frees it.
char *plan_name_function(const Planner *planner, const Place *place);
// The node that serves a location, and with a `value` histograms that; or NO_ID.
NodeId find_serving_node(const Measurements *measurements, const char *location, const char *value);
