#include "sampler/process.h"

#include "sampler/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Fields of /proc/PID/stat, numbered as in proc(5).
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME,
    STAT_REAPED_USER_TIME,
    STAT_REAPED_SYSTEM_TIME,
    STAT_THREADS = 20,
    STAT_STACK_START = 28,
    STAT_CPU = 39,
};
enum { FORKED_WITHOUT_EXEC_FLAG = 0x40, KERNEL_THREAD_FLAG = 0x00200000 };

int thread_open(pid_t pid, pid_t tid, const char *file)
{
    char path[96];
    if (tid)
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, file);
    else
        snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool proc_read(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

bool thread_read(pid_t pid, pid_t tid, const char *file, char *text, size_t size)
{
    int fd = thread_open(pid, tid, file);
    if (fd < 0)
        return false;
    bool done = proc_read(fd, text, size);
    int cause = errno;
    close(fd);
    errno = cause;
    return done;
}

bool thread_times_from(int schedstat_fd, pid_t pid, pid_t tid, ThreadTimes *times)
{
    char text[80], *rest = text;
    if (schedstat_fd >= 0 ? !proc_read(schedstat_fd, text, sizeof text)
                          : !thread_read(pid, tid, "schedstat", text, sizeof text))
        return false;
    times->running_ns = strtoull(rest, &rest, 10);
    times->runnable_ns = strtoull(rest, &rest, 10);
    times->turns = strtoull(rest, &rest, 10);
    return true;
}

bool thread_times(pid_t pid, pid_t tid, ThreadTimes *times)
{
    return thread_times_from(-1, pid, tid, times);
}

bool thread_times_equal(const ThreadTimes *a, const ThreadTimes *b)
{
    return a->running_ns == b->running_ns && a->turns == b->turns;
}

bool process_stat_from(int stat_fd, ProcessStat *stat)
{
    char text[1024];
    if (!proc_read(stat_fd, text, sizeof text))
        return false;
    // The name may hold spaces and parentheses itself.
    char *name = strchr(text, '('), *rest = strrchr(text, ')');
    if (!name || !rest || strlen(rest) < 4)
        return false;
    *rest = '\0';
    g_strlcpy(stat->name, name + 1, sizeof stat->name);
    stat->state = rest[2];
    rest += 3;
    uint64_t field[STAT_CPU + 1];
    for (int i = STAT_PARENT; i <= STAT_CPU; i++)
        field[i] = strtoull(rest, &rest, 10);

    uint64_t tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    stat->parent = (pid_t)field[STAT_PARENT];
    stat->kernel_thread = field[STAT_FLAGS] & KERNEL_THREAD_FLAG;
    stat->forked_without_exec = field[STAT_FLAGS] & FORKED_WITHOUT_EXEC_FLAG;
    stat->minor_faults = field[STAT_MINOR_FAULTS];
    stat->stack_start = field[STAT_STACK_START];
    stat->cpu = (int)field[STAT_CPU];
    stat->threads = (uint32_t)field[STAT_THREADS];
    stat->cpu_ns = (field[STAT_USER_TIME] + field[STAT_SYSTEM_TIME]) * tick_ns;
    stat->reaped_cpu_ns = (field[STAT_REAPED_USER_TIME] + field[STAT_REAPED_SYSTEM_TIME]) * tick_ns;
    return true;
}

bool process_stat(pid_t pid, pid_t tid, ProcessStat *stat)
{
    int fd = thread_open(pid, tid, "stat");
    if (fd < 0)
        return false;
    struct stat file = {0};
    bool done = fstat(fd, &file) == 0 && process_stat_from(fd, stat);
    close(fd);
    stat->pid = pid;
    stat->uid = file.st_uid;
    return done;
}

bool process_has_exited(pid_t pid)
{
    // A main thread that has exited before the others is a zombie too.
    ProcessStat stat;
    return !process_stat(pid, 0, &stat) || (strchr("ZX", stat.state) && stat.threads <= 1);
}

char *process_command_line(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    char *text = NULL;
    gsize length = 0;
    if (!g_file_get_contents(path, &text, &length, NULL))
        return g_strdup("");
    for (gsize i = 0; i < length; i++) {
        if (text[i] == '\0')
            text[i] = ' ';
    }
    return g_strchomp(text);
}

pid_t process_of_thread(pid_t tid)
{
    char text[1024];
    if (!thread_read(tid, 0, "status", text, sizeof text))
        return 0;
    const char *field = strstr(text, "\nTgid:");
    return field ? (pid_t)strtol(field + strlen("\nTgid:"), NULL, 10) : 0;
}

static GArray *list_numbered_entries(const char *path)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t id = (pid_t)strtol(name, NULL, 10);
        if (id > 0)
            g_array_append_val(ids, id);
    }
    return ids;
}

