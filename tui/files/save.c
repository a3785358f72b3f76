#include "tui/files/files.h"
#include "tui/files/output.h"
#include "tui/reports/report.h"

#include <string.h>

enum { MAX_NAME_IN_PATH = 64 };

static char *time_stamp(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    return g_date_time_format(now, "%Y%m%d-%H%M%S");
}

char *files_default_name(const ProfileInfo *info)
{
    // The process chose its own name. Neither a shell nor files_save() finds anything special here.
    g_autofree char *name = g_strndup(*info->name ? info->name : "profile", MAX_NAME_IN_PATH);
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-._", '_');
    g_autofree char *stamp = time_stamp();
    return g_strdup_printf("ptop-%s-%d-%s.pprof", name, info->pid, stamp);
}

static char *expand_path(const char *path, int32_t pid)
{
    g_autofree char *stamp = time_stamp();
    g_autofree char *number = g_strdup_printf("%d", pid);
    GString *expanded = g_string_new(path);
    g_string_replace(expanded, "%p", number, 0);
    g_string_replace(expanded, "%t", stamp, 0);
    return g_string_free(expanded, FALSE);
}

ReportFormat files_format_of(const char *path, ReportFormat otherwise)
{
    static const struct {
        const char *ending;
        ReportFormat format;
    } endings[] = {{".svg", FORMAT_SVG},    {".json", FORMAT_JSON},   {".folded", FORMAT_FOLDED},
                   {".txt", FORMAT_TEXT},   {".calls", FORMAT_CALLS}, {".pprof", FORMAT_PPROF},
                   {".pb.gz", FORMAT_PPROF}};
    g_autofree char *lower = g_ascii_strdown(path ? path : "", -1);
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(lower, endings[i].ending))
            return endings[i].format;
    return otherwise;
}

bool files_check_format(const char *path, ReportFormat format, GError **error)
{
    if (format != FORMAT_PPROF || !output_is_terminal(path))
        return true;
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED,
                "a snapshot is binary and would garble the terminal; use -o FILE or a pipe");
    return false;
}

char *files_save(Profile *profile, const char *path, GError **error)
{
    // Writing takes far longer than copying, and the sampler must not wait for it.
    profile_lock(profile);
    g_autoptr(Profile) copy = profile_copy(profile);
    profile_unlock(profile);

    const ProfileInfo *info = profile_info(copy);
    g_autofree char *name = path ? expand_path(path, info->pid) : files_default_name(info);
    Options options = {.format = files_format_of(name, FORMAT_PPROF), .cutoff = -1};
    if (!files_check_format(name, options.format, error))
        return NULL;
    g_autoptr(Output) output = output_open(name, error);
    if (!output || !report_write(copy, &options, output_stream(output), error))
        return NULL;
    // Two saves in one second share a time stamp.
    return output_commit(output, path && !strstr(path, "%t"), error);
}

bool files_check_writable(const char *path, GError **error)
{
    if (!path)
        return output_check("ptop-.pprof", error);
    if (!files_check_format(path, files_format_of(path, FORMAT_PPROF), error))
        return false;
    g_autofree char *folder = g_path_get_dirname(path);
    return strchr(folder, '%') || output_check(path, error);
}
