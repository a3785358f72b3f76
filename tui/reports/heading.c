// What a report says about its profile, above the rows.
#include "tui/reports/rows.h"
#include "tui/reports/text_table.h"
#include "tui/reports/writers.h"

// The share of unnamed code from which the remedy is worth a line.
enum { UNNAMED_HINT_PERCENT = 10 };

G_GNUC_PRINTF(2, 3) static void add_part(GString *line, const char *format, ...)
{
    if (line->len)
        g_string_append(line, ", ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(line, format, arguments);
    va_end(arguments);
}

const char *describe_measure(const ProfileInfo *info, const Filter *filter)
{
    if (filter->wall)
        return "wall-clock time";
    return g_str_equal(info->sample_type, "cpu") ? "CPU time" : info->sample_type;
}

char *describe_target(Query *query)
{
    const Summary *summary = query_summary(query);
    const ProfileInfo *info = &summary->info;
    GString *line = g_string_new(info->name);
    if (info->pid)
        g_string_append_printf(line, " (pid %d)", info->pid);
    if (info->wall_ns)
        add_part(line, "profiled for %s", format_duration(info->wall_ns).text);
    if (info->wall_ns && g_str_equal(info->sample_type, "cpu") && g_str_equal(info->unit, "ns"))
        add_part(line, "cpu %.0f%%", percent_of(summary->cpu.weight, info->wall_ns));
    uint32_t threads = profile_thread_count(query_profile(query));
    if (*info->engine)
        add_part(line, "%s thread%s", format_count(threads).text, threads == 1 ? "" : "s");
    if (info->rate_hz)
        add_part(line, "%u Hz%s%s", info->rate_hz, *info->engine ? " " : "", info->engine);
    return g_string_free(line, FALSE);
}

char *describe_total(Query *query, const Filter *filter)
{
    const Summary *summary = query_summary(query);
    const ProfileInfo *info = &summary->info;
    GString *line = g_string_new(NULL);
    add_part(line, "%s: %s", describe_measure(info, filter),
             format_weight(summary->total.weight, info->unit).text);
    if (*info->engine || summary->total.samples)
        add_part(line, "%s samples", format_count(summary->total.samples).text);
    if (*info->engine && summary->cpu.samples) {
        // Rounded down, so that 100% means all.
        uint64_t per_mille = (uint64_t)(10 * percent_of(info->complete, summary->cpu.samples));
        add_part(line, "%s%% complete", format_percent((double)per_mille / 10, false).text);
    }
    if (info->joined)
        add_part(line, "%s joined", format_count(info->joined).text);
    if (*info->engine)
        add_part(line, "%s lost", format_count(info->lost).text);
    return g_string_free(line, FALSE);
}

char *describe_filter(const Filter *filter)
{
    GString *line = g_string_new(NULL);
    if (filter->focus_regex)
        add_part(line, "through /%s/", filter->focus_regex);
    if (filter->ignore_regex)
        add_part(line, "not through /%s/", filter->ignore_regex);
    if (filter->process)
        add_part(line, "process %s", filter->process);
    if (filter->thread)
        add_part(line, "thread %s", filter->thread);
    if (filter->from_ns)
        add_part(line, "from %s", format_duration(filter->from_ns).text);
    if (filter->to_ns)
        add_part(line, "up to %s", format_duration(filter->to_ns).text);
    return g_string_free(line, line->len == 0);
}

// The module in which the most time has no name.
static ModuleInfo least_named_module(Query *query)
{
    Profile *profile = query_profile(query);
    profile_lock(profile);
    g_autofree uint64_t *weights = g_new0(uint64_t, profile_module_count(profile));
    profile_unlock(profile);
    g_autoptr(GArray) ids = query_counters(query);
    ModuleId worst = MARKER_MODULE;
    for (guint i = 0; i < ids->len; i++) {
        const Counter *counter = query_counter(query, g_array_index(ids, CounterId, i));
        ModuleId module = counter->frame.module;
        if (counter->kind != FRAME_UNKNOWN || module == MARKER_MODULE)
            continue;
        weights[module] += counter->self.weight;
        if (weights[module] > weights[worst])
            worst = module;
    }
    if (worst == MARKER_MODULE)
        return (ModuleInfo){.name = "", .kind = FRAME_JIT};
    profile_lock(profile);
    ModuleInfo module = *profile_module(profile, worst);
    profile_unlock(profile);
    return module;
}

char *unnamed_hint(Query *query)
{
    const Summary *summary = query_summary(query);
    double percent = percent_of(summary->unnamed, summary->total.weight);
    if (percent < UNNAMED_HINT_PERCENT)
        return NULL;
    ModuleInfo module = least_named_module(query);
    const char *remedy = "install its debug package, or record with --debug-dir or --debuginfod";
    if (!*summary->info.engine)
        remedy = "add names with go tool pprof -proto PROGRAM FILE";
    else if (module.kind == FRAME_JIT)
        remedy = "have the JIT write a perf map, as node --perf-basic-prof does";
    else if (module.kind == FRAME_KERNEL)
        remedy = "record as root";
    return g_strdup_printf("%.0f%% has no name%s%s: %s", percent,
                           *module.name ? ", most of it in " : "", module.name, remedy);
}

void write_heading(const Report *report)
{
    const Summary *summary = query_summary(report->query);
    g_autofree char *target = describe_target(report->query);
    g_autofree char *total = describe_total(report->query, &report->options->filter);
    g_autofree char *filter = describe_filter(&report->options->filter);
    if (*target)
        write_line(report->stream, "%s", target);
    write_line(report->stream, "%s", total);
    if (filter) {
        double kept = percent_of(summary->total.weight, summary->unfiltered.weight);
        write_line(report->stream, "Only stacks %s: %s%% of the profile", filter,
                   format_percent(kept, false).text);
    }
    if (summary->idle_threads)
        write_line(report->stream, "%s idle thread%s hidden; --idle shows them",
                   format_count(summary->idle_threads).text,
                   summary->idle_threads == 1 ? " is" : "s are");
    g_autofree char *hint = unnamed_hint(report->query);
    if (hint)
        write_line(report->stream, "%s", hint);
}