GArray *process_list_all(void)
{
    return list_numbered_entries("/proc");
}

GArray *process_list_threads(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    return list_numbered_entries(path);
}

GArray *process_list_family(pid_t pid, bool children)
{
    GArray *family = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(family, pid);
    if (!children)
        return family;

    g_autoptr(GHashTable) children_of =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_slist_free);
    g_autoptr(GArray) all = process_list_all();
    for (guint i = 0; i < all->len; i++) {
        ProcessStat stat;
        pid_t other = g_array_index(all, pid_t, i);
        // ptop may itself be below the target, as when that is its shell.
        if (other == pid || other == getpid() || !process_stat(other, 0, &stat))
            continue;
        gpointer siblings = NULL, parent = GINT_TO_POINTER(stat.parent);
        g_hash_table_steal_extended(children_of, parent, NULL, &siblings);
        g_hash_table_insert(children_of, parent, g_slist_prepend(siblings, GINT_TO_POINTER(other)));
    }
    for (guint i = 0; i < family->len; i++) {
        gpointer parent = GINT_TO_POINTER(g_array_index(family, pid_t, i));
        for (GSList *link = g_hash_table_lookup(children_of, parent); link; link = link->next) {
            pid_t child = GPOINTER_TO_INT(link->data);
            g_array_append_val(family, child);
        }
    }
    return family;
}

static bool is_named(pid_t pid, const char *name)
{
    ProcessStat stat;
    if (!process_stat(pid, 0, &stat) || stat.kernel_thread || process_has_exited(pid))
        return false;
    if (strcmp(stat.name, name) == 0)
        return true;
    // The kernel cuts names at 15 bytes, and a program may rename itself.
    char program[PATH_MAX];
    if (!thread_read(pid, 0, "cmdline", program, sizeof program))
        return false;
    g_autofree char *base = g_path_get_basename(program);
    return strcmp(base, name) == 0 || strcmp(program, name) == 0;
}

GArray *process_list_named(const char *name)
{
    g_autoptr(GArray) all = process_list_all();
    GArray *matches = g_array_new(FALSE, FALSE, sizeof(pid_t));
    for (guint i = 0; i < all->len; i++) {
        pid_t pid = g_array_index(all, pid_t, i);
        if (pid != getpid() && is_named(pid, name))
            g_array_append_val(matches, pid);
    }
    return matches;
}

// Reading the maps takes the same right as opening perf events does.
static bool may_inspect(pid_t pid)
{
    g_autoptr(GArray) threads = process_list_threads(pid);
    for (guint i = 0; i < threads->len; i++) {
        char text[2];
        errno = 0;
        if (thread_read(pid, g_array_index(threads, pid_t, i), "maps", text, sizeof text))
            return true;
        if (errno == EACCES || errno == EPERM)
            return false;
    }
    return true;
}

bool process_check_access(pid_t pid, GError **error)
{
    ProcessStat stat;
    if (!process_stat(pid, 0, &stat))
        return sampler_fail(error, SAMPLER_ERROR_FAILED,
                            "no such process: %d; run ptop without arguments to pick one", pid);
    if (stat.kernel_thread)
        return sampler_fail(error, SAMPLER_ERROR_FAILED,
                            "%d (%s) is a kernel thread; ptop profiles user processes", pid,
                            stat.name);
    if (process_has_exited(pid))
        return sampler_fail(error, SAMPLER_ERROR_FAILED, "process %d (%s) has exited", pid,
                            stat.name);
    if (may_inspect(pid))
        return true;
    if (geteuid() == 0)
        return sampler_fail(error, SAMPLER_ERROR_DENIED,
                            "no permission to inspect process %d (%s): root lacks CAP_SYS_PTRACE "
                            "here; start the container with `--cap-add SYS_PTRACE`",
                            pid, stat.name);
    return sampler_fail(error, SAMPLER_ERROR_DENIED,
                        "no permission to inspect process %d (%s): it is another user's or has "
                        "changed its privileges, which takes CAP_SYS_PTRACE; run `sudo ptop -p %d`",
                        pid, stat.name, pid);
}

int64_t kernel_setting(const char *name, int64_t absent)
{
    g_autofree char *path = g_build_filename("/proc/sys", name, NULL);
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : absent;
}
