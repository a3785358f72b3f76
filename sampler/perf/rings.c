#include "sampler/perf/rings.h"

#include "sampler/error.h"
#include "sampler/process.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

enum { SMALLEST_RING = 64 * 1024, LARGEST_RECORD = 64 * 1024 };
enum { CACHE_LINE = 64, PREFETCHED_BYTES = 1024 };

typedef struct {
    int cpu, fd;
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    uint64_t tail;
    uint64_t due;  // a drain goes on until here
    uint64_t head; // and may look ahead until here
    uint64_t next_time;
} Ring;

struct RingSet {
    Ring *rings;
    uint32_t count;
    size_t ring_size, page_size;
    uint64_t unwrapped[LARGEST_RECORD / sizeof(uint64_t)];
};

static int open_event(struct perf_event_attr attr, pid_t tid, int cpu)
{
    attr.size = sizeof attr;
    attr.sample_type |= COMMON_FIELDS;
    attr.sample_id_all = 1;
    attr.use_clockid = 1;
    attr.clockid = CLOCK_MONOTONIC;
    return (int)syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_open_dummy(pid_t tid, int cpu)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    return open_event(attr, tid, cpu);
}

static void unmap_rings(RingSet *set)
{
    for (uint32_t i = 0; i < set->count; i++) {
        if (set->rings[i].control)
            munmap(g_steal_pointer(&set->rings[i].control), set->page_size + set->ring_size);
    }
}

static bool map_rings(RingSet *set)
{
    for (uint32_t i = 0; i < set->count; i++) {
        Ring *ring = &set->rings[i];
        uint8_t *start = mmap(NULL, set->page_size + set->ring_size, PROT_READ | PROT_WRITE,
                              MAP_SHARED, ring->fd, 0);
        if (start == MAP_FAILED) {
            unmap_rings(set);
            return false;
        }
        ring->control = (struct perf_event_mmap_page *)start;
        ring->data = start + set->page_size;
    }
    return true;
}

// A user's rings share one allowance per CPU, and each process adds its own limit. Half of the
// shared part is left for the user's other programs.
static size_t affordable_ring_size(uint32_t ring_count)
{
    struct rlimit limit;
    if (geteuid() == 0 || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return SIZE_MAX;
    size_t shared = (size_t)kernel_setting("kernel/perf_event_mlock_kb", 516) * 1024;
    return shared / 2 + limit.rlim_cur / ring_count;
}

// The rings belong to events on ptop itself, so they outlive any thread of the target.
static bool open_ring_owners(RingSet *set, GError **error)
{
    int cpus = get_nprocs_conf();
    set->rings = g_new0(Ring, (size_t)cpus);
    for (int cpu = 0; cpu < cpus; cpu++) {
        // glibc counts CPUs that are offline, too.
        int fd = perf_open_dummy(getpid(), cpu);
        if (fd >= 0)
            set->rings[set->count++] = (Ring){.cpu = cpu, .fd = fd};
        else if (errno != ENODEV)
            break;
        if (cpu + 1 == cpus && set->count > 0)
            return true;
    }
    const char *cause = g_strerror(errno);
    int64_t paranoid = kernel_setting("kernel/perf_event_paranoid", 0);
    if (errno == EACCES && paranoid > 2)
        return sampler_fail(error, SAMPLER_ERROR_DENIED,
                            "perf events are forbidden: kernel.perf_event_paranoid is %d; allow "
                            "them with `sudo sysctl kernel.perf_event_paranoid=2`",
                            (int)paranoid);
    return sampler_fail(error, SAMPLER_ERROR_DENIED,
                        "perf_event_open failed (%s); in a container, allow it with "
                        "`--cap-add PERFMON` or in the seccomp profile",
                        cause);
}

RingSet *ring_set_new(size_t wanted, GError **error)
{
    g_autoptr(RingSet) set = g_new0(RingSet, 1);
    set->page_size = (size_t)sysconf(_SC_PAGESIZE);
    if (!open_ring_owners(set, error))
        return NULL;
    size_t most = MAX(MIN(wanted, affordable_ring_size(set->count)), SMALLEST_RING);
    set->ring_size = (size_t)1 << g_bit_nth_msf(most, -1);
    for (; set->ring_size >= SMALLEST_RING; set->ring_size /= 2) {
        if (map_rings(set))
            return g_steal_pointer(&set);
    }
    g_set_error(error, SAMPLER_ERROR, SAMPLER_ERROR_DENIED,
                "too little locked memory is left for perf's rings; raise it with `ulimit -l 8192` "
                "or kernel.perf_event_mlock_kb");
    return NULL;
}

void ring_set_free(RingSet *set)
{
    unmap_rings(set);
    for (uint32_t i = 0; i < set->count; i++)
        close(set->rings[i].fd);
    g_free(set->rings);
    g_free(set);
}

size_t ring_set_ring_size(const RingSet *set)
{
    return set->ring_size;
}

uint32_t ring_set_count(const RingSet *set)
{
    return set->count;
}

int ring_set_open_event(const RingSet *set, uint32_t ring, const struct perf_event_attr *attr,
                        pid_t tid)
{
    int fd = open_event(*attr, tid, set->rings[ring].cpu);
    if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, set->rings[ring].fd) != 0) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

