#include "sampler/probes/calibration.h"

#include "model/probes/histogram.h"
#include "sampler/error.h"
#include "symbols/address_space.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum { ROUNDS = 8, CALLS_A_ROUND = 100, PAUSES = 24, PAUSE_NS = 200000, RING_SIZE = 64 * 1024 };

// The kernel emulates the push, and single-steps the return. The callee may be NULL.
void calibration_stub(uint64_t *argument, void (*callee)(uint64_t *));
extern const char calibration_stub_return[];
__asm__(".pushsection .text\n"
        ".type calibration_stub, @function\n"
        "calibration_stub:\n"
        ".cfi_startproc\n"
        "push %rbx\n"
        ".cfi_adjust_cfa_offset 8\n"
        "test %rsi, %rsi\n"
        "jz 1f\n"
        "call *%rsi\n"
        "1: pop %rbx\n"
        ".cfi_adjust_cfa_offset -8\n"
        "calibration_stub_return:\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size calibration_stub, . - calibration_stub\n"
        ".popsection");

// The time from a hit to the next is the first one's cost.
typedef struct {
    const Trap *trap;
    Histogram *gaps[2];
    uint64_t last_ns;
    uint32_t last_lookout;
} Trial;

static void note_hit(void *data, const Record *record)
{
    Trial *trial = data;
    uint32_t lookout;
    Sight sight;
    if (record->type != PERF_RECORD_SAMPLE || !trap_read(trial->trap, record, &lookout, &sight))
        return;
    if (trial->last_ns)
        histogram_add(trial->gaps[trial->last_lookout != 0],
                      (int64_t)(record->time_ns - trial->last_ns));
    trial->last_ns = record->time_ns;
    trial->last_lookout = lookout;
}

static Trap *trap_stub(Tracefs *tracefs, GError **error)
{
    g_autoptr(ModuleSet) modules = module_set_new(&(ModuleSetOptions){0});
    g_autoptr(AddressSpace) space = address_space_new(modules, getpid());
    if (!address_space_read_maps(space, error))
        return NULL;
    const Region *region = address_space_find(space, (uintptr_t)calibration_stub);
    Lookout lookouts[] = {
        {region->module, region->bias, .site.address = (uintptr_t)calibration_stub - region->bias},
        {region->module, region->bias,
         .site.address = (uintptr_t)calibration_stub_return - region->bias}};
    return trap_new(tracefs, lookouts, tracefs ? 2 : 1, error);
}

static bool run_trial(Trial *trial, RingSet *rings, GArray *fds, GError **error)
{
    struct perf_event_attr attr = trial->trap->attr;
    attr.disabled = attr.remove_on_exec = attr.task = 0;
    for (uint32_t ring = 0; ring < ring_set_count(rings); ring++) {
        int fd = ring_set_open_event(rings, ring, &attr, gettid());
        if (fd < 0)
            return sampler_fail(
                error, SAMPLER_ERROR_DENIED, "the kernel refuses %s (%s)",
                trial->trap->tracefs ? "uprobes" : "hardware breakpoints, so run ptop with sudo",
                g_strerror(errno));
        g_array_append_val(fds, fd);
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < CALLS_A_ROUND; i++)
            calibration_stub(NULL, NULL);
        trial->last_ns = 0;
        ring_set_drain(rings, note_hit, trial);
    }
    return histogram_totals(trial->gaps[0])->count > 0 ||
           sampler_fail(error, SAMPLER_ERROR_FAILED, "probes do not fire on this machine");
}

// What cools the caches is an interrupt, such as a sample's, so a timer goes off meanwhile.
static void pause_inside(uint64_t *paused_ns)
{
    uint64_t start_ns = monotonic_ns();
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = PAUSE_NS / 2}, NULL);
    while (monotonic_ns() - start_ns < PAUSE_NS)
        continue;
    close(timer);
    *paused_ns = monotonic_ns() - start_ns;
}

// What the first hit and the next cost when a pause lies between them.
static uint64_t cost_around_pause(const Trap *trap, RingSet *rings)
{
    g_autoptr(Histogram) costs = histogram_new(&(HistogramShape){0});
    g_autoptr(Histogram) gaps = histogram_new(&(HistogramShape){0});
    for (int i = 0; i < PAUSES; i++) {
        uint64_t paused_ns = 0;
        calibration_stub(&paused_ns, pause_inside);
        // A breakpoint is on the entry alone, so the next hit takes another call.
        if (!trap->tracefs)
            calibration_stub(NULL, NULL);
        histogram_clear(gaps);
        ring_set_drain(rings, note_hit, &(Trial){.trap = trap, .gaps = {gaps, gaps}});
        histogram_add(costs, MAX(histogram_totals(gaps)->sum - (int64_t)paused_ns, 0));
    }
    return (uint64_t)histogram_percentile(costs, 50);
}

bool calibrate(Tracefs *tracefs, HitCosts *costs, Trap **spent, GError **error)
{
    g_autoptr(RingSet) rings = ring_set_new(RING_SIZE, error);
    *spent = rings ? trap_stub(tracefs, error) : NULL;
    if (!*spent)
        return false;
    g_autoptr(Histogram) first = histogram_new(&(HistogramShape){0});
    g_autoptr(Histogram) second = histogram_new(&(HistogramShape){0});
    Trial trial = {.trap = *spent, .gaps = {first, second}};
    if (!run_trial(&trial, rings, (*spent)->own_fds, error))
        return false;
    costs->emulated_ns = (uint64_t)histogram_percentile(first, 50);
    costs->stepped_ns = (uint64_t)histogram_percentile(tracefs ? second : first, 50);
    uint64_t cooled_ns = cost_around_pause(*spent, rings);
    // A busy moment of the machine is not to pass for a cold start.
    costs->cold_ns =
        CLAMP(cooled_ns, costs->emulated_ns, costs->emulated_ns * 3 / 2) - costs->emulated_ns;
    return true;
}
