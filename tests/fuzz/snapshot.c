// Seeds of snapshots and of other producers' pprof files, for profile.c. They are not gzipped, or
// the checksum would refuse every change.
#include "symbols/unwind/cursor.h"
#include "tests/fuzz/harness.h"
#include "tests/support/synthetic.h"
#include "tests/unit/formats/profiles.h"

enum { EXTENSION_FIELD = 28788, WIRE_LENGTH = 2 };

static GBytes *without_extension(GBytes *snapshot)
{
    GByteArray *kept = g_byte_array_new();
    for (Cursor rest = cursor_over(BYTES(snapshot)); cursor_left(&rest);) {
        const uint8_t *field = rest.at;
        uint64_t tag = cursor_uleb(&rest), number = cursor_uleb(&rest);
        cursor_take(&rest, (tag & 7) == WIRE_LENGTH ? number : 0);
        if (tag >> 3 != EXTENSION_FIELD)
            g_byte_array_append(kept, field, (guint)(rest.at - field));
    }
    return g_byte_array_free_to_bytes(kept);
}

static void add_probes(Profile *profile)
{
    Probes *probes = profile_probes(profile);
    Measurements *figures = probes_lock(probes);
    NodeId node =
        measurements_add_node(figures, "render", "arg1", &(HistogramShape){true, 0, 2, 4});
    LegId leg = measurements_add_leg(figures, node, node, LEG_NAMED, &(HistogramShape){0});
    histogram_add(measurements_leg(figures, leg)->times, 200);
    probes_note_traversal(probes, leg, 4101, 100, 300, 200);
    probes_unlock(probes);
    probes_note_sample(probes, 4101, 200, &(Fact){0, 1, 1, TIME_CPU, {NS_PER_MS, 1}});
}

void harness_add_seeds(GPtrArray *seeds)
{
    g_autoptr(Profile) example = example_profile();
    g_autoptr(Profile) synthetic = synthetic_profile(1, 20, 10);
    add_probes(example);
    Profile *profiles[] = {example, synthetic};
    for (size_t i = 0; i < G_N_ELEMENTS(profiles); i++) {
        g_autoptr(GBytes) gzipped = snapshot_bytes(profiles[i]);
        GBytes *plain = gunzip_bytes(gzipped);
        g_ptr_array_add(seeds, plain);
        g_ptr_array_add(seeds, without_extension(plain));
    }
}
