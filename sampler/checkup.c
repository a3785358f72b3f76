#include "sampler/checkup.h"

#include "sampler/perf/rings.h"
#include "sampler/process.h"
#include "symbols/address_space.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FULL_RING = 4 << 20, ENOUGH_RING = 1 << 20, ENOUGH_THREADS = 2000 };

G_GNUC_PRINTF(5, 6)
static void add(GArray *checks, const char *subject, CheckResult result, const char *remedy,
                const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Check check = {subject, result, g_strdup_vprintf(format, arguments),
                   result == CHECK_FINE ? NULL : g_strdup(remedy)};
    va_end(arguments);
    g_array_append_val(checks, check);
}

static bool may_open(const RingSet *rings, struct perf_event_attr attr)
{
    attr.disabled = attr.exclude_hv = 1;
    attr.sample_period = 1000000;
    int fd = ring_set_open_event(rings, 0, &attr, getpid());
    return fd >= 0 && close(fd) == 0;
}

static bool kernel_addresses_show(void)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    bool shown = false;
    // The first lines may be per-CPU offsets, which are zero for everyone.
    char line[256];
    for (int i = 0; file && !shown && i < 2000 && fgets(line, sizeof line, file); i++)
        shown = line[0] != '0';
    if (file)
        fclose(file);
    return shown;
}

static void check_kernel_frames(GArray *checks, const RingSet *rings)
{
    const char *subject = "kernel frames";
    if (!may_open(rings, (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}))
        add(checks, subject, CHECK_LIMITED,
            "sudo ptop, or sudo sysctl kernel.perf_event_paranoid=1",
            "not allowed; time in the kernel shows as [unsampled]");
    else if (!kernel_addresses_show())
        add(checks, subject, CHECK_LIMITED, "sudo sysctl kernel.kptr_restrict=0",
            "sampled, but their names are withheld");
    else
        add(checks, subject, CHECK_FINE, NULL, "sampled and named");
}

static void check_probes(GArray *checks, const RingSet *rings)
{
    struct perf_event_attr breakpoint = {.type = PERF_TYPE_BREAKPOINT,
                                         .bp_type = HW_BREAKPOINT_X,
                                         .bp_addr = (uintptr_t)check_probes,
                                         .bp_len = sizeof(long),
                                         .exclude_kernel = 1};
    const char *subject = "exact probes";
    if (!rings)
        add(checks, subject, CHECK_LIMITED, NULL, "none: they need perf events");
    else if (geteuid() == 0 &&
             g_file_test("/sys/bus/event_source/devices/uprobe", G_FILE_TEST_EXISTS))
        add(checks, subject, CHECK_FINE, NULL, "uprobes, in any number");
    else
        add(checks, subject, CHECK_LIMITED, geteuid() ? "sudo ptop" : NULL, "%s",
            may_open(rings, breakpoint) ? "four hardware breakpoints" : "none");
}

static void check_rings(GArray *checks, const RingSet *rings)
{
    size_t size = ring_set_ring_size(rings);
    add(checks, "locked memory", size >= ENOUGH_RING ? CHECK_FINE : CHECK_LIMITED,
        "ulimit -l unlimited, or sudo sysctl kernel.perf_event_mlock_kb=4096",
        "%zu KB of ring for each of %u CPUs", size / 1024, ring_set_count(rings));
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    unsigned long threads = limit.rlim_max * 3 / 4 / ring_set_count(rings);
    add(checks, "descriptors", threads >= ENOUGH_THREADS ? CHECK_FINE : CHECK_LIMITED,
        "sudo prlimit --nofile=1048576 --pid $$", "enough for about %lu threads", threads);
}

// Returns 0 or an errno.
static int try_ptrace(void)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(5);
        pause();
        _exit(0);
    }
    int cause = child > 0 && ptrace(PTRACE_SEIZE, child, 0, 0) == 0 ? 0 : errno;
    if (child > 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    return cause;
}

static void check_ptrace(GArray *checks, bool has_perf)
{
    const char *subject = "ptrace";
    int cause = try_ptrace();
    int64_t scope = kernel_setting("kernel/yama/ptrace_scope", 0);
    const char *yama_remedy = scope < 3 ? "sudo ptop, or sudo sysctl kernel.yama.ptrace_scope=0"
                                        : "set kernel.yama.ptrace_scope below 3, and reboot";
    if (cause != 0)
        add(checks, subject, has_perf ? CHECK_LIMITED : CHECK_BROKEN,
            scope > 1 ? yama_remedy : "start the container with --cap-add SYS_PTRACE",
            "denied (%s)", g_strerror(cause));
    else if (scope > 0 && geteuid() != 0)
        add(checks, subject, CHECK_LIMITED, yama_remedy,
            "only for commands that ptop starts; so too for waiting and very deep stacks");
    else
        add(checks, subject, CHECK_FINE, NULL,
            "allowed, for the fallback engine, waiting and very deep stacks");
}

static void check_debug_information(GArray *checks)
{
    g_autoptr(ModuleSet) modules = module_set_new(&(ModuleSetOptions){0});
    g_autoptr(AddressSpace) space = address_space_new(modules, getpid());
    address_space_read_maps(space, NULL);
    uint64_t address = 0;
    Module *libc = address_space_resolve(space, (uintptr_t)getpid, &address);
    g_autoptr(GBytes) lines = libc ? module_load_debug_section(libc, ".debug_line") : NULL;
    add(checks, "debug files", lines ? CHECK_FINE : CHECK_LIMITED,
        "sudo apt-get install libc6-dbg, or ptop --debuginfod", "%s",
        lines ? "the C library has lines and inner names"
              : "the C library has only its public names");
}

static void check_clear(gpointer data)
{
    Check *check = data;
    g_free(check->finding);
    g_free(check->remedy);
}

GArray *checkup_run(void)
{
    GArray *checks = g_array_new(FALSE, FALSE, sizeof(Check));
    g_array_set_clear_func(checks, check_clear);
    g_autoptr(GError) refusal = NULL;
    g_autoptr(RingSet) rings = ring_set_new(FULL_RING, &refusal);
    if (rings) {
        add(checks, "perf events", CHECK_FINE, NULL, "allowed; targets are never stopped");
        check_kernel_frames(checks, rings);
        check_rings(checks, rings);
    } else {
        add(checks, "perf events", CHECK_LIMITED, NULL, "%s", refusal->message);
    }
    check_ptrace(checks, rings != NULL);
    check_probes(checks, rings);
    add(checks, "other users", geteuid() == 0 ? CHECK_FINE : CHECK_LIMITED, "sudo ptop", "%s",
        geteuid() == 0 ? "their processes may be profiled"
                       : "only your own processes may be profiled");
    check_debug_information(checks);
    return checks;
}
