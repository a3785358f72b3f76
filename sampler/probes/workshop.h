// Serves requests: plans each, and hands the blueprints on. Slow, as planning is.
#pragma once

#include "sampler/probes/planner.h"

typedef struct {
    Locator *locator;
    LineResolver *resolver;
    Probes *probes;
    bool uprobes;
    bool (*add)(void *data, const Blueprint *blueprint, GError **error);
    unsigned (*free_breakpoints)(void *data);
    void (*notice)(void *data, const char *message);
    void *data;
} Workshop;

// Stops at the first of the ProbeRequests that is refused.
bool serve_requests(const Workshop *workshop, const GPtrArray *requests, GError **error);
