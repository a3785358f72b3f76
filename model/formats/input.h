// What the readers share: a window on a stream that may be gzipped, and the limits on its content.
#pragma once

#include "model/formats/formats.h"

typedef struct Input Input;

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

// The stream and the options must outlast the input.
Input *input_new(FILE *stream, const ReadOptions *options);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

// Shows the bytes ahead, until the next peek: at least `wanted` of them, unless the input ends.
bool input_peek(Input *input, size_t wanted, Bytes *ahead, GError **error);
// Moves past bytes that the last peek showed.
void input_skip(Input *input, size_t count);
// Whether a peek has failed, which is the fault of the stream and not of its content.
bool input_has_failed(const Input *input);

// Sets an error in FORMATS_ERROR, and returns false.
bool refuse(GError **error, FormatsError code, const char *format, ...) G_GNUC_PRINTF(3, 4);
// Refuses a count of `things` that is over its limit.
bool within_limit(uint64_t count, uint64_t limit, const char *things, GError **error);
// Adds weight × factor to a running total, and refuses one that pprof could not hold.
bool count_weight(uint64_t *total, uint64_t weight, uint64_t factor, GError **error);
// A new frame, for code that has only a name.
Frame frame_without_address(Profile *profile, ModuleId module);

// The readers. Each fills an empty profile.
bool folded_read(Input *input, const ReadOptions *options, Profile *profile, GError **error);
bool pprof_read(Input *input, const ReadOptions *options, Profile *profile, GError **error);
