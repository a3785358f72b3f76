#include "sampler/invoking_user.h"

#include "symbols/lock.h"

#include <glib.h>
#include <grp.h>
#include <pwd.h>
#include <stdint.h>
#include <unistd.h>

static bool id_from_environment(const char *variable, guint64 *id)
{
    const char *text = g_getenv(variable);
    return text && g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, id, NULL);
}

static const InvokingUser *find_invoking_user(void)
{
    static InvokingUser user;
    guint64 uid = 0, gid = 0;
    if (geteuid() != 0 || !id_from_environment("SUDO_UID", &uid) ||
        !id_from_environment("SUDO_GID", &gid) || uid == 0)
        return NULL;
    user.uid = (uid_t)uid;
    user.gid = (gid_t)gid;

    struct passwd entry, *found = NULL;
    char strings[4096];
    if (getpwuid_r(user.uid, &entry, strings, sizeof strings, &found) == 0 && found) {
        user.name = g_strdup(entry.pw_name);
        user.home = g_strdup(entry.pw_dir);
        while (getgrouplist(user.name, user.gid, user.groups, &user.group_count) < 0)
            user.groups = g_renew(gid_t, user.groups, (gsize)user.group_count);
    }
    return &user;
}

const InvokingUser *invoking_user(void)
{
    static Once once;
    static const InvokingUser *user;
    if (once_begin(&once)) {
        user = find_invoking_user();
        once_end(&once);
    }
    return user;
}

bool invoking_user_give(int fd)
{
    const InvokingUser *user = invoking_user();
    return !user || fchown(fd, user->uid, user->gid) == 0;
}

char **invoking_user_environ(char **environment)
{
    const InvokingUser *user = invoking_user();
    if (!user || !user->name)
        return environment;
    environment = g_environ_setenv(environment, "HOME", user->home, TRUE);
    environment = g_environ_setenv(environment, "USER", user->name, TRUE);
    return g_environ_setenv(environment, "LOGNAME", user->name, TRUE);
}

bool invoking_user_become(const InvokingUser *user)
{
    return !user || (setgroups((size_t)user->group_count, user->groups) == 0 &&
                     setgid(user->gid) == 0 && setuid(user->uid) == 0);
}
