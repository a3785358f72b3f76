#include "tui/reports/json_stream.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

// In ASCII, no name can act on a terminal.
#define ENCODING (JSON_ENCODE_ANY | JSON_COMPACT | JSON_ENSURE_ASCII)

static void start_value(JsonStream *json, const char *key, bool on_new_line)
{
    if (json->needs_comma)
        fputs(on_new_line ? ",\n" : ",", json->stream);
    json->needs_comma = true;
    if (key) {
        fputc('"', json->stream);
        fputs(key, json->stream);
        fputs("\":", json->stream);
    }
}

void json_stream_open(JsonStream *json, const char *key, char bracket)
{
    start_value(json, key, true);
    fputc(bracket, json->stream);
    json->needs_comma = false;
}

void json_stream_close(JsonStream *json, char bracket)
{
    fputc(bracket, json->stream);
    json->needs_comma = true;
}

void json_stream_string(JsonStream *json, const char *key, const char *text)
{
    if (!json->encoded)
        json->encoded = g_hash_table_new_full(NULL, NULL, NULL, free);
    char *encoded = g_hash_table_lookup(json->encoded, text);
    if (!encoded) {
        json_t *value = json_string(text);
        encoded = json_dumps(value ? value : json_null(), ENCODING);
        json_decref(value);
        g_hash_table_insert(json->encoded, (char *)text, encoded);
    }
    start_value(json, key, false);
    fputs(encoded, json->stream);
}

void json_stream_integer(JsonStream *json, const char *key, uint64_t value)
{
    start_value(json, key, false);
    fprintf(json->stream, "%" PRIu64, value);
}

void json_stream_real(JsonStream *json, const char *key, double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    start_value(json, key, false);
    fputs(isfinite(value) ? g_ascii_formatd(number, sizeof number, "%.15g", value) : "null",
          json->stream);
}

void json_stream_value(JsonStream *json, const char *key, const json_t *value)
{
    start_value(json, key, json_is_array(value));
    json_dumpf(value, json->stream, ENCODING);
}

void json_stream_finish(JsonStream *json)
{
    fputc('\n', json->stream);
    g_clear_pointer(&json->encoded, g_hash_table_unref);
}
