// Profiles as bytes: snapshots, other producers' pprof files, and folded text.
//
// Any thread may call these functions, on a profile that no other thread is writing. Streams stay
// the caller's, who also learns of a failed write from them, with ferror().
#pragma once

#include "model/query.h"

#include <stdio.h>

#define SNAPSHOT_VERSION 1

// Input past any of these is refused.
#define MAX_INPUT_BYTES (UINT64_C(4) << 30) // after decompression
#define MAX_RECORD_BYTES (64U << 20)        // one line, or one pprof message
#define MAX_INPUT_DEPTH 1000000             // frames in one stack
#define MAX_INLINE_DEPTH 1000               // functions at one address
#define MAX_INPUT_STACKS 50000000           // nodes of the stack tree
#define MAX_INPUT_ENTRIES 5000000           // of one table: strings, functions, locations, ...
// Input may expand by this factor, and freely up to MAX_RECORD_BYTES.
#define MAX_EXPANSION 400

#define FORMATS_ERROR formats_error_quark()
GQuark formats_error_quark(void);
typedef enum {
    FORMATS_ERROR_UNREADABLE,
    FORMATS_ERROR_WRONG_KIND,
    FORMATS_ERROR_CORRUPT,
    FORMATS_ERROR_LIMIT,
    FORMATS_ERROR_VERSION,
    FORMATS_ERROR_SAMPLE_TYPE,
} FormatsError;

typedef struct {
    const char *path;        // for the commands that errors suggest; may be NULL
    const char *sample_type; // which of a pprof file's values, or the unit of folded weights
    // If not NULL, called now and then with the number of bytes taken from the stream so far.
    void (*progress)(void *data, uint64_t bytes);
    void *data;
} ReadOptions;

// Reads a profile in any format, gzipped or not. The stream may be a pipe, or from fmemopen().
Profile *formats_read(FILE *stream, const ReadOptions *options, GError **error);

// Writes gzipped pprof, with everything that pprof has no place for in an extension.
void snapshot_write(Profile *profile, FILE *stream);
// Writes one line for each distinct stack that passes the query's filter.
void folded_write(Query *query, FILE *stream);

// Appends a name with `replacement` for each of the bytes in `separators`, and '?' for each
// control character, so that it stays one field of one line.
void append_field(GString *line, const char *name, const char *separators, char replacement);
