// Tells formats apart by their first bytes.
#include "model/formats/input.h"

#include <string.h>

enum { SNIFFED_BYTES = 4096 };

#define MAGIC(text) text, sizeof(text) - 1

// Files that people are likely to offer. The remedy has the path between its two parts.
static const struct {
    const char *magic;
    size_t length;
    const char *before, *after;
} other_kinds[] = {
    {MAGIC("PERFILE2"), "a perf.data file; convert it with: perf script report stackcollapse -i ",
     " > perf.folded"},
    {MAGIC("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"),
     "a raw gperftools profile; convert it with: go tool pprof -proto PROGRAM ", " > cpu.pprof"},
    {MAGIC("heap profile:"),
     "a heap profile as text; convert it with: go tool pprof -proto PROGRAM ", " > heap.pprof"},
    {MAGIC("\177ELF"), "a program, not a profile; to profile it: ptop record -- ", ""},
    {MAGIC("\xff\xfe"), "UTF-16 text; convert it with: iconv -f UTF-16 -t UTF-8 ", ""},
    {MAGIC("\xfe\xff"), "UTF-16 text; convert it with: iconv -f UTF-16 -t UTF-8 ", ""},
    {MAGIC("\x28\xb5\x2f\xfd"), "compressed with zstd; pipe it in from: zstdcat ", ""},
    {MAGIC("\xfd"
           "7zXZ"),
     "compressed with xz; pipe it in from: xzcat ", ""},
    {MAGIC("\x1f\x8b"), "gzipped twice; pipe it in from: gunzip < ", ""},
};

static bool check_kind(Bytes start, const char *path, GError **error)
{
    if (start.size == 0)
        return refuse(error, FORMATS_ERROR_WRONG_KIND, "the file is empty");
    for (size_t i = 0; i < G_N_ELEMENTS(other_kinds); i++) {
        if (start.size < other_kinds[i].length ||
            memcmp(start.data, other_kinds[i].magic, other_kinds[i].length) != 0)
            continue;
        g_autofree char *quoted = g_shell_quote(path ? path : "FILE");
        return refuse(error, FORMATS_ERROR_WRONG_KIND, "%s%s%s", other_kinds[i].before, quoted,
                      other_kinds[i].after);
    }
    return true;
}

// A pprof file has the bytes 0 to 8 all over it, as lengths, ids and the tag of each first field.
static bool is_text(Bytes start)
{
    for (size_t i = 0; i < MIN(start.size, SNIFFED_BYTES); i++)
        if (start.data[i] < '\t')
            return false;
    return true;
}

Profile *formats_read(FILE *stream, const ReadOptions *options, GError **error)
{
    g_autoptr(Input) input = input_new(stream, options);
    Bytes start;
    if (!input_peek(input, SNIFFED_BYTES, &start, error) ||
        !check_kind(start, options->path, error))
        return NULL;
    g_autoptr(Profile) profile = profile_new();
    bool read = is_text(start) ? folded_read(input, options, profile, error)
                               : pprof_read(input, options, profile, error);
    return read ? g_steal_pointer(&profile) : NULL;
}
