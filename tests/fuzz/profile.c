// What the harnesses of files share: all that is done with a profile once it has been read.
#include "tests/fuzz/harness.h"
#include "tests/unit/formats/profiles.h"
#include "tui/reports/report.h"

static void write_reports(Profile *profile)
{
    FILE *nowhere = fopen("/dev/null", "we");
    Options options = {.cutoff = -1, .fail_above = -1};
    for (options.view = 0; options.view <= REPORT_PROBES; options.view++)
        report_write(profile, &options, nowhere, NULL);
    options.view = REPORT_TREE;
    for (options.format = FORMAT_JSON; options.format < FORMAT_PPROF; options.format++)
        report_write(profile, &options, nowhere, NULL);
    fclose(nowhere);
}

static uint64_t total_weight(Profile *profile)
{
    g_autoptr(Query) query = query_new(profile);
    return query_summary(query)->total.weight;
}

bool harness_run(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = size ? read_bytes(data, size, NULL, &error) : NULL;
    g_assert_true(size == 0 || !profile != !error);
    if (!profile)
        return false;
    write_reports(profile);
    g_autoptr(GBytes) saved = snapshot_bytes(profile);
    g_autoptr(Profile) loaded = read_bytes(BYTES(saved), NULL, &error);
    g_assert_no_error(error);
    g_assert_true(total_weight(loaded) == total_weight(profile));
    return true;
}
