#include "symbols/elf/dwarf/reader/dwarf_file.h"

#include "symbols/elf/compression.h"

#include <sys/mman.h>

typedef struct {
    char *name;
    const Elf64_Shdr *header;
    uint64_t size; // when decompressed
    GBytes *contents;
} Section;

// The two generations of libdwarf spell one interface differently.
#ifdef DW_LIBDWARF_VERSION_MAJOR
typedef Dwarf_Obj_Access_Interface_a Access;
typedef Dwarf_Obj_Access_Section_a SectionInfo;
typedef Dwarf_Small ByteOrder;
#if DW_LIBDWARF_VERSION_MAJOR == 0 && DW_LIBDWARF_VERSION_MINOR < 8
typedef Dwarf_Half SectionIndex;
#else
typedef Dwarf_Unsigned SectionIndex;
#endif
#define SECTION_INFO(section)                                                                      \
    {                                                                                              \
        .as_name = (section)->name, .as_type = SHT_PROGBITS, .as_size = (section)->size            \
    }
#define METHOD(name) .om_##name = name
#define LITTLE_ENDIAN_FILE DW_END_little
#define FINISH(handle) dwarf_object_finish(handle)
#else
typedef Dwarf_Obj_Access_Interface Access;
typedef Dwarf_Obj_Access_Section SectionInfo;
typedef Dwarf_Endianness ByteOrder;
typedef Dwarf_Half SectionIndex;
typedef Dwarf_Obj_Access_Methods Dwarf_Obj_Access_Methods_a;
#define SECTION_INFO(section)                                                                      \
    {                                                                                              \
        .name = (section)->name, .type = SHT_PROGBITS, .size = (section)->size                     \
    }
#define METHOD(name) .name = name
#define LITTLE_ENDIAN_FILE DW_OBJECT_LSB
#define FINISH(handle) dwarf_object_finish(handle, NULL)
#endif

struct DwarfFile {
    ElfFile *elf;
    uint8_t *mapping; // if the file shrinks, only this process gets the SIGBUS
    GArray *sections; // the first is empty, as in ELF
    GArray *hidden;   // from libdwarf, which would read all of these up front
    Access access;
    Dwarf_Debug handle;
    DwarfFile *dwz;
    char **problem;
};

void note_problem(char **problem, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*problem)
        *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static void note_corruption(DwarfFile *file, const char *detail)
{
    note_problem(file->problem,
                 "source lines are missing, as its debug information is corrupt (%.*s)",
                 (int)strcspn(detail, "\n:("), detail);
}

static GBytes *load(DwarfFile *file, Section *section)
{
    const Elf64_Shdr *header = section->header;
    if (section->contents || !header)
        return section->contents;
    const uint8_t *bytes = file->mapping + header->sh_offset;
    section->contents = elf_section_is_compressed(file->elf, header)
                            ? elf_section_decompress(header, bytes)
                            : g_bytes_new_static(bytes, header->sh_size);
    if (!section->contents) {
        note_corruption(file, section->name);
        section->header = NULL;
    }
    return section->contents;
}

static int get_section_info(void *data, SectionIndex index, SectionInfo *info,
                            G_GNUC_UNUSED int *error)
{
    GArray *sections = ((DwarfFile *)data)->sections;
    if (index >= sections->len)
        return DW_DLV_NO_ENTRY;
    *info = (SectionInfo)SECTION_INFO(&g_array_index(sections, Section, index));
    return DW_DLV_OK;
}

static int load_section(void *data, SectionIndex index, Dwarf_Small **bytes, int *error)
{
    DwarfFile *file = data;
    if (index == 0) // what libdwarf asks for when a section is not there
        return DW_DLV_NO_ENTRY;
    GBytes *contents = load(file, &g_array_index(file->sections, Section, index));
    if (!contents) {
        *error = DW_DLE_ELF_SECT_ERR;
        return DW_DLV_ERROR;
    }
    *bytes = (Dwarf_Small *)g_bytes_get_data(contents, NULL);
    return DW_DLV_OK;
}

static Dwarf_Unsigned get_section_count(void *data)
{
    return ((DwarfFile *)data)->sections->len;
}

static ByteOrder get_byte_order(G_GNUC_UNUSED void *data)
{
    return LITTLE_ENDIAN_FILE;
}

static Dwarf_Small get_pointer_size(G_GNUC_UNUSED void *data)
{
    return sizeof(uint64_t);
}

static Dwarf_Small get_length_size(G_GNUC_UNUSED void *data)
{
    return sizeof(uint32_t);
}

#ifdef DW_LIBDWARF_VERSION_MAJOR
// libdwarf holds all sizes against this one, so it is the size when decompressed.
static Dwarf_Unsigned get_filesize(void *data)
{
    DwarfFile *file = data;
    Dwarf_Unsigned size = (Dwarf_Unsigned)file->elf->status.st_size;
    for (guint i = 0; i < file->sections->len; i++)
        size += g_array_index(file->sections, Section, i).size;
    return size;
}
#endif

