#include "model/formats/input.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum { CHUNK = 64 << 10, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

struct Input {
    FILE *stream;
    const ReadOptions *options;
    bool gzipped, in_member, ended, failed;
    z_stream zlib; // its next_in and avail_in hold the unused part of `raw`, gzipped or not
    uint64_t bytes_in, bytes_out;
    GByteArray *window;
    size_t position;
    uint8_t raw[CHUNK];
};

G_DEFINE_QUARK(ptop_formats_error, formats_error)

bool refuse(GError **error, FormatsError code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(FORMATS_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return false;
}

bool within_limit(uint64_t count, uint64_t limit, const char *things, GError **error)
{
    return count <= limit ||
           refuse(error, FORMATS_ERROR_LIMIT, "over the limit of %" PRIu64 " %s", limit, things);
}

bool count_weight(uint64_t *total, uint64_t weight, uint64_t factor, GError **error)
{
    if (g_uint64_checked_mul(&weight, weight, factor) &&
        g_uint64_checked_add(total, *total, weight) && *total <= INT64_MAX)
        return true;
    return refuse(error, FORMATS_ERROR_LIMIT, "the weights add up to more than 63 bits can hold");
}

Frame frame_without_address(Profile *profile, ModuleId module)
{
    return (Frame){.address = NO_ADDRESS_BASE | profile_location_count(profile), .module = module};
}

Input *input_new(FILE *stream, const ReadOptions *options)
{
    Input *input = g_new0(Input, 1);
    input->stream = stream;
    input->options = options;
    input->window = g_byte_array_new();
    if (inflateInit2(&input->zlib, GZIP_WINDOW_BITS) != Z_OK)
        g_error("out of memory");
    return input;
}

void input_free(Input *input)
{
    inflateEnd(&input->zlib);
    g_byte_array_unref(input->window);
    g_free(input);
}

static bool read_raw(Input *input, GError **error)
{
    size_t count = fread(input->raw, 1, sizeof input->raw, input->stream);
    if (ferror(input->stream))
        return refuse(error, FORMATS_ERROR_UNREADABLE, "%s", g_strerror(errno));
    if (input->bytes_in == 0)
        input->gzipped = count >= 2 && input->raw[0] == 0x1f && input->raw[1] == 0x8b;
    input->zlib.next_in = input->raw;
    input->zlib.avail_in = (uInt)count;
    input->bytes_in += count;
    if (input->options->progress)
        input->options->progress(input->options->data, input->bytes_in);
    return true;
}

static bool inflate_chunk(Input *input, GError **error)
{
    guint length = input->window->len;
    g_byte_array_set_size(input->window, length + CHUNK);
    input->zlib.next_out = input->window->data + length;
    input->zlib.avail_out = CHUNK;
    int status = inflate(&input->zlib, Z_NO_FLUSH);
    g_byte_array_set_size(input->window, length + CHUNK - input->zlib.avail_out);

    input->in_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        return inflateReset(&input->zlib) == Z_OK; // another member may follow
    if (status == Z_BUF_ERROR)
        return refuse(error, FORMATS_ERROR_CORRUPT, "the file is cut short; copy or save it again");
    return status == Z_OK || refuse(error, FORMATS_ERROR_CORRUPT, "corrupt gzip data (%s)",
                                    input->zlib.msg ? input->zlib.msg : zError(status));
}

static bool check_size(const Input *input, GError **error)
{
    if (input->bytes_out > MAX_RECORD_BYTES && input->bytes_out / MAX_EXPANSION > input->bytes_in)
        return refuse(error, FORMATS_ERROR_LIMIT,
                      "expands over the limit of %d times, like a gzip bomb; "
                      "if you trust it, gunzip it first",
                      MAX_EXPANSION);
    return within_limit(input->bytes_out >> 20, MAX_INPUT_BYTES >> 20, "MiB of content", error);
}

static bool extend_window(Input *input, GError **error)
{
    if (input->zlib.avail_in == 0 && !read_raw(input, error))
        return false;
    guint length = input->window->len;
    if (input->zlib.avail_in == 0 && !input->in_member) {
        input->ended = true;
    } else if (!input->gzipped) {
        g_byte_array_append(input->window, input->raw, input->zlib.avail_in);
        input->zlib.avail_in = 0;
    } else if (!inflate_chunk(input, error)) {
        return false;
    }
    input->bytes_out += input->window->len - length;
    return check_size(input, error);
}

bool input_peek(Input *input, size_t wanted, Bytes *ahead, GError **error)
{
    while (input->window->len - input->position < wanted && !input->ended) {
        g_byte_array_remove_range(input->window, 0, (guint)input->position);
        input->position = 0;
        input->failed = !extend_window(input, error);
        if (input->failed)
            return false;
    }
    ahead->size = input->window->len - input->position;
    ahead->data = ahead->size ? input->window->data + input->position : input->raw;
    return true;
}

void input_skip(Input *input, size_t count)
{
    input->position += count;
}

bool input_has_failed(const Input *input)
{
    return input->failed;
}
