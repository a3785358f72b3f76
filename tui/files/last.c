// The profile that the screen showed last.
#include "sampler/invoking_user.h"
#include "tui/files/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static char *last_path(void)
{
    const char *state = g_getenv("XDG_STATE_HOME");
    if (state && g_path_is_absolute(state))
        return g_build_filename(state, "ptop", "last.pprof", NULL);
    const InvokingUser *user = invoking_user();
    const char *home = user && user->home ? user->home : g_get_home_dir();
    return g_build_filename(home, ".local", "state", "ptop", "last.pprof", NULL);
}

// Like g_mkdir_with_parents(), but what it makes belongs to the invoking user.
static bool make_parents(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_file_test(folder, G_FILE_TEST_EXISTS) || g_str_equal(folder, path))
        return true;
    if (!make_parents(folder))
        return false;
    if (mkdir(folder, 0700) != 0)
        return errno == EEXIST;
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return false;
    invoking_user_give(fd);
    return close(fd) == 0;
}

bool files_save_last(Profile *profile, GError **error)
{
    g_autofree char *path = last_path();
    if (!make_parents(path)) {
        int code = errno;
        g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(code),
                    "cannot keep the profile as %s: %s; set XDG_STATE_HOME", path,
                    g_strerror(code));
        return false;
    }
    g_autofree char *saved = files_save(profile, path, error);
    return saved != NULL;
}

Profile *files_load_last(GError **error)
{
    g_autofree char *path = last_path();
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "no profile has been kept yet (%s); name a file, or run ptop -p PID first",
                    path);
        return NULL;
    }
    return files_load((char *[]){path, NULL}, NULL, error);
}
