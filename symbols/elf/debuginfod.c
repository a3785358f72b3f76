#include "symbols/elf/debuginfod.h"

#include "symbols/elf/file_pool.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

// The library is loaded only when asked for: with curl and TLS it takes megabytes at start-up.
#define LIBRARY "libdebuginfod.so.1"
#define CALL(library, function, ...) ((typeof(&(function)))dlsym(library, #function))(__VA_ARGS__)

static void *load_library(void)
{
    return dlopen(LIBRARY, RTLD_LAZY | RTLD_NODELETE);
}

static int is_cancelled(debuginfod_client *client, G_GNUC_UNUSED long done, G_GNUC_UNUSED long all)
{
    void *library = load_library();
    gint *cancelled = CALL(library, debuginfod_get_user_data, client);
    dlclose(library);
    return g_atomic_int_get(cancelled);
}

char *debuginfod_fetch(const char *build_id, gint *cancelled, GError **error)
{
    if (g_atomic_int_get(cancelled))
        return NULL;
    void *library = load_library();
    debuginfod_client *client = library ? CALL(library, debuginfod_begin, ) : NULL;
    if (!client) {
        symbols_fail(error, "--debuginfod needs " LIBRARY "; install it");
        return NULL;
    }
    CALL(library, debuginfod_set_user_data, client, cancelled);
    CALL(library, debuginfod_set_progressfn, client, is_cancelled);
    char *path = NULL;
    int fd =
        CALL(library, debuginfod_find_debuginfo, client, (const unsigned char *)build_id, 0, &path);
    CALL(library, debuginfod_end, client);
    dlclose(library);
    if (fd >= 0)
        close(fd);
    else if (fd == -ENOSYS)
        symbols_fail(error, "--debuginfod has no server to ask; set DEBUGINFOD_URLS");
    else if (fd != -ENOENT && !g_atomic_int_get(cancelled))
        symbols_fail(error, "debuginfod failed: %s", g_strerror(-fd));
    return fd >= 0 ? path : NULL;
}
