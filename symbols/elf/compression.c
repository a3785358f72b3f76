#include "symbols/elf/compression.h"

#include <libdeflate.h>
#include <lzma.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

// <elf.h> has ELFCOMPRESS_ZSTD only from glibc 2.37.
enum { COMPRESSED_BY_ZSTD = 2 };

#define LARGEST_SECTION (UINT64_C(8) << 30)
#define LARGEST_MINI_DEBUG_INFO (UINT64_C(256) << 20)
#define HUGE_PAGE (UINT64_C(2) << 20)
#define OLD_MAGIC "ZLIB"

bool elf_section_is_compressed(const ElfFile *elf, const Elf64_Shdr *section)
{
    return (section->sh_flags & SHF_COMPRESSED) ||
           g_str_has_prefix(elf_file_section_name(elf, section), ".zdebug");
}

// Returns the header's length, or 0.
static size_t parse_header(const Elf64_Shdr *section, const uint8_t *bytes, Elf64_Chdr *header)
{
    if (section->sh_flags & SHF_COMPRESSED) {
        if (section->sh_size < sizeof *header)
            return 0;
        memcpy(header, bytes, sizeof *header);
        return sizeof *header;
    }
    uint64_t size;
    size_t magic = strlen(OLD_MAGIC);
    if (section->sh_size < magic + sizeof size || memcmp(bytes, OLD_MAGIC, magic) != 0)
        return 0;
    memcpy(&size, bytes + magic, sizeof size);
    *header = (Elf64_Chdr){.ch_type = ELFCOMPRESS_ZLIB, .ch_size = GUINT64_FROM_BE(size)};
    return magic + sizeof size;
}

uint64_t elf_section_plain_size(const Elf64_Shdr *section, const uint8_t *bytes)
{
    Elf64_Chdr header;
    return parse_header(section, bytes, &header) && header.ch_size <= LARGEST_SECTION
               ? header.ch_size
               : 0;
}

// Distributions compress their debug files, and libdeflate is over twice as fast as zlib.
static bool inflate_exactly(const uint8_t *bytes, size_t size, uint8_t *plain, size_t plain_size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool done = inflater && libdeflate_zlib_decompress(inflater, bytes, size, plain, plain_size,
                                                       NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return done;
}

GBytes *elf_section_decompress(const Elf64_Shdr *section, const uint8_t *bytes)
{
    Elf64_Chdr header;
    size_t skip = parse_header(section, bytes, &header);
    if (skip == 0 || header.ch_size > LARGEST_SECTION)
        return NULL;
    g_autofree uint8_t *plain = g_try_malloc(header.ch_size);
    size_t size = header.ch_size;
    if (plain && size > 2 * HUGE_PAGE)
        madvise(plain + -(uintptr_t)plain % HUGE_PAGE, size - HUGE_PAGE, MADV_HUGEPAGE);
    bool done = false;
    if (plain && header.ch_type == ELFCOMPRESS_ZLIB)
        done = inflate_exactly(bytes + skip, section->sh_size - skip, plain, size);
    else if (plain && header.ch_type == COMPRESSED_BY_ZSTD)
        done = ZSTD_decompress(plain, size, bytes + skip, section->sh_size - skip) == size;
    return done ? g_bytes_new_take(g_steal_pointer(&plain), size) : NULL;
}

GBytes *elf_section_load(const ElfFile *elf, const Elf64_Shdr *section)
{
    g_autofree uint8_t *bytes = elf_file_load(elf, section->sh_offset, section->sh_size);
    if (bytes && !elf_section_is_compressed(elf, section))
        return g_bytes_new_take(g_steal_pointer(&bytes), section->sh_size);
    return bytes ? elf_section_decompress(section, bytes) : NULL;
}

static bool unpack_xz(const uint8_t *bytes, size_t size, int fd)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret state = lzma_stream_decoder(&stream, LARGEST_MINI_DEBUG_INFO, 0);
    stream.next_in = bytes;
    stream.avail_in = size;
    while (state == LZMA_OK && stream.total_out <= LARGEST_MINI_DEBUG_INFO) {
        uint8_t buffer[1 << 15];
        stream.next_out = buffer;
        stream.avail_out = sizeof buffer;
        state = lzma_code(&stream, LZMA_FINISH);
        size_t count = sizeof buffer - stream.avail_out;
        if (write(fd, buffer, count) != (ssize_t)count)
            state = LZMA_MEM_ERROR;
    }
    lzma_end(&stream);
    return state == LZMA_STREAM_END;
}

ElfFile *elf_open_mini_debug_info(const ElfFile *elf, FilePool *pool, GError **error)
{
    const Elf64_Shdr *section = elf_file_section(elf, ".gnu_debugdata");
    if (!section)
        return NULL;
    g_autofree uint8_t *bytes = elf_file_load(elf, section->sh_offset, section->sh_size);
    int fd = bytes ? memory_file_new("", 0) : -1;
    ElfFile *unpacked = NULL;
    if (fd >= 0 && unpack_xz(bytes, section->sh_size, fd))
        unpacked = elf_file_open(pool, fd, NULL, NULL);
    else if (fd >= 0)
        close(fd);
    if (!unpacked)
        symbols_fail(error, "its section .gnu_debugdata is corrupt");
    return unpacked;
}
