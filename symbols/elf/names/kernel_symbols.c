#include "symbols/elf/names/sources.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Padding before each function, and marks that share an address with one.
static bool is_no_function(const char *name)
{
    return name[0] == '_' &&
           (g_str_has_prefix(name, "__pfx_") || g_str_has_prefix(name, "__cfi_") ||
            g_str_has_suffix(name, "_text_start") || g_str_has_suffix(name, "_text_end"));
}

// A line is "ADDRESS TYPE NAME", and for a module's symbol "\t[MODULE]".
static void add_line(SymbolTable *table, char *line, FILE *names, uint32_t *names_size)
{
    char *rest = strchr(line, ' ');
    if (!rest || strlen(rest) < 4 || !strchr("TtWw", rest[1]))
        return;
    char *name = rest + 3;
    size_t length = strcspn(name, "\t\n");
    name[length] = '\0';
    uint64_t address = is_no_function(name) ? 0 : strtoull(line, NULL, 16);
    if (address < table->base)
        return;
    SymbolEntry entry = {.name = *names_size};
    if (rest[1] == 't') {
        entry.binding = BINDING_LOCAL;
        entry.unit = table->entries->len + 1;
    }
    symbol_table_add(table, address, 0, entry);
    *names_size += (uint32_t)fwrite(name, 1, length + 1, names);
}

PooledFile *add_kernel_symbols(SymbolTable *table, FilePool *pool, GError **error)
{
    int fd = memory_file_new("", 0);
    FILE *names = fd < 0 ? NULL : fdopen(fd, "w");
    if (!names) {
        symbols_fail(error, "no descriptor is left to keep its names in");
        return NULL;
    }
    PooledFile *file = file_pool_add(pool, fcntl(fd, F_DUPFD_CLOEXEC, 0), NULL);
    symbol_table_add_source(table, (StringSource){.file = file});
    table->lacks_units = true;

    FILE *list = fopen("/proc/kallsyms", "re");
    g_autofree char *line = NULL;
    size_t capacity = 0;
    uint32_t names_size = 0;
    // In a threaded program, stdio would lock for each of these many calls.
    __fsetlocking(names, FSETLOCKING_BYCALLER);
    if (list)
        __fsetlocking(list, FSETLOCKING_BYCALLER);
    while (list && getline(&line, &capacity, list) > 0)
        add_line(table, line, names, &names_size);
    if (list)
        fclose(list);
    fclose(names);
    if (table->entries->len == 0)
        symbols_fail(error, "/proc/kallsyms hides its addresses; run ptop with sudo, or set "
                            "kernel.kptr_restrict below 2");
    return file;
}
