// Writes a gzipped pprof file a few fields at a time: protobuf reads messages in a row as one.
#pragma once

#include "model/formats/pprof.pb-c.h"

#include <glib.h>
#include <stdio.h>

typedef struct PprofOutput PprofOutput;

// The stream stays the caller's, and holds any error.
PprofOutput *pprof_output_new(FILE *stream);
// Ends the file with its strings, and frees the output.
void pprof_output_finish(PprofOutput *output);

// The index of a string, which must outlast the output. NULL counts as "".
uint64_t pprof_output_string(PprofOutput *output, const char *text);
void pprof_output_fields(PprofOutput *output, const Pprof__Profile *fields);

// Writes one entry of a repeated field: PPROF_OUTPUT_ENTRY(output, samples, &sample).
#define PPROF_OUTPUT_ENTRY(output, field, entry)                                                   \
    do {                                                                                           \
        Pprof__Profile fields_ = PPROF__PROFILE__INIT;                                             \
        __typeof__(*fields_.field) entry_ = (entry);                                               \
        fields_.n_##field = 1;                                                                     \
        fields_.field = &entry_;                                                                   \
        pprof_output_fields(output, &fields_);                                                     \
    } while (0)
