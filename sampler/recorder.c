#include "sampler/recorder.h"

#include "model/probes/probes.h"
#include "sampler/monitor.h"

// The first batches come quickly, for the first screen. Larger ones are cheaper per sample.
#define FIRST_INTERVAL_US 20000
#define STEADY_INTERVAL_US 250000
#define UNWATCHED_INTERVAL_US 750000
// A query waits for no more than this many samples.
enum { SAMPLES_PER_LOCK = 1024 };

struct Recorder {
    const SamplerOptions *options;
    Collector *collector;
    ModuleSet *modules;
    Profile *profile;
    Namer *namer;
    GThread *thread;

    Monitor monitor; // held while a batch is recorded
    Batch batch;
    uint32_t modules_added;
    gint64 interval_us; // 0 while stopped
    bool quit;
};

static void add_new_modules(Recorder *recorder)
{
    while (recorder->modules_added < module_set_count(recorder->modules)) {
        Module *module = module_set_get(recorder->modules, ++recorder->modules_added);
        ModuleInfo info = {.path = module_path(module),
                           .build_id = module_build_id(module),
                           .kind = module_frame_kind(module)};
        profile_lock(recorder->profile);
        profile_set_module(recorder->profile, module_id(module), &info);
        profile_unlock(recorder->profile);
    }
}

static ThreadId add_thread(Profile *profile, const ThreadLabel *label)
{
    ThreadInfo info = {.pid = label->pid,
                       .tid = label->tid,
                       .name = label->name,
                       .process_name = label->process_name,
                       .never_idle = label->never_idle};
    return profile_set_thread(profile, &info);
}

// Returns the frames that follow those of these samples.
static const Frame *add_samples(Profile *profile, const BatchSample *samples, size_t count,
                                const Frame *frames)
{
    ThreadId thread = NO_ID;
    for (const BatchSample *sample = samples; sample < samples + count; sample++) {
        if (sample == samples || !thread_label_equal(&sample->thread, &sample[-1].thread))
            thread = add_thread(profile, &sample->thread);
        Fact fact = {
            .time_ns = sample->time_ns,
            .thread = thread,
            .stack = profile_add_stack(profile, thread, frames, sample->depth),
            .counts_in = sample->counts_in,
            .tally = sample->tally,
        };
        profile_add_fact(profile, &fact);
        if (fact.tally.samples)
            probes_note_sample(profile_probes(profile), sample->thread.tid, sample->monotonic_ns,
                               &fact);
        frames += sample->depth;
    }
    return frames;
}

static void record_batch(Recorder *recorder, bool restart_clock)
{
    Profile *profile = recorder->profile;
    Batch *batch = &recorder->batch;
    collector_swap_batch(recorder->collector, batch, restart_clock);
    add_new_modules(recorder);

    const Frame *frames = (const Frame *)batch->frames->data;
    profile_lock(profile);
    for (size_t done = 0, count; done < batch->samples->len; done += count) {
        if (done > 0) {
            profile_unlock(profile);
            profile_lock(profile);
        }
        count = MIN(batch->samples->len - done, SAMPLES_PER_LOCK);
        frames =
            add_samples(profile, &g_array_index(batch->samples, BatchSample, done), count, frames);
    }
    ProfileInfo *info = profile_info(profile);
    info->wall_ns = batch->end_ns;
    info->complete += batch->complete;
    info->joined += batch->joined;
    info->lost += batch->lost;
    profile_fit_memory(profile, recorder->options->memory_cap);
    profile_unlock(profile);

    if (recorder->options->live_names)
        namer_name_new_locations(recorder->namer);
}

static gpointer run_recorder(gpointer data)
{
    Recorder *recorder = data;
    MONITOR_HOLD(&recorder->monitor);
    while (!recorder->quit) {
        gint64 due = recorder->interval_us ? g_get_monotonic_time() + recorder->interval_us
                                           : MONITOR_FOREVER;
        if (monitor_wait_until(&recorder->monitor, due) || !recorder->interval_us)
            continue;
        record_batch(recorder, false);
        gint64 longest_us =
            recorder->options->live_names ? STEADY_INTERVAL_US : UNWATCHED_INTERVAL_US;
        recorder->interval_us = MIN(recorder->interval_us * 3 / 2, longest_us);
    }
    return NULL;
}

