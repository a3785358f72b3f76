#include "model/formats/pprof_output.h"

#include <string.h>
#include <zlib.h>

enum { CHUNK = 64 << 10, GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };

struct PprofOutput {
    FILE *stream;
    z_stream zlib;
    GByteArray *pending;
    GPtrArray *strings;
    GHashTable *string_indexes;
};

PprofOutput *pprof_output_new(FILE *stream)
{
    PprofOutput *output = g_new0(PprofOutput, 1);
    output->stream = stream;
    // The fastest level also never compresses by MAX_EXPANSION, so no snapshot looks like a bomb.
    if (deflateInit2(&output->zlib, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    output->pending = g_byte_array_new();
    output->strings = g_ptr_array_new();
    output->string_indexes = g_hash_table_new(g_str_hash, g_str_equal);
    g_ptr_array_add(output->strings, "");
    return output;
}

static void compress_pending(PprofOutput *output, int flush)
{
    output->zlib.next_in = output->pending->data;
    output->zlib.avail_in = output->pending->len;
    do {
        uint8_t compressed[CHUNK];
        output->zlib.next_out = compressed;
        output->zlib.avail_out = sizeof compressed;
        deflate(&output->zlib, flush);
        fwrite(compressed, 1, sizeof compressed - output->zlib.avail_out, output->stream);
    } while (output->zlib.avail_out == 0);
    g_byte_array_set_size(output->pending, 0);
}

uint64_t pprof_output_string(PprofOutput *output, const char *text)
{
    if (!text || !*text)
        return 0;
    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(output->string_indexes, text));
    if (index == 0) {
        index = output->strings->len;
        g_ptr_array_add(output->strings, (char *)text);
        g_hash_table_insert(output->string_indexes, (char *)text, GUINT_TO_POINTER(index));
    }
    return index;
}

void pprof_output_fields(PprofOutput *output, const Pprof__Profile *fields)
{
    guint length = output->pending->len;
    g_byte_array_set_size(output->pending, length + (guint)pprof__profile__get_packed_size(fields));
    pprof__profile__pack(fields, output->pending->data + length);
    if (output->pending->len >= CHUNK)
        compress_pending(output, Z_NO_FLUSH);
}

void pprof_output_finish(PprofOutput *output)
{
    for (guint i = 0; i < output->strings->len; i++) {
        char *text = output->strings->pdata[i];
        ProtobufCBinaryData bytes = {strlen(text), (uint8_t *)text};
        PPROF_OUTPUT_ENTRY(output, strings, bytes);
    }
    compress_pending(output, Z_FINISH);
    deflateEnd(&output->zlib);
    g_byte_array_unref(output->pending);
    g_ptr_array_unref(output->strings);
    g_hash_table_unref(output->string_indexes);
    g_free(output);
}
