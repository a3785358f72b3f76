#include "tui/files/output.h"

#include "sampler/invoking_user.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIFO_TRIES = 1000, FIFO_PAUSE_US = 10000 };

struct Output {
    char *path;      // as it was given
    char *target;    // what the temporary file becomes
    char *temporary; // NULL when writing in place
    FILE *stream;
};

typedef enum { PLACE_NONE, PLACE_STANDARD, PLACE_SPECIAL, PLACE_FILE, PLACE_NEW } Place;

static bool is_standard(const char *path)
{
    return !path || g_str_equal(path, "-");
}

static bool fail(const char *path, GError **error)
{
    int code = errno;
    g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(code), "cannot write %s: %s",
                is_standard(path) ? "standard output" : path,
                code == ENXIO ? "nothing reads from it" : g_strerror(code));
    return false;
}

// PLACE_NONE comes with errno.
static Place find_place(const char *path)
{
    struct stat status, standard;
    if (is_standard(path))
        return PLACE_STANDARD;
    if (stat(path, &status) != 0)
        return errno == ENOENT && *path ? PLACE_NEW : PLACE_NONE;
    if (S_ISDIR(status.st_mode)) {
        errno = EISDIR;
        return PLACE_NONE;
    }
    // As /dev/stdout is, which may be a file that is open for appending.
    if (fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == status.st_dev &&
        standard.st_ino == status.st_ino)
        return PLACE_STANDARD;
    if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return PLACE_NONE;
    return S_ISREG(status.st_mode) ? PLACE_FILE : PLACE_SPECIAL;
}

// Gives a FIFO's reader some time to come, but not for ever: Ctrl-C may be blocked here.
static int open_special(const char *path)
{
    int fd = -1;
    for (int tries = 0; tries < FIFO_TRIES; tries++) {
        fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (fd >= 0 || errno != ENXIO)
            break;
        g_usleep(FIFO_PAUSE_US);
        errno = ENXIO;
    }
    if (fd >= 0)
        fcntl(fd, F_SETFL, 0);
    return fd;
}

static int open_temporary(Output *output, Place place)
{
    // A symbolic link stays, and what it points to is replaced.
    output->target = place == PLACE_FILE ? realpath(output->path, NULL) : strdup(output->path);
    if (!output->target)
        return -1;
    g_autofree char *folder = g_path_get_dirname(output->target);
    g_autofree char *temporary = g_build_filename(folder, ".ptop-XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0)
        return -1;
    output->temporary = g_steal_pointer(&temporary);
    invoking_user_give(
        fd); // some file systems have no owners, which is no reason to lose a profile
    return fd;
}

Output *output_open(const char *path, GError **error)
{
    g_autoptr(Output) output = g_new0(Output, 1);
    output->path = g_strdup(path ? path : "-");
    Place place = find_place(path);
    int fd = place == PLACE_NONE       ? -1
             : place == PLACE_STANDARD ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
             : place == PLACE_SPECIAL  ? open_special(output->path)
                                       : open_temporary(output, place);
    output->stream = fd < 0 ? NULL : fdopen(fd, "w");
    if (output->stream)
        return g_steal_pointer(&output);
    fail(path, error);
    if (fd >= 0)
        close(fd);
    return NULL;
}

FILE *output_stream(Output *output)
{
    return output->stream;
}

static char *numbered_name(const char *path, int number)
{
    const char *dot = strrchr(path, '.');
    if (!dot || strchr(dot, '/'))
        dot = path + strlen(path);
    return g_strdup_printf("%.*s-%d%s", (int)(dot - path), path, number, dot);
}

// Claims the name with an empty file, which the rename then replaces; unlike RENAME_NOREPLACE and
// link(), that works on every file system.
static bool claim_free_name(Output *output)
{
    for (int number = 1;; number++) {
        g_autofree char *name =
            number == 1 ? g_strdup(output->path) : numbered_name(output->path, number);
        int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd < 0 && errno == EEXIST)
            continue;
        if (fd < 0)
            return false;
        close(fd);
        free(output->target);
        output->target = strdup(name);
        g_free(output->path);
        output->path = g_steal_pointer(&name);
        return true;
    }
}

static bool put_in_place(Output *output, bool replace)
{
    return fsync(fileno(output->stream)) == 0 && (replace || claim_free_name(output)) &&
           rename(output->temporary, output->target) == 0;
}

char *output_commit(Output *output, bool replace, GError **error)
{
    // After a failed write, another one tells the cause again; errno may have changed since.
    if (ferror(output->stream))
        fputc('\n', output->stream);
    errno = EIO;
    if (fflush(output->stream) != 0 || ferror(output->stream) ||
        (output->temporary && !put_in_place(output, replace))) {
        fail(output->path, error);
        return NULL;
    }
    g_clear_pointer(&output->temporary, g_free);
    return g_strdup(output->path);
}

void output_free(Output *output)
{
    if (output->stream)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    g_free(output->temporary);
    free(output->target);
    g_free(output->path);
    g_free(output);
}

bool output_check(const char *path, GError **error)
{
    if (find_place(path) == PLACE_SPECIAL)
        return true;
    g_autoptr(Output) output = output_open(path, error);
    return output != NULL;
}

bool output_is_terminal(const char *path)
{
    return find_place(path) == PLACE_STANDARD && isatty(STDOUT_FILENO);
}
