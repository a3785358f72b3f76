// The report and diff commands: from options to a query, a writer and an output.
#include "tui/reports/report.h"

#include "model/formats/formats.h"
#include "model/formats/units.h"
#include "tui/commands.h"
#include "tui/files/files.h"
#include "tui/files/output.h"
#include "tui/reports/rows.h"
#include "tui/reports/writers.h"

#include <stdlib.h>

static bool refuse(GError **error, GQuark domain, const char *message)
{
    g_set_error_literal(error, domain, 0, message);
    return false;
}

static bool check_filter(Profile *profile, const Filter *filter, GError **error)
{
    const ProfileInfo *info = profile_info(profile);
    if (filter->wall && !info->has_waiting)
        return refuse(error, FORMATS_ERROR,
                      "the profile has no samples of waiting threads; record it with --wall");
    if ((filter->from_ns || filter->to_ns) && !*info->engine)
        return refuse(error, FORMATS_ERROR,
                      "the profile has no timeline; --from and --to need one that ptop recorded");
    return true;
}

static Query *filtered_query(Profile *profile, const Filter *filter, GError **error)
{
    if (!check_filter(profile, filter, error))
        return NULL;
    g_autoptr(Query) query = query_new(profile);
    return query_set_filter(query, filter, error) ? g_steal_pointer(&query) : NULL;
}

// The options with what follows from them filled in.
static Options settle_options(const Options *options)
{
    Options settled = *options;
    if (!options->format_given)
        settled.format = files_format_of(options->output, options->format);
    if (options->view == REPORT_LINES)
        settled.filter.by = BY_LINE;
    return settled;
}

static bool write_snapshot(Profile *profile, const Filter *filter, FILE *stream, GError **error)
{
    g_autofree char *kept = describe_filter(filter);
    if (!kept) {
        snapshot_write(profile, stream);
        return true;
    }
    g_autoptr(Query) query = filtered_query(profile, filter, error);
    if (!query)
        return false;
    g_autoptr(Profile) part = query_extract(query);
    snapshot_write(part, stream);
    return true;
}

bool report_write(Profile *profile, const Options *options, FILE *stream, GError **error)
{
    if (options->format == FORMAT_PPROF)
        return write_snapshot(profile, &options->filter, stream, error);
    g_autoptr(Query) query = filtered_query(profile, &options->filter, error);
    if (!query)
        return false;
    Report report = {query, options, stream};
    if (options->format == FORMAT_JSON)
        write_json(&report);
    else if (options->format == FORMAT_FOLDED)
        folded_write(query, stream);
    else if (options->format == FORMAT_SVG)
        write_flame_graph(&report, NULL);
    else if (options->format == FORMAT_CALLS)
        write_calls(&report);
    else
        write_text(&report);
    return true;
}

static bool commit(Output *output, const Options *options, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree char *path = output_commit(output, true, &failure);
    // A reader such as head has had all the text that it wants.
    if (path || (failure->code == G_FILE_ERROR_PIPE && options->format != FORMAT_PPROF))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool check_comparable(const Options *options, GError **error)
{
    if (options->format != FORMAT_TEXT && options->format != FORMAT_JSON &&
        options->format != FORMAT_SVG)
        return refuse(error, G_OPTION_ERROR, "a difference comes as --format text, json or svg");
    if (options->format != FORMAT_SVG && options->view != REPORT_TOP &&
        options->view != REPORT_STACK && options->view != REPORT_LINES)
        return refuse(error, G_OPTION_ERROR,
                      "a difference comes as --view top, stack or lines, or as --format svg");
    return true;
}

// Writes the difference, and gives the growth of the total as a percentage.
static bool report_difference(Profile *before, Profile *after, const Options *options,
                              double *growth, GError **error)
{
    if (!check_comparable(options, error) || !units_reconcile(before, after, error))
        return false;
    g_autoptr(Query) earlier = filtered_query(before, &options->filter, error);
    g_autoptr(Query) later = earlier ? filtered_query(after, &options->filter, error) : NULL;
    g_autoptr(Comparison) comparison =
        later ? comparison_new(earlier, later, options->view == REPORT_STACK, error) : NULL;
    if (!comparison)
        return false;
    // Or a gate would pass for ever after a misspelt filter.
    if (comparison->total.before == 0 && comparison->total.after == 0)
        return refuse(error, FORMATS_ERROR, "nothing to compare: no sample passes the filters");
    g_autoptr(Output) output = output_open(options->output, error);
    if (!output)
        return false;
    Report report = {later, options, output_stream(output)};
    if (options->format == FORMAT_SVG)
        write_flame_graph(&report, comparison);
    else if (options->format == FORMAT_JSON)
        write_json_difference(&report, comparison);
    else
        write_text_difference(&report, comparison);
    *growth = change_percent(comparison->total);
    return commit(output, options, error);
}

static Profile *load_file(char *path, const Options *options, GError **error)
{
    return files_load((char *[]){path, NULL}, options->sample_type, error);
}

bool report_profile(Profile *profile, const Options *options, GError **error)
{
    Options settled = settle_options(options);
    if (options->baseline) {
        double growth;
        g_autoptr(Profile) baseline = load_file(options->baseline, options, error);
        return baseline && report_difference(baseline, profile, &settled, &growth, error);
    }
    if (!files_check_format(settled.output, settled.format, error))
        return false;
    g_autoptr(Output) output = output_open(settled.output, error);
    return output && report_write(profile, &settled, output_stream(output), error) &&
           commit(output, &settled, error);
}

int command_report(const Options *options, GError **error)
{
    g_autoptr(Profile) profile = files_load(options->arguments, options->sample_type, error);
    return profile && report_profile(profile, options, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_diff(const Options *options, GError **error)
{
    if (g_strv_length(options->arguments) != 2) {
        refuse(error, G_OPTION_ERROR, "diff takes two profiles: ptop diff BEFORE AFTER");
        return EXIT_USAGE;
    }
    Options settled = settle_options(options);
    g_autoptr(Profile) before = load_file(options->arguments[0], options, error);
    g_autoptr(Profile) after = before ? load_file(options->arguments[1], options, error) : NULL;
    double growth = 0;
    if (!after || !report_difference(before, after, &settled, &growth, error))
        return EXIT_FAILURE;
    if (options->fail_above < 0 || growth <= options->fail_above)
        return EXIT_SUCCESS;
    g_set_error(
        error, FORMATS_ERROR, 0, "regression: the total grew by %s%%, and the limit is %s%%",
        format_percent(growth, false).text, format_percent(options->fail_above, false).text);
    return EXIT_REGRESSION;
}
