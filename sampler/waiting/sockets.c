#include "sampler/waiting/sockets.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A server may have a million sockets, and the screen is waiting.
enum { MOST_ROWS = 5000 };

struct SocketNames {
    GHashTable *tables_read;
    GHashTable *by_link;
};

SocketNames *socket_names_new(void)
{
    SocketNames *names = g_new(SocketNames, 1);
    names->tables_read = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    names->by_link = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return names;
}

void socket_names_free(SocketNames *names)
{
    g_hash_table_unref(names->tables_read);
    g_hash_table_unref(names->by_link);
    g_free(names);
}

// The kernel prints an address as 32-bit words in the CPU's order, then ":" and the port.
static char *endpoint_name(const char *protocol, const char *endpoint)
{
    uint32_t words[4] = {0};
    size_t count = MIN(strcspn(endpoint, ":") / 8, G_N_ELEMENTS(words));
    for (size_t i = 0; i < count; i++) {
        g_autofree char *word = g_strndup(endpoint + 8 * i, 8);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    char address[INET6_ADDRSTRLEN] = "";
    inet_ntop(count == 1 ? AF_INET : AF_INET6, words, address, sizeof address);
    unsigned long port = strtoul(endpoint + 8 * count + 1, NULL, 16);
    return g_strdup_printf(count == 1 ? "%.3s %s:%lu" : "%.3s [%s]:%lu", protocol, address, port);
}

static void add_row(SocketNames *names, const char *protocol, const char *row)
{
    char inode[24], local[48], peer[48], path[112];
    char *name = NULL;
    if (g_str_equal(protocol, "unix")) {
        if (sscanf(row, "%*s %*s %*s %*s %*s %*s %23s %111[^\n]", inode, path) == 2)
            name = g_strconcat("unix ", path, NULL);
    } else if (sscanf(row, "%*s %47s %47s %*s %*s %*s %*s %*s %*s %23s", local, peer, inode) == 3 &&
               strchr(local, ':') && strchr(peer, ':')) {
        name = endpoint_name(protocol, g_str_has_suffix(peer, ":0000") ? local : peer);
    }
    if (name)
        g_hash_table_insert(names->by_link, g_strdup_printf("socket:[%s]", inode), name);
}

static void read_table(SocketNames *names, pid_t pid, const char *protocol)
{
    char *path = g_strdup_printf("/proc/%d/net/%s", pid, protocol);
    FILE *table = g_hash_table_add(names->tables_read, path) ? fopen(path, "re") : NULL;
    if (!table)
        return;
    char row[512];
    for (int i = 0; i < MOST_ROWS && fgets(row, sizeof row, table); i++)
        add_row(names, protocol, row);
    fclose(table);
}

const char *socket_names_find(SocketNames *names, pid_t pid, const char *link)
{
    static const char *const protocols[] = {"unix", "tcp", "tcp6", "udp", "udp6"};
    if (!g_str_has_prefix(link, "socket:"))
        return NULL;
    const char *name = g_hash_table_lookup(names->by_link, link);
    for (size_t i = 0; !name && i < G_N_ELEMENTS(protocols); i++) {
        read_table(names, pid, protocols[i]);
        name = g_hash_table_lookup(names->by_link, link);
    }
    return name;
}
