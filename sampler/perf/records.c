#include "sampler/perf/records.h"

#include "sampler/perf/registers_x86_64.h"

#include <sys/sysmacros.h>

typedef struct {
    uint64_t id;
    uint32_t pid, tid;
    uint64_t time;
} SampleStart;
typedef struct {
    uint32_t pid, tid;
    uint64_t time, id;
} RecordEnd;

typedef struct {
    uint32_t pid, tid;
    uint64_t start, length, file_offset;
    uint32_t major, minor;
    uint64_t inode, inode_generation;
    uint32_t protection, flags;
    char path[];
} MappingBody;
typedef struct {
    uint32_t pid, tid;
    char name[];
} NameBody;
typedef struct {
    uint32_t pid, parent_pid, tid, parent_tid;
} TaskBody;
typedef struct {
    uint64_t id, count;
} LostBody;

size_t record_time_offset(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_SAMPLE
               ? sizeof *header + offsetof(SampleStart, time)
               : header->size - sizeof(RecordEnd) + offsetof(RecordEnd, time);
}

bool record_decode(const struct perf_event_header *header, Record *record)
{
    if (header->size < sizeof *header + sizeof(SampleStart) || header->size % sizeof(uint64_t))
        return false;
    *record = (Record){
        .type = header->type,
        .misc = header->misc,
        .body = (const uint8_t *)(header + 1),
        .body_size = header->size - sizeof *header - sizeof(SampleStart),
    };
    SampleStart common;
    if (header->type == PERF_RECORD_SAMPLE) {
        common = *(const SampleStart *)record->body;
        record->body += sizeof common;
    } else {
        const RecordEnd *end = (const void *)(record->body + record->body_size);
        common = (SampleStart){.id = end->id, .pid = end->pid, .tid = end->tid, .time = end->time};
    }
    record->event_id = common.id;
    record->pid = (pid_t)common.pid;
    record->tid = (pid_t)common.tid;
    record->time_ns = common.time;
    return true;
}

static void read_chain(Cursor *body, RunningSample *sample)
{
    // A record has fewer words than the bound, which keeps the product from overflowing.
    uint64_t claimed = cursor_word(body);
    Cursor bytes = cursor_take(body, MIN(claimed, UINT16_MAX) * sizeof(uint64_t));
    const uint64_t *chain = (const uint64_t *)bytes.at;
    size_t length = cursor_left(&bytes) / sizeof *chain, kernel_end = 0;
    while (kernel_end < length && chain[kernel_end] != (uint64_t)PERF_CONTEXT_USER)
        kernel_end++;
    if (kernel_end > 0 && chain[0] == (uint64_t)PERF_CONTEXT_KERNEL) {
        sample->kernel_frames = chain + 1;
        sample->kernel_depth = kernel_end - 1;
    }
    if (kernel_end < length) {
        sample->capture.frame_chain = chain + kernel_end + 1;
        sample->capture.frame_chain_size = length - kernel_end - 1;
    }
}

bool record_read_sample(const Record *record, RunningSample *sample)
{
    *sample = (RunningSample){
        .capture = {.pid = record->pid, .tid = record->tid, .time_ns = record->time_ns}};
    Cursor body = cursor_over(record->body, record->body_size);
    read_chain(&body, sample);
    perf_read_registers(&body, &sample->capture.registers);
    Cursor window = cursor_take(&body, cursor_word(&body));
    if (cursor_left(&window) > 0) {
        uint64_t copied = cursor_word(&body);
        sample->capture.stack = window.at;
        sample->capture.stack_size = MIN(copied, cursor_left(&window));
    }
    return !body.failed;
}

static bool has_text_at(const Record *record, size_t offset)
{
    return record->body_size > offset &&
           memchr(record->body + offset, 0, record->body_size - offset);
}

bool record_read_mapping(const Record *record, pid_t *pid, Mapping *mapping)
{
    const MappingBody *body = (const void *)record->body;
    if (!has_text_at(record, sizeof *body))
        return false;
    *pid = (pid_t)body->pid;
    *mapping = (Mapping){
        .start = body->start,
        .end = body->start + body->length,
        .file_offset = body->file_offset,
        .device = makedev(body->major, body->minor),
        .inode = body->inode,
        .path = g_str_equal(body->path, "//anon") ? "" : body->path,
    };
    return mapping->end > mapping->start;
}

bool record_read_name(const Record *record, pid_t *pid, pid_t *tid, const char **name)
{
    const NameBody *body = (const void *)record->body;
    if (!has_text_at(record, sizeof *body))
        return false;
    *pid = (pid_t)body->pid;
    *tid = (pid_t)body->tid;
    *name = body->name;
    return true;
}

bool record_read_birth(const Record *record, Birth *birth)
{
    const TaskBody *body = (const void *)record->body;
    if (record->body_size < sizeof *body)
        return false;
    *birth = (Birth){.pid = (pid_t)body->pid,
                     .tid = (pid_t)body->tid,
                     .parent_pid = (pid_t)body->parent_pid,
                     .parent_tid = (pid_t)body->parent_tid,
                     .time_ns = record->time_ns};
    return true;
}

uint64_t record_read_lost(const Record *record)
{
    const LostBody *body = (const void *)record->body;
    return record->body_size < sizeof *body ? 0 : body->count;
}
