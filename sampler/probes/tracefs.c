#include "sampler/probes/tracefs.h"

#include "sampler/error.h"
#include "sampler/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define GROUP_PREFIX "ptop_"

struct Tracefs {
    int root, events;
};

// A mount that is attached nowhere, and goes away with its descriptor.
static int mount_privately(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    int root = syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0
                   ? (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0)
                   : -1;
    close(context);
    return root;
}

static char *read_file(const Tracefs *tracefs, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%s", tracefs->root, name);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static bool command(const Tracefs *tracefs, const char *line)
{
    return write(tracefs->events, line, strlen(line)) >= 0;
}

void tracefs_undefine(Tracefs *tracefs, const char *name)
{
    g_autofree char *line = g_strdup_printf("-:%s\n", name);
    command(tracefs, line);
}

// The kernel refuses to remove an event in use, which guards a ptop in another PID namespace.
static void clear_dead_definitions(Tracefs *tracefs)
{
    g_autofree char *text = read_file(tracefs, "uprobe_events");
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        if (!g_str_has_prefix(*line, "p:" GROUP_PREFIX))
            continue;
        char *name = *line + strlen("p:"), *end = NULL;
        *strchrnul(name, ' ') = '\0';
        pid_t owner = (pid_t)g_ascii_strtoll(name + strlen(GROUP_PREFIX), &end, 10);
        if (*end == '/' && owner > 0 && process_has_exited(owner))
            tracefs_undefine(tracefs, name);
    }
}

// Takes over `root`. Opening the file without O_APPEND would erase everybody's definitions.
static Tracefs *open_at(int root)
{
    int events = root < 0 ? -1 : openat(root, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
    if (events >= 0)
        return g_memdup2(&(Tracefs){root, events}, sizeof(Tracefs));
    if (root >= 0)
        close(root);
    return NULL;
}

Tracefs *tracefs_open(void)
{
    Tracefs *tracefs = open_at(open("/sys/kernel/tracing", O_PATH | O_CLOEXEC));
    if (!tracefs)
        tracefs = open_at(mount_privately());
    if (tracefs)
        clear_dead_definitions(tracefs);
    return tracefs;
}

void tracefs_free(Tracefs *tracefs)
{
    close(tracefs->events);
    close(tracefs->root);
    g_free(tracefs);
}

char *tracefs_define(Tracefs *tracefs, const GPtrArray *sites, uint64_t *id, GError **error)
{
    g_autofree char *name = g_strdup_printf(GROUP_PREFIX "%d/probe_%08x", getpid(), g_random_int());
    int cause = 0;
    for (guint i = 0; i < sites->len && !cause; i++) {
        g_autofree char *line = g_strdup_printf("p:%s %s\n", name, (char *)sites->pdata[i]);
        cause = command(tracefs, line) ? 0 : errno;
    }
    g_autofree char *id_file = g_strdup_printf("events/%s/id", name);
    g_autofree char *id_text = cause ? NULL : read_file(tracefs, id_file);
    if (id_text) {
        *id = g_ascii_strtoull(id_text, NULL, 10);
        return g_steal_pointer(&name);
    }
    tracefs_undefine(tracefs, name);
    g_set_error(error, SAMPLER_ERROR, SAMPLER_ERROR_FAILED,
                "the kernel refused the uprobe (%s); it takes Linux 5.4 or later",
                g_strerror(cause ? cause : ENOENT));
    return NULL;
}
