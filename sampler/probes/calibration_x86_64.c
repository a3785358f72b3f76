#include "sampler/probes/calibration.h"

#include "model/probes/histogram.h"
#include "model/probes/tracker.h"
#include "sampler/error.h"
#include "symbols/address_space.h"

#include <errno.h>
#include <unistd.h>

enum { ROUNDS = 8, CALLS_A_ROUND = 100, PAUSES = 24, RING_SIZE = 64 * 1024 };

// The kernel emulates the push, and single-steps the return.
void calibration_stub(void);
extern const char calibration_stub_return[];
__asm__(".pushsection .text\n"
        ".type calibration_stub, @function\n"
        "calibration_stub:\n"
        ".cfi_startproc\n"
        "push %rbx\n"
        ".cfi_adjust_cfa_offset 8\n"
        "pop %rbx\n"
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
            calibration_stub();
        trial->last_ns = 0;
        ring_set_drain(rings, note_hit, trial);
    }
    return histogram_totals(trial->gaps[0])->count > 0 ||
           sampler_fail(error, SAMPLER_ERROR_FAILED, "probes do not fire on this machine");
}

static void note_first_time(void *time_ns, const Record *record)
{
    if (record->type == PERF_RECORD_SAMPLE && *(uint64_t *)time_ns == 0)
        *(uint64_t *)time_ns = record->time_ns;
}

// The median time from a call to its first hit, after a pause.
static uint64_t time_to_arrive(RingSet *rings, uint64_t pause_ns)
{
    g_autoptr(Histogram) delays = histogram_new(&(HistogramShape){0});
    for (int i = 0; i < PAUSES; i++) {
        uint64_t called_ns = monotonic_ns(), hit_ns = 0;
        for (uint64_t until_ns = called_ns + pause_ns; called_ns < until_ns;)
            called_ns = monotonic_ns();
        calibration_stub();
        ring_set_drain(rings, note_first_time, &hit_ns);
        histogram_add(delays, (int64_t)(MAX(hit_ns, called_ns) - called_ns));
    }
    return (uint64_t)histogram_percentile(delays, 50);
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
    uint64_t warm_ns = time_to_arrive(rings, 0), cold_ns = time_to_arrive(rings, COOLING_NS);
    costs->cold_ns = cold_ns - MIN(warm_ns, cold_ns);
    return true;
}