static const Dwarf_Obj_Access_Methods_a methods = {
    METHOD(get_section_info), METHOD(load_section),     METHOD(get_section_count),
    METHOD(get_byte_order),   METHOD(get_pointer_size), METHOD(get_length_size),
#ifdef DW_LIBDWARF_VERSION_MAJOR
    METHOD(get_filesize),
#endif
};

static void clear_section(void *data)
{
    Section *section = data;
    g_free(section->name);
    g_bytes_unref(section->contents);
}

static GArray *new_section_list(void)
{
    GArray *sections = g_array_new(FALSE, FALSE, sizeof(Section));
    g_array_set_clear_func(sections, clear_section);
    return sections;
}

static void list_section(DwarfFile *file, const Elf64_Shdr *header)
{
    const char *name = elf_file_section_name(file->elf, header);
    const char *stem = g_str_has_prefix(name, ".zdebug_") ? name + 2 : name + (*name != '\0');
    if (!g_str_has_prefix(stem, "debug_") || header->sh_type == SHT_NOBITS)
        return;
    if (!elf_file_holds(file->elf, header->sh_offset, header->sh_size)) {
        note_corruption(file, name);
        return;
    }
    Section section = {g_strconcat(".", stem, NULL), header, header->sh_size, NULL};
    if (elf_section_is_compressed(file->elf, header))
        section.size = elf_section_plain_size(header, file->mapping + header->sh_offset);
    bool is_list = g_str_has_prefix(stem, "debug_loc") || g_str_has_prefix(stem, "debug_rnglists");
    g_array_append_val(is_list ? file->hidden : file->sections, section);
}

void dwarf_file_take_error(Dwarf_Error error, Dwarf_Ptr data)
{
    DwarfFile *file = data;
    note_corruption(file, dwarf_errmsg(error));
    if (file->handle)
        dwarf_dealloc_error(file->handle, error);
}

DwarfFile *dwarf_file_open(ElfFile *elf, char **problem)
{
    g_autoptr(DwarfFile) file = g_new(DwarfFile, 1);
    *file = (DwarfFile){.elf = elf,
                        .sections = new_section_list(),
                        .hidden = new_section_list(),
                        .access = {file, &methods},
                        .problem = problem};
    file->mapping = mmap(NULL, (size_t)elf->status.st_size, PROT_READ, MAP_PRIVATE,
                         pooled_file_borrow(elf->file), 0);
    pooled_file_return(elf->file);
    if (file->mapping == MAP_FAILED) {
        note_problem(problem, "no source lines, as its debug information cannot be mapped");
        return NULL;
    }
    g_array_append_vals(file->sections, &(Section){.name = g_strdup("")}, 1);
    for (size_t i = 0; i < elf->section_count; i++)
        list_section(file, &elf->sections[i]);
    unsigned group =
        elf_file_debug_section(elf, ".debug_info.dwo") ? DW_GROUPNUMBER_DWO : DW_GROUPNUMBER_BASE;
    Dwarf_Error error = NULL;
    int status = dwarf_object_init_b(&file->access, dwarf_file_take_error, file, group,
                                     &file->handle, &error);
    if (status == DW_DLV_OK)
        return g_steal_pointer(&file);
    if (status == DW_DLV_ERROR)
        note_corruption(file, dwarf_errmsg(error));
    file->handle = NULL;
    return NULL;
}

void dwarf_file_free(DwarfFile *file)
{
    if (file->handle)
        FINISH(file->handle);
    g_array_unref(file->sections);
    g_array_unref(file->hidden);
    if (file->mapping != MAP_FAILED)
        munmap(file->mapping, (size_t)file->elf->status.st_size);
    elf_file_free(file->elf);
    g_free(file);
}

Dwarf_Debug dwarf_file_handle(const DwarfFile *file)
{
    return file->handle;
}

const ElfFile *dwarf_file_elf(const DwarfFile *file)
{
    return file->elf;
}

static Section *find_section(GArray *sections, const char *name)
{
    for (guint i = 0; i < sections->len; i++) {
        if (g_str_equal(g_array_index(sections, Section, i).name, name))
            return &g_array_index(sections, Section, i);
    }
    return NULL;
}

Cursor dwarf_file_section(DwarfFile *file, const char *name, uint64_t offset)
{
    Section *section = find_section(file->hidden, name);
    if (!section)
        section = find_section(file->sections, name);
    GBytes *contents = section ? load(file, section) : NULL;
    if (!contents)
        return (Cursor){.failed = true};
    Cursor cursor = cursor_over(g_bytes_get_data(contents, NULL), g_bytes_get_size(contents));
    cursor_take(&cursor, offset);
    return cursor;
}

void dwarf_file_tie(DwarfFile *file, DwarfFile *dwz)
{
    file->dwz = dwz;
    dwarf_set_tied_dbg(file->handle, dwz->handle, NULL);
}

DwarfFile *dwarf_file_dwz(const DwarfFile *file)
{
    return file->dwz;
}
