// The prober arms probes in a target and feeds their hits to the profile.
//
// Any thread may call these functions. Finding locations, arming, reading hits and disarming each
// happen on a thread of the prober's own, which starts with the first probe.
#pragma once

#include "sampler/collector.h"
#include "sampler/probes/request.h"
#include "sampler/target.h"

typedef struct Prober Prober;

typedef struct {
    pid_t pid;
    bool children;
    bool launched;         // ptop started it, so there is no budget
    const ProbePlan *plan; // may be NULL
    ModuleSet *modules;
    Probes *probes;
    Collector *collector;
    void (*notice)(void *data, const char *message); // from any thread
    void *notice_data;
} ProberSetup;

// What the setup points to must outlive the prober.
Prober *prober_new(const ProberSetup *setup);
// Leaves no trace in the target, or in the kernel.
void prober_free(Prober *prober);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Prober, prober_free)

// The first call. Adds the plan's probes, and returns when they are armed, or if the prober is
// stopped, ready. A held command is released, but runs none of its own code until then.
bool prober_follow_plan(Prober *prober, Target *target, GError **error);
// Takes over a request and returns at once. A refusal comes as a notice.
void prober_add(Prober *prober, ProbeRequest *request);
// Whether requests are still being looked up or armed.
bool prober_is_busy(Prober *prober);
void prober_remove_node(Prober *prober, NodeId node);
// Also removes the leg's ends, unless they histogram a value or serve another leg.
void prober_remove_leg(Prober *prober, LegId leg);

// Probes are in the target only between these two. Starting waits a short while for them.
void prober_start(Prober *prober);
void prober_stop(Prober *prober);
// Takes in the hits so far.
void prober_catch_up(Prober *prober);
