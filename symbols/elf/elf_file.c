#include "symbols/elf/elf_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_NOTES = 1 << 16, LONGEST_BUILD_ID = 64 };

bool elf_file_holds(const ElfFile *elf, uint64_t offset, uint64_t size)
{
    uint64_t file_size = (uint64_t)elf->status.st_size;
    return offset <= file_size && size <= file_size - offset;
}

bool elf_file_read(const ElfFile *elf, uint64_t offset, void *buffer, size_t size)
{
    return pooled_file_read(elf->file, offset, buffer, size) == size;
}

void *elf_file_load(const ElfFile *elf, uint64_t offset, uint64_t size)
{
    g_autofree char *bytes = elf_file_holds(elf, offset, size) ? g_try_malloc(size + 1) : NULL;
    if (!bytes || !elf_file_read(elf, offset, bytes, size))
        return NULL;
    bytes[size] = '\0';
    return g_steal_pointer(&bytes);
}

size_t elf_file_read_at(const ElfFile *elf, uint64_t address, void *buffer, size_t size)
{
    const Elf64_Phdr *segment = elf_file_segment_at(elf, address);
    if (!segment)
        return 0;
    uint64_t skipped = address - segment->p_vaddr;
    return pooled_file_read(elf->file, segment->p_offset + skipped, buffer,
                            MIN(size, segment->p_filesz - skipped));
}

char *hex_of_bytes(const uint8_t *bytes, size_t size)
{
    GString *hex = g_string_sized_new(2 * size);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_string_free(hex, FALSE);
}

static bool read_segments(ElfFile *elf)
{
    const Elf64_Ehdr *header = &elf->header;
    if (header->e_phnum > 0 && header->e_phentsize != sizeof(Elf64_Phdr))
        return false;
    elf->segments = elf_file_load(elf, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
    elf->segment_count = header->e_phnum;
    return elf->segments != NULL;
}

static bool read_sections(ElfFile *elf)
{
    const Elf64_Ehdr *header = &elf->header;
    Elf64_Shdr first;
    if (header->e_shentsize != sizeof first ||
        !elf_file_read(elf, header->e_shoff, &first, sizeof first))
        return false;
    // Numbers too large for the header are kept in the first section.
    uint32_t count = header->e_shnum ? header->e_shnum : (uint32_t)first.sh_size;
    uint32_t names = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    elf->sections = elf_file_load(elf, header->e_shoff, count * sizeof first);
    if (!elf->sections || names >= count)
        return false;
    elf->section_names_size = elf->sections[names].sh_size;
    elf->section_names =
        elf_file_load(elf, elf->sections[names].sh_offset, elf->section_names_size);
    elf->section_count = elf->section_names ? count : 0;
    return elf->section_names != NULL;
}

static void scan_notes(ElfFile *elf, uint64_t offset, uint64_t size, uint64_t alignment)
{
    uint64_t mask = alignment == 8 ? 7 : 3;
    g_autofree uint8_t *notes =
        elf->build_id || size > LONGEST_NOTES ? NULL : elf_file_load(elf, offset, size);
    for (uint64_t at = 0; notes && at + sizeof(Elf64_Nhdr) <= size;) {
        Elf64_Nhdr note;
        memcpy(&note, notes + at, sizeof note);
        uint64_t name = at + sizeof note, value = (name + note.n_namesz + mask) & ~mask;
        if (value + note.n_descsz > size)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes + name, ELF_NOTE_GNU, note.n_namesz) == 0 &&
            note.n_descsz <= LONGEST_BUILD_ID) {
            elf->build_id = hex_of_bytes(notes + value, note.n_descsz);
            elf->build_id_offset = offset + value;
            return;
        }
        at = (value + note.n_descsz + mask) & ~mask;
    }
}

static void read_build_id(ElfFile *elf)
{
    // Sections first: a debug file's segments describe another file.
    const Elf64_Shdr *section = elf_file_section(elf, ".note.gnu.build-id");
    if (section)
        scan_notes(elf, section->sh_offset, section->sh_size, section->sh_addralign);
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        if (segment->p_type == PT_NOTE)
            scan_notes(elf, segment->p_offset, segment->p_filesz, segment->p_align);
    }
    if (!elf->build_id)
        elf->build_id = g_strdup("");
}

