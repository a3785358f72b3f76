// The user who ran ptop through sudo. Started commands, hooks and saved files belong to them.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count;
    char *name, *home; // NULL if the user is not in the password database
} InvokingUser;

// NULL unless ptop runs as root under sudo. Any thread may call it; the result lasts for ever.
const InvokingUser *invoking_user(void);
// Hands an open file or folder to the invoking user, if there is one.
bool invoking_user_give(int fd);
// Sets HOME, USER and LOGNAME for the invoking user, as g_environ_setenv() would.
char **invoking_user_environ(char **environment);
// For a forked child, and safe there: becomes `user`, unless that is NULL.
bool invoking_user_become(const InvokingUser *user);
