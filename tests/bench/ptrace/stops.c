// What the ptrace engine costs its target, as the target itself sees it.
#include "tests/e2e/ptrace/sensitive.h"
#include "tests/support/bench.h"

#include <libunwind-ptrace.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define SECONDS 3

// As a profiler on libunwind-ptrace's own accessors would, with its cache on.
static void sample_with_stock_libunwind(pid_t pid)
{
    unw_addr_space_t cache = unw_create_addr_space(&_UPT_accessors, 0);
    unw_set_caching_policy(cache, UNW_CACHE_GLOBAL);
    void *thread = _UPT_create(pid);
    assert_int_equal(ptrace(PTRACE_SEIZE, pid, NULL, NULL), 0);
    size_t depth = 0;
    for (double end = bench_seconds() + SECONDS;; g_usleep(1000)) {
        ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
        waitpid(pid, NULL, 0);
        if (bench_seconds() > end)
            break;
        unw_cursor_t cursor;
        unw_init_remote(&cursor, cache, thread);
        for (depth = 1; unw_step(&cursor) > 0;)
            depth++;
        ptrace(PTRACE_CONT, pid, NULL, NULL);
    }
    ptrace(PTRACE_DETACH, pid, NULL, NULL);
    _UPT_destroy(thread);
    unw_destroy_addr_space(cache);
    bench_figure("frames", (double)depth, "");
}

static void sample_with_ptop(pid_t pid)
{
    g_free(shell_output("ptop record --engine ptrace -d %d -o stops.pprof -p %d", SECONDS, pid));
}

static void leave_alone(G_GNUC_UNUSED pid_t pid)
{
    g_usleep(SECONDS * G_USEC_PER_SEC);
}

static json_t *observe(const char *mode, void (*sample)(pid_t))
{
    pid_t target = start_sensitive(mode);
    sample(target);
    return finish_sensitive(target);
}

static double figure(json_t *noticed, const char *field)
{
    return (double)noticed_count(noticed, field);
}

int main(void)
{
    bench_heading("The ptrace engine");
    g_autoptr(json_t) stock = observe("gaps", sample_with_stock_libunwind);
    g_autoptr(json_t) ours = observe("gaps", sample_with_ptop);
    bench_ratio("median stop", figure(ours, "median_ns") / 1000, "stock libunwind-ptrace",
                figure(stock, "median_ns") / 1000, "µs", 1.0 / 3);

    g_autoptr(json_t) alone = observe("waits", leave_alone);
    g_autoptr(json_t) waits = observe("waits", sample_with_ptop);
    bench_at_most("calls that fail with EINTR", figure(waits, "interrupted"), 0, "");
    bench_ratio("mean wait with a 2 ms timeout", figure(waits, "mean_wait_us"), "no profiler",
                figure(alone, "mean_wait_us"), "µs", 0);

    g_autoptr(json_t) writes = observe("writes", sample_with_ptop);
    bench_figure("1 MB writes to a pipe that return early",
                 100 * figure(writes, "cut_short") / figure(writes, "calls"), "%");
    return 0;
}
