// The kernel's ring records, one after another.
#include "sampler/perf/records.h"
#include "sampler/probes/trap.h"
#include "symbols/unwind/cursor.h"
#include "tests/fuzz/harness.h"

#define ID_PID_TIME 1, UINT64_C(7) << 32 | 7, 1000
#define PID_TIME_ID UINT64_C(7) << 32 | 7, 1000, 1
#define ADD_RECORD(seeds, type, ...)                                                               \
    add_record(seeds, type, (const uint64_t[]){__VA_ARGS__},                                       \
               sizeof((const uint64_t[]){__VA_ARGS__}))

static void add_record(GPtrArray *seeds, uint32_t type, const uint64_t *words, size_t size)
{
    struct perf_event_header header = {.type = type, .size = (uint16_t)(sizeof header + size)};
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (void *)&header, sizeof header);
    g_byte_array_append(bytes, (const void *)words, (guint)size);
    g_ptr_array_add(seeds, g_byte_array_free_to_bytes(bytes));
}

void harness_add_seeds(GPtrArray *seeds)
{
    ADD_RECORD(seeds, PERF_RECORD_SAMPLE, ID_PID_TIME, 4, (uint64_t)PERF_CONTEXT_KERNEL, 0x10,
               (uint64_t)PERF_CONTEXT_USER, 0x20, PERF_SAMPLE_REGS_ABI_64, 0, 1, 2, 3, 4, 5, 6, 7,
               8, 9, 10, 11, 12, 13, 14, 15, 16, 16, 0x30, 0x40, 8);
    ADD_RECORD(seeds, PERF_RECORD_MMAP2, 7, 0x1000, 0x2000, 0, 8, 9, 0, 5, 0x612f, PID_TIME_ID);
    ADD_RECORD(seeds, PERF_RECORD_COMM, 7, 0x6261, PID_TIME_ID);
    ADD_RECORD(seeds, PERF_RECORD_FORK, 7, 8, 1000, PID_TIME_ID);
    ADD_RECORD(seeds, PERF_RECORD_LOST, 1, 5, PID_TIME_ID);
}

static void assert_inside(const Record *record, const void *part, size_t size)
{
    size_t offset = (size_t)((uintptr_t)part - (uintptr_t)record->body);
    g_assert_true(size == 0 || (size <= record->body_size && offset <= record->body_size - size));
}

static bool read_sample(const Record *record)
{
    uint32_t lookout;
    Sight sight;
    Trap trap = {.attr.sample_regs_user = record->event_id & 0xff03ff};
    if (trap_read(&trap, record, &lookout, &sight))
        assert_inside(record, sight.stack, sight.stack_size);
    RunningSample sample;
    if (!record_read_sample(record, &sample))
        return false;
    assert_inside(record, sample.kernel_frames, 8 * sample.kernel_depth);
    assert_inside(record, sample.capture.frame_chain, 8 * sample.capture.frame_chain_size);
    assert_inside(record, sample.capture.stack, sample.capture.stack_size);
    return true;
}

static bool read_body(const Record *record)
{
    pid_t pid, tid;
    Mapping mapping = {.path = NULL};
    const char *name = NULL;
    bool sound = record->type == PERF_RECORD_SAMPLE  ? read_sample(record)
                 : record->type == PERF_RECORD_MMAP2 ? record_read_mapping(record, &pid, &mapping)
                 : record->type == PERF_RECORD_COMM  ? record_read_name(record, &pid, &tid, &name)
                 : record->type == PERF_RECORD_FORK  ? record_read_birth(record, &(Birth){0})
                                                     : record_read_lost(record) > 0;
    name = name ? name : mapping.path;
    assert_inside(record, name, name && *name ? strlen(name) + 1 : 0);
    return sound;
}

bool harness_run(const uint8_t *data, size_t size)
{
    Cursor ring = cursor_over(data, size);
    while (cursor_left(&ring) >= sizeof(struct perf_event_header)) {
        struct perf_event_header header;
        memcpy(&header, ring.at, sizeof header);
        Cursor bytes = cursor_take(&ring, MAX(header.size, sizeof header));
        g_autofree void *whole = g_memdup2(bytes.at, cursor_left(&bytes));
        Record record;
        if (bytes.failed || !record_decode(whole, &record) || !read_body(&record))
            return false;
        g_assert_true(record_time_offset(&header) + sizeof record.time_ns <= header.size);
    }
    return true;
}
