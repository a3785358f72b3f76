// Reads a thread's stack: from the capture's copy, and past that from the live process.
// One thread at a time may use a reader.
#pragma once

#include "sampler/capture.h"

#include <string.h>

#define ANCHOR_COUNT 4

typedef enum {
    STACK_COPY_ONLY, // so far
    STACK_LIVE,
    STACK_TOO_LATE,
    STACK_DENIED,
} StackAccess;

typedef struct {
    uint64_t start;
    size_t word_starts; // how many addresses from `start` on begin a whole word
    const uint8_t *bytes;
} StackPiece;

typedef struct {
    const Capture *capture;
    StackPiece copy, live;
    uint8_t *buffer;
    size_t next_read_size;
    StackAccess access;
    uint64_t read_ns; // when the live stack was last read
    // The last return addresses that were found in the copy. The running process's stack is read
    // only if they are still in place, or else moved within the same function.
    uint64_t anchors[ANCHOR_COUNT];
    size_t anchors_seen;
    bool (*same_function)(void *data, uint64_t address, uint64_t other);
    void *data;
} StackReader;

// Copies from a process, and returns how many bytes there were; 0 with errno if none.
size_t read_process(pid_t tid, uint64_t address, void *buffer, size_t size);

// A reader starts zeroed, but for `same_function` and its `data`.
void stack_reader_begin(StackReader *reader, const Capture *capture);
void stack_reader_clear(StackReader *reader);
bool stack_read_live(StackReader *reader, uint64_t address, uint64_t *word);

static inline bool piece_read(const StackPiece *piece, uint64_t address, uint64_t *word)
{
    if (address - piece->start >= piece->word_starts)
        return false;
    memcpy(word, piece->bytes + (address - piece->start), sizeof *word);
    return true;
}

static inline bool stack_read(StackReader *reader, uint64_t address, uint64_t *word)
{
    return piece_read(&reader->copy, address, word) || piece_read(&reader->live, address, word) ||
           stack_read_live(reader, address, word);
}

static inline bool stack_read_return_address(StackReader *reader, uint64_t address, uint64_t *word)
{
    if (!piece_read(&reader->copy, address, word))
        return stack_read(reader, address, word);
    reader->anchors[reader->anchors_seen++ % ANCHOR_COUNT] = address;
    return true;
}

// True once something was read that may have changed since the capture.
static inline bool stack_is_joined(const StackReader *reader)
{
    return reader->access == STACK_LIVE && !reader->capture->at_rest;
}
