#include "model/formats/formats.h"
#include "model/formats/units.h"
#include "tui/files/files.h"
#include "tui/text.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRESS_DELAY_US (300 * G_TIME_SPAN_MILLISECOND)
#define PROGRESS_PERIOD_US (100 * G_TIME_SPAN_MILLISECOND)

// One line on a terminal, for loads that take long enough to wonder about.
typedef struct {
    gint64 due_us;
    bool shown;
    guint file_number, file_count;
    uint64_t file_size; // 0 for a pipe
} Progress;

static void show_progress(void *data, uint64_t bytes)
{
    Progress *progress = data;
    gint64 now_us = g_get_monotonic_time();
    bool is_read = bytes == progress->file_size;
    if (now_us < progress->due_us && !(is_read && progress->shown))
        return;
    progress->due_us = now_us + PROGRESS_PERIOD_US;
    progress->shown = true;
    fprintf(stderr, "\rptop: reading file %u of %u: ", progress->file_number, progress->file_count);
    if (progress->file_size)
        fprintf(stderr, "%.0f%%\033[K", percent_of(bytes, progress->file_size));
    else
        fprintf(stderr, "%s\033[K", format_weight(bytes, "bytes").text);
}

static const char *shown_name(const char *path)
{
    return g_str_equal(path, "-") ? "standard input" : path;
}

static Profile *load_one(const char *path, const char *sample_type, Progress *progress,
                         GError **error)
{
    bool is_standard = g_str_equal(path, "-");
    if (is_standard && isatty(STDIN_FILENO)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "standard input is a terminal; pipe a profile in, or name a file");
        return NULL;
    }
    FILE *stream = is_standard ? stdin : fopen(path, "re");
    if (!stream) {
        int code = errno;
        g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(code), "cannot open %s: %s",
                    path, g_strerror(code));
        return NULL;
    }
    struct stat status;
    bool has_size = fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode);
    progress->file_size = has_size ? (uint64_t)status.st_size : 0;
    progress->file_number++;

    ReadOptions options = {.path = is_standard ? NULL : path,
                           .sample_type = sample_type,
                           .progress = isatty(STDERR_FILENO) ? show_progress : NULL,
                           .data = progress};
    Profile *profile = formats_read(stream, &options, error);
    g_prefix_error(error, "%s: ", shown_name(path));
    if (!is_standard)
        fclose(stream);
    return profile;
}

static Profile *load_all(char *const *paths, const char *sample_type, Progress *progress,
                         GError **error)
{
    g_autoptr(Profile) merged = load_one(paths[0], sample_type, progress, error);
    for (size_t i = 1; merged && paths[i]; i++) {
        g_autoptr(Profile) next = load_one(paths[i], sample_type, progress, error);
        if (!next)
            return NULL;
        if (!units_reconcile(merged, next, error) || !profile_merge(merged, next, error)) {
            g_prefix_error(error, "%s: ", shown_name(paths[i]));
            return NULL;
        }
    }
    return g_steal_pointer(&merged);
}

Profile *files_load(char *const *paths, const char *sample_type, GError **error)
{
    Progress progress = {.due_us = g_get_monotonic_time() + PROGRESS_DELAY_US,
                         .file_count = g_strv_length((char **)paths)};
    if (progress.file_count == 0) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED,
                    "name the profile to read, or - for standard input");
        return NULL;
    }
    Profile *profile = load_all(paths, sample_type, &progress, error);
    if (progress.shown)
        fputs("\r\033[K", stderr);
    return profile;
}
