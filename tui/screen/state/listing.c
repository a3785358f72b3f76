#include "tui/screen/state/listing.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SOURCE = 32 << 20, TAB_STOP = 4 };

// Only these are opened: a path from debug information may name a device or a pipe.
static bool is_source_file(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode) && status->st_size > 0 &&
           status->st_size <= LARGEST_SOURCE;
}

static GPtrArray *list_candidates(const char *path, char *const *maps, pid_t pid)
{
    GPtrArray *candidates = g_ptr_array_new_with_free_func(g_free);
    for (; *maps; maps++) {
        size_t length = strcspn(*maps, "=");
        if ((*maps)[length] && strncmp(path, *maps, length) == 0)
            g_ptr_array_add(candidates, g_build_filename(*maps + length + 1, path + length, NULL));
    }
    if (pid)
        g_ptr_array_add(candidates,
                        g_strdup_printf("/proc/%d/%s/%s", pid,
                                        g_path_is_absolute(path) ? "root" : "cwd", path));
    g_ptr_array_add(candidates, g_strdup(path));
    return candidates;
}

static char **split_lines(const char *text, size_t size)
{
    GPtrArray *lines = g_ptr_array_new();
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\t')
            g_string_append_printf(line, "%*s", TAB_STOP - (int)(line->len % TAB_STOP), "");
        else if (!strchr("\r\n\f", text[i]))
            g_string_append_c(line, text[i]);
        if (text[i] == '\n' || i + 1 == size) {
            g_ptr_array_add(lines, g_strdup(line->str));
            g_string_truncate(line, 0);
        }
    }
    g_ptr_array_add(lines, NULL);
    return (char **)g_ptr_array_free(lines, FALSE);
}

SourceFile *source_file_open(const char *path, char *const *maps, pid_t pid)
{
    g_autoptr(GPtrArray) candidates = list_candidates(path, maps, pid);
    for (guint i = 0; i < candidates->len; i++) {
        struct stat status;
        g_autofree char *text = NULL;
        size_t size = 0;
        if (!is_source_file(candidates->pdata[i], &status) ||
            !g_file_get_contents(candidates->pdata[i], &text, &size, NULL))
            continue;
        SourceFile *file = g_new(SourceFile, 1);
        file->lines = split_lines(text, size);
        file->line_count = g_strv_length(file->lines);
        file->modified = status.st_mtime;
        return file;
    }
    return NULL;
}

void source_file_free(SourceFile *file)
{
    g_strfreev(file->lines);
    g_free(file);
}

Module *module_for_saved_profile(ModuleSet *set, const ModuleInfo *info, GError **error)
{
    struct stat status;
    if (stat(info->path, &status) != 0 || !S_ISREG(status.st_mode)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "%s is not on this machine",
                    info->path);
        return NULL;
    }
    Mapping mapping = {.device = status.st_dev, .inode = status.st_ino, .path = info->path};
    Module *module = module_set_open(set, getpid(), &mapping);
    if (*info->build_id && strcmp(module_build_id(module), info->build_id) == 0)
        return module;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                *info->build_id ? "%s is not the build that was profiled"
                                : "%s has no build-id to know it by",
                info->path);
    return NULL;
}

int64_t module_modified(Module *module)
{
    int fd = module_open_file(module);
    if (fd < 0)
        return 0;
    struct stat status;
    int64_t modified = fstat(fd, &status) == 0 ? status.st_mtime : 0;
    close(fd);
    return modified;
}
