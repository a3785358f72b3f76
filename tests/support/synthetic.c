#include "tests/support/synthetic.h"

#include <stdio.h>

enum { MODULES = 3, CALL_SITES = 3, LEAF_SITES = 4, FUNCTION_BYTES = 256, SITE_BYTES = 16 };
enum { PID = 4000, TRUNK_DEPTH = 8, LEAST_DEPTH = 14, DEPTH_SPREAD = 22 };

struct Synthetic {
    Profile *profile;
    GRand *random;
    uint32_t seed, functions;
    uint64_t samples;
    LocationId named, resolved;
};

// The program's code is a pure function of the seed.
static uint32_t code_of(const Synthetic *synthetic, uint32_t function, uint32_t site)
{
    uint64_t mixed = ((uint64_t)function << 8 | site) + ((uint64_t)synthetic->seed << 40) + 1;
    mixed *= UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return (uint32_t)(mixed >> 32);
}

// One call in 16 is recursive, and one in 4 goes to a few popular functions.
static uint32_t callee_of(const Synthetic *synthetic, uint32_t function, uint32_t site)
{
    uint32_t code = code_of(synthetic, function, site);
    if (code % 16 == 1 && site > 0)
        return function;
    return code / 16 % (code % 4 ? synthetic->functions : synthetic->functions / 20 + 1);
}

static Frame frame_at(uint32_t function, uint32_t site)
{
    return (Frame){.address = (uint64_t)function * FUNCTION_BYTES + (uint64_t)site * SITE_BYTES,
                   .module = 1 + function % MODULES};
}

Synthetic *synthetic_new(Profile *profile, uint32_t seed, uint32_t functions)
{
    static const ModuleInfo modules[MODULES] = {
        {.path = "/usr/bin/synthetic", .build_id = "01"},
        {.path = "/usr/lib/libone.so", .build_id = "02"},
        {.path = "/usr/lib/libtwo.so", .build_id = "03"},
    };
    Synthetic *synthetic = g_new(Synthetic, 1);
    *synthetic = (Synthetic){.profile = profile_ref(profile),
                             .random = g_rand_new_with_seed(seed),
                             .seed = seed,
                             .functions = functions};
    profile_lock(profile);
    for (ModuleId i = 0; i < MODULES; i++)
        profile_set_module(profile, i + 1, &modules[i]);
    ProfileInfo *info = profile_info(profile);
    info->name = info->command = profile_intern(profile, "synthetic");
    info->engine = profile_intern(profile, "perf");
    info->pid = PID;
    info->rate_hz = NS_PER_SECOND / SYNTHETIC_PERIOD_NS;
    profile_unlock(profile);
    return synthetic;
}

void synthetic_free(Synthetic *synthetic)
{
    g_rand_free(synthetic->random);
    profile_unref(synthetic->profile);
    g_free(synthetic);
}

size_t synthetic_stack(Synthetic *synthetic, Frame frames[SYNTHETIC_MAX_DEPTH])
{
    size_t depth = LEAST_DEPTH + g_rand_int(synthetic->random) % DEPTH_SPREAD;
    uint32_t function = 0;
    for (size_t level = 0; level + 1 < depth; level++) {
        uint32_t dice = g_rand_int(synthetic->random);
        bool usual = dice % 100 < (level < TRUNK_DEPTH ? 92 : 62);
        uint32_t site = usual ? 0 : 1 + dice / 100 % (CALL_SITES - 1);
        frames[depth - 1 - level] = frame_at(function, site);
        function = callee_of(synthetic, function, site);
    }
    frames[0] = frame_at(function, CALL_SITES + g_rand_int(synthetic->random) % LEAF_SITES);
    return depth;
}

// One site in 4 lies in an inlined copy of another function of its module.
static void name_location(Synthetic *synthetic, LocationId id, bool with_lines)
{
    Frame frame = profile_location_frame(synthetic->profile, id);
    if (!frame_has_address(frame))
        return;
    uint32_t host = (uint32_t)(frame.address / FUNCTION_BYTES);
    uint32_t site = (uint32_t)(frame.address % FUNCTION_BYTES / SITE_BYTES);
    uint32_t code = code_of(synthetic, host, site + FUNCTION_BYTES / 2);
    uint32_t guest = code / 4 % (synthetic->functions / MODULES + 1) * MODULES + host % MODULES;
    uint32_t functions[] = {guest, host};
    char names[2][32], files[2][32];
    SourceLine lines[2];
    for (size_t i = 0; i < 2; i++) {
        snprintf(names[i], sizeof names[i], "function_%u", functions[i]);
        snprintf(files[i], sizeof files[i], "src/file_%u.c", functions[i] / 30);
        lines[i] = (SourceLine){.function = names[i],
                                .kind = i == 0 ? FRAME_INLINED : FRAME_FUNCTION,
                                .file = with_lines ? files[i] : NULL,
                                .line = with_lines ? functions[i] % 30 * 20 + site + 1 : 0};
    }
    size_t count = with_lines && code % 4 == 0 ? 2 : 1;
    profile_name_location(synthetic->profile, id, lines + 2 - count, count);
}

static void add_sample(Synthetic *synthetic, const ThreadId *threads)
{
    Profile *profile = synthetic->profile;
    ProfileInfo *info = profile_info(profile);
    Frame frames[SYNTHETIC_MAX_DEPTH];
    size_t depth = synthetic_stack(synthetic, frames);
    ThreadId thread = threads[synthetic->samples++ % SYNTHETIC_THREADS];
    profile_add_fact(profile, &(Fact){.time_ns = info->wall_ns,
                                      .thread = thread,
                                      .stack = profile_add_stack(profile, thread, frames, depth),
                                      .counts_in = TIME_CPU,
                                      .tally = {SYNTHETIC_PERIOD_NS, 1}});
    info->wall_ns += SYNTHETIC_PERIOD_NS;
    info->complete++;
}

void synthetic_sample(Synthetic *synthetic, uint32_t samples)
{
    Profile *profile = synthetic->profile;
    profile_lock(profile);
    ThreadId threads[SYNTHETIC_THREADS];
    for (int32_t i = 0; i < SYNTHETIC_THREADS; i++)
        threads[i] = profile_set_thread(profile, &(ThreadInfo){.pid = PID,
                                                               .tid = PID + i,
                                                               .name = i ? "worker" : "synthetic",
                                                               .process_name = "synthetic"});
    for (uint32_t i = 0; i < samples; i++)
        add_sample(synthetic, threads);
    for (; synthetic->named < profile_location_count(profile); synthetic->named++)
        name_location(synthetic, synthetic->named, false);
    profile_unlock(profile);
}

void synthetic_resolve(Synthetic *synthetic, LocationId until)
{
    profile_lock(synthetic->profile);
    for (; synthetic->resolved < MIN(until, synthetic->named); synthetic->resolved++)
        name_location(synthetic, synthetic->resolved, true);
    profile_unlock(synthetic->profile);
}

Profile *synthetic_profile(uint32_t seed, uint32_t nodes, uint32_t functions)
{
    Profile *profile = profile_new();
    g_autoptr(Synthetic) synthetic = synthetic_new(profile, seed, functions);
    while (profile_stack_count(profile) < nodes)
        synthetic_sample(synthetic, nodes / 1000 + 1);
    synthetic_resolve(synthetic, NO_ID);
    return profile;
}
