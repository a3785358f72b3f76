// Writes JSON as it goes. A Jansson tree of a large profile would take many times the profile's
// memory, and a deep one more stack than there is; Jansson still encodes every string.
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

// Start with only `stream` set, and end with json_stream_finish().
typedef struct {
    FILE *stream;
    bool needs_comma;
    GHashTable *encoded; // by the address of each string so far
} JsonStream;

// `key` is a plain word, or NULL in an array. `bracket` is the one that opens or closes.
void json_stream_open(JsonStream *json, const char *key, char bracket);
void json_stream_close(JsonStream *json, char bracket);
// The text must last, unchanged, as long as the stream. NULL is written as null.
void json_stream_string(JsonStream *json, const char *key, const char *text);
void json_stream_integer(JsonStream *json, const char *key, uint64_t value);
// Written as null unless it is finite.
void json_stream_real(JsonStream *json, const char *key, double value);
void json_stream_value(JsonStream *json, const char *key, const json_t *value);
void json_stream_finish(JsonStream *json);
