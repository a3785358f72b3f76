// Files as another process sees them, in its container or chroot. Any thread may call these.
#pragma once

#include <glib.h>
#include <sys/stat.h>

// In place of a root folder's descriptor: ptop's own view of the files.
#define OWN_ROOT (-1)

typedef struct TargetRoots TargetRoots;

TargetRoots *target_roots_new(void);
void target_roots_free(TargetRoots *roots);
// A descriptor of the root folder of a live thread, which `roots` owns and which outlives the
// process. OWN_ROOT if that is the same, or cannot be had.
int target_roots_find(TargetRoots *roots, pid_t tid);

// `pid`, or if its main thread has exited, another thread whose /proc folder still works.
pid_t live_thread_of(pid_t pid);

// Opens `path` for reading, with links resolved inside `root`. It never opens a device or a FIFO,
// for which that could block or act. -1 with errno on failure.
int open_regular_file(int root, const char *path, struct stat *status);
// The same, but `path` must not be a symbolic link.
int open_regular_file_here(int root, const char *path, struct stat *status);
// A path that leads to the same file for as long as `root` is open. The caller frees it.
char *path_through_root(int root, const char *path);