static bool read_headers(ElfFile *elf, GError **error)
{
    const unsigned char *ident = elf->header.e_ident;
    if (!elf_file_read(elf, 0, &elf->header, sizeof elf->header) ||
        memcmp(ident, ELFMAG, SELFMAG) != 0)
        return symbols_fail(error, "it is not an ELF file");
    if (ident[EI_CLASS] != ELFCLASS64 || ident[EI_DATA] != ELFDATA2LSB)
        return symbols_fail(error, "it is not a 64-bit little-endian ELF file");
    if (!read_segments(elf))
        return symbols_fail(error, "its program headers are corrupt or cut short");
    elf->has_damaged_sections = elf->header.e_shoff != 0 && !read_sections(elf);
    read_build_id(elf);
    return true;
}

ElfFile *elf_file_open(FilePool *pool, int fd, const char *path, GError **error)
{
    g_autoptr(ElfFile) elf = g_new0(ElfFile, 1);
    fstat(fd, &elf->status);
    elf->file = file_pool_add(pool, fd, path);
    return read_headers(elf, error) ? g_steal_pointer(&elf) : NULL;
}

void elf_file_free(ElfFile *elf)
{
    pooled_file_free(elf->file);
    g_free(elf->segments);
    g_free(elf->sections);
    g_free(elf->section_names);
    g_free(elf->build_id);
    g_free(elf);
}

static bool still_has_build_id(const ElfFile *elf)
{
    uint8_t bytes[LONGEST_BUILD_ID];
    size_t size = strlen(elf->build_id) / 2;
    if (size == 0 || !elf_file_read(elf, elf->build_id_offset, bytes, size))
        return false;
    g_autofree char *hex = hex_of_bytes(bytes, size);
    return g_str_equal(hex, elf->build_id);
}

bool elf_file_is_intact(const ElfFile *elf)
{
    struct stat now;
    int fd = pooled_file_borrow(elf->file);
    bool same_size = fd >= 0 && fstat(fd, &now) == 0 && now.st_size == elf->status.st_size;
    pooled_file_return(elf->file);
    if (!same_size)
        return false;
    return (now.st_mtim.tv_sec == elf->status.st_mtim.tv_sec &&
            now.st_mtim.tv_nsec == elf->status.st_mtim.tv_nsec) ||
           still_has_build_id(elf);
}

int elf_file_dup(const ElfFile *elf)
{
    int fd = pooled_file_borrow(elf->file);
    int copy = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    pooled_file_return(elf->file);
    return copy;
}

const Elf64_Phdr *elf_file_segment_of_type(const ElfFile *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->segment_count; i++) {
        if (elf->segments[i].p_type == type)
            return &elf->segments[i];
    }
    return NULL;
}

const Elf64_Phdr *elf_file_segment_at(const ElfFile *elf, uint64_t address)
{
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

static bool holds_code(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && (segment->p_flags & PF_X);
}

bool elf_file_is_code(const ElfFile *elf, uint64_t address)
{
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        if (holds_code(segment) && address - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

const Elf64_Shdr *elf_file_section_of_type(const ElfFile *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->section_count; i++) {
        if (elf->sections[i].sh_type == type)
            return &elf->sections[i];
    }
    return NULL;
}

const char *elf_file_section_name(const ElfFile *elf, const Elf64_Shdr *section)
{
    return section->sh_name < elf->section_names_size ? elf->section_names + section->sh_name : "";
}

const Elf64_Shdr *elf_file_section(const ElfFile *elf, const char *name)
{
    for (size_t i = 0; i < elf->section_count; i++) {
        const Elf64_Shdr *section = &elf->sections[i];
        if (section->sh_type != SHT_NOBITS && section->sh_size > 0 &&
            g_str_equal(elf_file_section_name(elf, section), name))
            return section;
    }
    return NULL;
}

const Elf64_Shdr *elf_file_debug_section(const ElfFile *elf, const char *name)
{
    const Elf64_Shdr *section = elf_file_section(elf, name);
    if (section)
        return section;
    g_autofree char *old_name = g_strconcat(".z", name + 1, NULL);
    return elf_file_section(elf, old_name);
}

uint64_t elf_file_load_bias(const ElfFile *elf, uint64_t start, uint64_t file_offset)
{
    // lld and mold pack segments so that several share a page of the file, each at another
    // address. The mapping is executable, so the executable one is meant.
    uint64_t page_mask = (uint64_t)getpagesize() - 1;
    const Elf64_Phdr *best = NULL;
    int best_score = 0;
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        uint64_t first = segment->p_offset & ~page_mask;
        if (segment->p_type != PT_LOAD || file_offset < first ||
            file_offset >= segment->p_offset + segment->p_filesz)
            continue;
        int score = 1 + 2 * holds_code(segment) + (file_offset == first);
        if (score > best_score) {
            best = segment;
            best_score = score;
        }
    }
    return start - file_offset - (best ? best->p_vaddr - best->p_offset : 0);
}
