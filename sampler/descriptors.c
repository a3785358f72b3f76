#include "sampler/descriptors.h"

#include "symbols/lock.h"

#include <sys/resource.h>

static struct rlimit original_limit;

void descriptors_raise_limit(void)
{
    static Once raised;
    if (!once_begin(&raised))
        return;
    if (getrlimit(RLIMIT_NOFILE, &original_limit) == 0)
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){original_limit.rlim_max, original_limit.rlim_max});
    once_end(&raised);
}

void descriptors_restore_limit(void)
{
    if (original_limit.rlim_max > 0)
        setrlimit(RLIMIT_NOFILE, &original_limit);
}

size_t descriptors_spare(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t taken = MIN(limit.rlim_cur / 4, 1024);
    g_autoptr(GDir) open_ones = g_dir_open("/proc/self/fd", 0, NULL);
    while (open_ones && g_dir_read_name(open_ones))
        taken++;
    return limit.rlim_cur > taken ? limit.rlim_cur - taken : 0;
}