void ring_set_add_poll_fds(const RingSet *set, GArray *poll_fds)
{
    for (uint32_t i = 0; i < set->count; i++) {
        struct pollfd entry = {.fd = set->rings[i].fd, .events = POLLIN};
        g_array_append_val(poll_fds, entry);
    }
}

// Records are aligned to 8 bytes, so no field of that size wraps around.
static const void *ring_at(const RingSet *set, const Ring *ring, uint64_t position)
{
    return ring->data + (position & (set->ring_size - 1));
}

static void peek_time(const RingSet *set, Ring *ring)
{
    if (ring->tail >= ring->head)
        return;
    const struct perf_event_header *header = ring_at(set, ring, ring->tail);
    uint64_t offset = record_time_offset(header);
    ring->next_time = *(const uint64_t *)ring_at(set, ring, ring->tail + offset);
}

static const void *whole_record(RingSet *set, const Ring *ring, size_t size)
{
    const uint8_t *start = ring_at(set, ring, ring->tail);
    size_t before_end = set->ring_size - (size_t)(start - ring->data);
    if (size <= before_end)
        return start;
    uint8_t *copy = (uint8_t *)set->unwrapped;
    memcpy(copy, start, before_end);
    memcpy(copy + before_end, ring->data, size - before_end);
    return copy;
}

// The ring with the oldest record, or NULL once all that was due has been read.
static Ring *oldest_ring(RingSet *set)
{
    Ring *oldest = NULL;
    bool any_due = false;
    for (Ring *ring = set->rings; ring < set->rings + set->count; ring++) {
        any_due |= ring->tail < ring->due;
        if (ring->tail < ring->head && (!oldest || ring->next_time < oldest->next_time))
            oldest = ring;
    }
    return any_due ? oldest : NULL;
}

// Another CPU wrote the next record, on a page of its own, so reading it takes longer than using
// it.
static void prefetch_record(const RingSet *set, const Ring *ring, uint64_t position)
{
    for (uint64_t at = position - CACHE_LINE; at < MIN(position + PREFETCHED_BYTES, ring->head);
         at += CACHE_LINE)
        __builtin_prefetch(ring_at(set, ring, at));
}

size_t ring_set_drain(RingSet *set, void (*visit)(void *data, const Record *record), void *data)
{
    // Whatever led to a record seen in the first pass, such as its library's mapping on another
    // CPU, is sure to be seen in the second.
    for (Ring *ring = set->rings; ring < set->rings + set->count; ring++)
        ring->due = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    for (Ring *ring = set->rings; ring < set->rings + set->count; ring++) {
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        peek_time(set, ring);
    }

    size_t count = 0;
    for (Ring *ring; (ring = oldest_ring(set)); count++) {
        size_t size = ((const struct perf_event_header *)ring_at(set, ring, ring->tail))->size;
        prefetch_record(set, ring, ring->tail + size);
        Record record;
        if (record_decode(whole_record(set, ring, size), &record)) {
            record.ring = (uint32_t)(ring - set->rings);
            visit(data, &record);
        }
        ring->tail += size;
        __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
        peek_time(set, ring);
    }
    return count;
}
