// The addresses of a process's sockets. One thread at a time may use a table.
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct SocketNames SocketNames;

SocketNames *socket_names_new(void);
void socket_names_free(SocketNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SocketNames, socket_names_free)

// For a descriptor's link such as "socket:[4711]": "tcp 127.0.0.1:5432", with the peer's address if
// it has one, else its own. NULL if it is no socket or unknown. The table owns the result.
const char *socket_names_find(SocketNames *names, pid_t pid, const char *link);
