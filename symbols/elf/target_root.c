#include "symbols/elf/target_root.h"

#include "symbols/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_ROOTS = 64, PROC_PATH_SIZE = 64 };

typedef struct {
    ino_t mount_namespace, inode;
    uint64_t mount; // stays unique while `fd` is open, as the namespace's number does not
    int fd;
} Root;

struct TargetRoots {
    pthread_mutex_t lock;
    Root known[MOST_ROOTS];
    size_t count;
};

static bool stat_in_proc(pid_t tid, const char *name, struct stat *status)
{
    char path[PROC_PATH_SIZE];
    g_snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    return stat(path, status) == 0;
}

static bool identify_root(pid_t tid, Root *root)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/root", tid);
    struct statx folder = {0};
    struct stat mounts;
    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &folder) != 0 ||
        !stat_in_proc(tid, "ns/mnt", &mounts))
        return false;
    *root = (Root){mounts.st_ino, folder.stx_ino, folder.stx_mnt_id, OWN_ROOT};
    return true;
}

TargetRoots *target_roots_new(void)
{
    TargetRoots *roots = g_new0(TargetRoots, 1);
    if (identify_root(getpid(), &roots->known[0]))
        roots->count = 1;
    return roots;
}

void target_roots_free(TargetRoots *roots)
{
    for (size_t i = 0; i < roots->count; i++) {
        if (roots->known[i].fd != OWN_ROOT)
            close(roots->known[i].fd);
    }
    g_free(roots);
}

int target_roots_find(TargetRoots *roots, pid_t tid)
{
    Root root;
    if (!identify_root(tid, &root))
        return OWN_ROOT;
    HOLD_LOCK(&roots->lock);
    for (const Root *known = roots->known; known < roots->known + roots->count; known++) {
        if (known->mount_namespace == root.mount_namespace && known->inode == root.inode &&
            known->mount == root.mount)
            return known->fd;
    }
    if (roots->count == MOST_ROOTS)
        return OWN_ROOT;
    g_autofree char *path = g_strdup_printf("/proc/%d/root", tid);
    root.fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root.fd < 0)
        return OWN_ROOT;
    roots->known[roots->count++] = root;
    return root.fd;
}

pid_t live_thread_of(pid_t pid)
{
    struct stat status;
    if (stat_in_proc(pid, "root", &status) || errno != ENOENT)
        return pid;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
    for (const char *name; tasks && (name = g_dir_read_name(tasks));) {
        pid_t tid = (pid_t)strtol(name, NULL, 10);
        if (stat_in_proc(tid, "root", &status))
            return tid;
    }
    return pid;
}

static int find_in_root(int root, const char *path, int flags)
{
    if (root == OWN_ROOT)
        return open(path, flags);
    struct open_how how = {.flags = (unsigned)flags, .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    // Before Linux 5.6, and under older seccomp profiles.
    if (fd < 0 && (errno == ENOSYS || errno == EPERM))
        return openat(root, path + strspn(path, "/"), flags);
    return fd;
}

// The kernel names a chrooted process's files from outside its root.
static const char *path_below_root(int root, const char *path)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", root);
    g_autofree char *outside = g_file_read_link(link, NULL);
    bool below = outside && g_str_has_prefix(path, outside) && path[strlen(outside)] == '/';
    return below ? path + strlen(outside) : path;
}

static int open_if_regular(int root, const char *path, int flags, struct stat *status)
{
    int handle = find_in_root(root, path, O_PATH | O_CLOEXEC | flags);
    if (handle < 0 && errno == ENOENT && root != OWN_ROOT)
        handle = find_in_root(root, path_below_root(root, path), O_PATH | O_CLOEXEC | flags);
    if (handle < 0)
        return -1;
    int fd = -1, cause = EINVAL;
    if (fstat(handle, status) == 0 && S_ISREG(status->st_mode)) {
        char own_path[PROC_PATH_SIZE];
        g_snprintf(own_path, sizeof own_path, "/proc/self/fd/%d", handle);
        fd = open(own_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        cause = errno;
    }
    close(handle);
    errno = cause;
    return fd;
}

int open_regular_file(int root, const char *path, struct stat *status)
{
    return open_if_regular(root, path, 0, status);
}

int open_regular_file_here(int root, const char *path, struct stat *status)
{
    return open_if_regular(root, path, O_NOFOLLOW, status);
}

char *path_through_root(int root, const char *path)
{
    return root == OWN_ROOT ? g_strdup(path) : g_strdup_printf("/proc/self/fd/%d/%s", root, path);
}
