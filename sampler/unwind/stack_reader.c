#include "sampler/unwind/stack_reader.h"

#include <errno.h>
#include <sys/uio.h>

#define LATEST_READ_NS (250 * NS_PER_MS)
#define FIRST_READ_SIZE (8 << 10)
#define LARGEST_READ_SIZE (128 << 10)
// A frame's saved registers lie just below its return address.
#define READ_BEHIND 64
#define FRAMES_PER_ANCHOR 8

size_t read_process(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size}, remote = {(void *)address, size};
    ssize_t count = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    return count < 0 ? 0 : (size_t)count;
}

static StackPiece piece_of(uint64_t start, const uint8_t *bytes, size_t size)
{
    return (StackPiece){.start = start, .bytes = bytes, .word_starts = size < 8 ? 0 : size - 7};
}

void stack_reader_begin(StackReader *reader, const Capture *capture)
{
    reader->capture = capture;
    reader->copy =
        piece_of(capture->registers.value[REGISTER_SP], capture->stack, capture->stack_size);
    reader->live.word_starts = 0;
    reader->access = STACK_COPY_ONLY;
    reader->anchors_seen = 0;
}

void stack_reader_clear(StackReader *reader)
{
    g_clear_pointer(&reader->buffer, g_free);
}

static StackAccess failure(void)
{
    return errno == EPERM || errno == ENOSYS ? STACK_DENIED : STACK_TOO_LATE;
}

// The innermost frames change all the time and say nothing of the outer ones, so a short walk has
// only one anchor.
static StackAccess check_anchors(const StackReader *reader)
{
    size_t count = MIN(1 + reader->anchors_seen / FRAMES_PER_ANCHOR, ANCHOR_COUNT);
    count = MIN(count, reader->anchors_seen);
    uint64_t then[ANCHOR_COUNT] = {0}, now[ANCHOR_COUNT] = {0};
    struct iovec local = {now, count * sizeof *now}, remote[ANCHOR_COUNT];
    for (size_t i = 0; i < count; i++) {
        uint64_t address = reader->anchors[(reader->anchors_seen - 1 - i) % ANCHOR_COUNT];
        remote[i] = (struct iovec){(void *)address, sizeof *now};
        piece_read(&reader->copy, address, &then[i]);
    }
    if (count && process_vm_readv(reader->capture->tid, &local, 1, remote, count, 0) < 0)
        return failure();
    for (size_t i = 0; i < count; i++) {
        if (then[i] != now[i])
            return reader->same_function(reader->data, then[i], now[i]) ? STACK_LIVE
                                                                        : STACK_TOO_LATE;
    }
    return STACK_LIVE;
}

bool stack_read_live(StackReader *reader, uint64_t address, uint64_t *word)
{
    const Capture *capture = reader->capture;
    if (reader->access == STACK_COPY_ONLY && capture->at_rest)
        reader->access = STACK_LIVE;
    else if (reader->access == STACK_COPY_ONLY)
        reader->access = monotonic_ns() > capture->time_ns + LATEST_READ_NS ? STACK_TOO_LATE
                                                                            : check_anchors(reader);
    if (reader->access != STACK_LIVE)
        return false;

    if (!reader->buffer)
        reader->buffer = g_malloc(LARGEST_READ_SIZE);
    // Read more at a time while the frames lie close together.
    bool adjacent = reader->live.word_starts &&
                    address - reader->live.start < reader->live.word_starts + FIRST_READ_SIZE;
    reader->next_read_size =
        adjacent ? MIN(2 * reader->next_read_size, LARGEST_READ_SIZE) : FIRST_READ_SIZE;
    // The page before may be unmapped.
    uint64_t start = address - MIN(address % 4096, READ_BEHIND);
    size_t size = read_process(capture->tid, start, reader->buffer, reader->next_read_size);
    if (size == 0 && errno != EFAULT)
        reader->access = failure();
    reader->read_ns = monotonic_ns();
    reader->live = piece_of(start, reader->buffer, size);
    return piece_read(&reader->live, address, word);
}