void recorder_start(Recorder *recorder)
{
    MONITOR_HOLD(&recorder->monitor);
    recorder->interval_us = FIRST_INTERVAL_US;
    monitor_wake(&recorder->monitor);
}

void recorder_stop(Recorder *recorder)
{
    MONITOR_HOLD(&recorder->monitor);
    recorder->interval_us = 0;
    record_batch(recorder, false);
}

// With the profile's lock held.
static void begin_anew(Profile *profile)
{
    profile_reset(profile);
    profile_info(profile)->start_unix_ns = clock_ns(CLOCK_REALTIME);
    profile_info(profile)->whole_run = false;
}

void recorder_reset(Recorder *recorder)
{
    MONITOR_HOLD(&recorder->monitor);
    collector_set_clock(recorder->collector, 0);
    profile_lock(recorder->profile);
    begin_anew(recorder->profile);
    profile_unlock(recorder->profile);
}

bool recorder_undo_reset(Recorder *recorder)
{
    MONITOR_HOLD(&recorder->monitor);
    profile_lock(recorder->profile);
    bool undone = profile_undo_reset(recorder->profile);
    uint64_t wall_ns = profile_info(recorder->profile)->wall_ns;
    profile_unlock(recorder->profile);
    collector_set_clock(recorder->collector, wall_ns);
    return undone;
}

static void catch_up(Recorder *recorder, bool restart_clock)
{
    record_batch(recorder, restart_clock);
    namer_name_new_locations(recorder->namer);
}

Profile *recorder_snapshot(Recorder *recorder, bool then_restart, uint64_t timeout_ns,
                           ProgressFunc progress, void *data)
{
    gint64 deadline = g_get_monotonic_time() + (gint64)(timeout_ns / NS_PER_US);
    // Most lines are awaited while recording goes on, so that the screen stays live.
    if (!then_restart) {
        HeldLock held = lock_enter(&recorder->monitor.mutex);
        catch_up(recorder, false);
        lock_leave(&held);
        namer_wait_for_lines(recorder->namer, &deadline, progress, data);
    }
    MONITOR_HOLD(&recorder->monitor);
    catch_up(recorder, then_restart);
    if (timeout_ns > 0 && !namer_wait_for_lines(recorder->namer, &deadline, progress, data))
        collector_notice(recorder->collector,
                         "some lines and inlined frames were not read in time for the snapshot");

    profile_lock(recorder->profile);
    Profile *copy = profile_copy(recorder->profile);
    if (then_restart) {
        begin_anew(recorder->profile);
        profile_forget_undo(recorder->profile);
        const ProfileInfo *ended = profile_info(copy);
        profile_info(recorder->profile)->start_unix_ns = ended->start_unix_ns + ended->wall_ns;
    }
    profile_unlock(recorder->profile);
    return copy;
}

uint64_t recorder_helper_cpu_ns(Recorder *recorder)
{
    return namer_helper_cpu_ns(recorder->namer);
}

Recorder *recorder_new(const SamplerOptions *options, Collector *collector, ModuleSet *modules,
                       Profile *profile)
{
    Recorder *recorder = g_new0(Recorder, 1);
    recorder->options = options;
    recorder->collector = collector;
    recorder->modules = modules;
    recorder->profile = profile;
    recorder->namer = namer_new(profile, modules, options->live_names);
    monitor_init(&recorder->monitor);
    batch_init(&recorder->batch);
    recorder->thread = g_thread_new("ptop-recorder", run_recorder, recorder);
    return recorder;
}

void recorder_free(Recorder *recorder)
{
    monitor_set(&recorder->monitor, &recorder->quit);
    g_thread_join(recorder->thread);
    namer_free(recorder->namer);
    batch_clear(&recorder->batch);
    monitor_clear(&recorder->monitor);
    g_free(recorder);
}
