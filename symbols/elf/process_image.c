#include "symbols/elf/process_image.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/uio.h>
#include <unistd.h>

#define LARGEST_IMAGE (UINT64_C(512) << 20)
enum { COPY_SIZE = 1 << 18, MOST_DYNAMIC_ENTRIES = 4096 };

static bool read_process(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size}, remote = {(void *)address, size};
    return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static ElfFile *open_copy(FilePool *pool, int fd)
{
    ElfFile *elf = fd < 0 ? NULL : elf_file_open(pool, fd, NULL, NULL);
    if (elf)
        elf->is_copy = true;
    return elf;
}

ElfFile *process_image_of_vdso(FilePool *pool)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    return open_copy(pool, memory_file_new(header, size));
}

// The readable Mappings of the same file as `mapping`, in address order.
static GArray *list_parts(pid_t tid, const Mapping *mapping)
{
    GArray *parts = g_array_new(FALSE, FALSE, sizeof(Mapping));
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
    g_autofree char *line = NULL;
    size_t capacity = 0;
    FILE *maps = fopen(path, "re");
    while (maps && getline(&line, &capacity, maps) > 0) {
        Mapping part = {0};
        char readable;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %c%*s %" SCNx64 " %*s %" SCNu64, &part.start,
                   &part.end, &readable, &part.file_offset, &part.inode) == 5 &&
            readable == 'r' && part.inode == mapping->inode && strstr(line, mapping->path))
            g_array_append_val(parts, part);
    }
    if (maps)
        fclose(maps);
    return parts;
}

static bool copy_part(pid_t tid, const Mapping *part, int fd)
{
    if (part->file_offset + (part->end - part->start) > LARGEST_IMAGE)
        return false;
    g_autofree uint8_t *buffer = g_malloc(COPY_SIZE);
    for (uint64_t at = part->start; at < part->end; at += COPY_SIZE) {
        size_t size = MIN((size_t)COPY_SIZE, part->end - at);
        if (!read_process(tid, at, buffer, size) ||
            pwrite(fd, buffer, size, (off_t)(part->file_offset + at - part->start)) < 0)
            return false;
    }
    return true;
}

// The loader has added the bias to some of the addresses in the dynamic section.
static bool restore_dynamic_section(const ElfFile *elf, uint64_t bias, int fd)
{
    const Elf64_Phdr *segment = elf_file_segment_of_type(elf, PT_DYNAMIC);
    if (!segment)
        return true;
    size_t count = MIN(segment->p_filesz / sizeof(Elf64_Dyn), (size_t)MOST_DYNAMIC_ENTRIES);
    g_autofree Elf64_Dyn *entries = elf_file_load(elf, segment->p_offset, count * sizeof *entries);
    for (size_t i = 0; entries && i < count; i++) {
        if (elf_file_segment_at(elf, entries[i].d_un.d_ptr - bias))
            entries[i].d_un.d_ptr -= bias;
    }
    return entries && pwrite(fd, entries, count * sizeof *entries, (off_t)segment->p_offset) >= 0;
}

static bool copy_parts(pid_t tid, const GArray *parts, int fd)
{
    // Last first: where two share a page of the file, the lower one has not been written to.
    for (guint i = parts->len; i-- > 0;) {
        if (!copy_part(tid, &g_array_index(parts, Mapping, i), fd))
            return false;
    }
    const Elf64_Off no_sections = 0;
    return pwrite(fd, &no_sections, sizeof no_sections, offsetof(Elf64_Ehdr, e_shoff)) >= 0;
}

ElfFile *process_image_copy(FilePool *pool, pid_t tid, const Mapping *mapping)
{
    g_autoptr(GArray) parts = list_parts(tid, mapping);
    int fd = parts->len > 0 ? memory_file_new("", 0) : -1;
    if (fd < 0)
        return NULL;
    g_autoptr(ElfFile) draft =
        copy_parts(tid, parts, fd) ? open_copy(pool, fcntl(fd, F_DUPFD_CLOEXEC, 0)) : NULL;
    if (draft && restore_dynamic_section(
                     draft, elf_file_load_bias(draft, mapping->start, mapping->file_offset), fd))
        return open_copy(pool, fd);
    close(fd);
    return NULL;
}

ImageMatch process_image_compare(pid_t tid, const Mapping *mapping, const ElfFile *elf)
{
    size_t size = strlen(elf->build_id) / 2;
    uint64_t bias = elf_file_load_bias(elf, mapping->start, mapping->file_offset);
    for (size_t i = 0; size > 0 && i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        uint64_t skipped = elf->build_id_offset - segment->p_offset;
        if (segment->p_type != PT_LOAD || skipped >= segment->p_filesz)
            continue;
        g_autofree uint8_t *bytes = g_malloc(size);
        if (!read_process(tid, bias + segment->p_vaddr + skipped, bytes, size))
            break;
        g_autofree char *build_id = hex_of_bytes(bytes, size);
        return g_str_equal(build_id, elf->build_id) ? IMAGE_SAME : IMAGE_DIFFERENT;
    }
    return IMAGE_UNKNOWN;
}
