#include "symbols/unwind/entries.h"

#include "symbols/lock.h"
#include "symbols/unwind/columns_x86_64.h"

#include <dwarf.h>

#define LONGEST_FDE (1 << 20)
#define LONGEST_SCANNED_SECTION (256 << 20)

typedef struct {
    Cie cie;
    uint8_t bytes[128];
} StoredCie;

struct CfiSection {
    Module *module; // NULL for .debug_frame
    uint64_t address, size;
    GBytes *bytes; // the whole section, while it is in memory
    pthread_mutex_t lock;
    GHashTable *cies; // offset -> StoredCie
};

// What FDEs and CIEs begin with.
typedef struct {
    uint64_t size; // of the whole entry
    bool is_cie;
    uint64_t cie_offset;
    size_t body_offset;
} EntryHeader;

static CfiSection *section_new(Module *module, uint64_t address, uint64_t size, GBytes *bytes)
{
    CfiSection *section = g_new(CfiSection, 1);
    *section = (CfiSection){.module = module, .address = address, .size = size, .bytes = bytes};
    section->cies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return section;
}

CfiSection *cfi_section_new_eh_frame(Module *module, uint64_t address, uint64_t size)
{
    return section_new(module, address, size, NULL);
}

CfiSection *cfi_section_new_debug_frame(GBytes *bytes)
{
    return section_new(NULL, 0, g_bytes_get_size(bytes), bytes);
}

void cfi_section_free(CfiSection *section)
{
    g_bytes_unref(section->bytes);
    g_hash_table_unref(section->cies);
    g_free(section);
}

void fde_clear(Fde *fde)
{
    g_clear_pointer(&fde->long_bytes, g_free);
}

static size_t read_bytes(const CfiSection *section, uint64_t offset, uint8_t *buffer, size_t size)
{
    if (offset >= section->size)
        return 0;
    size = MIN(size, section->size - offset);
    if (!section->bytes)
        return module_read(section->module, section->address + offset, buffer, size);
    memcpy(buffer, (const uint8_t *)g_bytes_get_data(section->bytes, NULL) + offset, size);
    return size;
}

static uint64_t read_encoded_number(Cursor *cursor, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_sleb(cursor);
    case DW_EH_PE_udata2:
        return cursor_unsigned(cursor, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)cursor_signed(cursor, 2);
    case DW_EH_PE_udata4:
        return cursor_unsigned(cursor, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)cursor_signed(cursor, 4);
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_unsigned(cursor, 8);
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t cfi_read_pointer(Cursor *cursor, uint8_t encoding, uint64_t here)
{
    uint64_t value = read_encoded_number(cursor, encoding);
    if ((encoding & 0xf0) == DW_EH_PE_pcrel)
        return here + value;
    if ((encoding & 0xf0) != DW_EH_PE_absptr)
        cursor_fail(cursor);
    return value;
}

static bool parse_header(const CfiSection *section, uint64_t offset, const uint8_t *bytes,
                         size_t size, EntryHeader *header)
{
    Cursor cursor = cursor_over(bytes, size);
    uint64_t length = cursor_unsigned(&cursor, 4);
    bool wide = length == UINT32_MAX;
    if (wide)
        length = cursor_unsigned(&cursor, 8);
    size_t id_offset = (size_t)(cursor.at - bytes);
    size_t id_size = wide && !section->module ? 8 : 4;
    uint64_t id = cursor_unsigned(&cursor, id_size);
    if (cursor.failed || length < id_size || length > section->size - offset - id_offset)
        return false;

    header->size = id_offset + length;
    header->body_offset = id_offset + id_size;
    header->is_cie = section->module ? id == 0 : sign_extend(id, 8 * id_size) == -1;
    header->cie_offset = section->module ? offset + id_offset - id : id;
    return true;
}

static bool parse_augmentation(Cie *cie, const char *letters, Cursor *body)
{
    if (letters[0] != 'z')
        return letters[0] == '\0';
    cie->has_augmentation_data = true;
    Cursor data = cursor_take(body, cursor_uleb(body));
    for (const char *letter = letters + 1; *letter; letter++) {
        if (*letter == 'R')
            cie->pointer_encoding = cursor_byte(&data);
        else if (*letter == 'P')
            read_encoded_number(&data, cursor_byte(&data));
        else if (*letter == 'L')
            cursor_byte(&data);
        else if (*letter == 'S')
            cie->signal_frame = true;
        else
            return false;
    }
    return !data.failed;
}

static bool parse_cie(const CfiSection *section, uint64_t offset, StoredCie *stored)
{
    size_t size = read_bytes(section, offset, stored->bytes, sizeof stored->bytes);
    EntryHeader header;
    if (!parse_header(section, offset, stored->bytes, size, &header) || !header.is_cie ||
        header.size > size)
        return false;

    Cursor body = cursor_over(stored->bytes + header.body_offset, header.size - header.body_offset);
    uint8_t version = cursor_byte(&body);
    const char *letters = (const char *)body.at;
    cursor_take(&body, strnlen(letters, cursor_left(&body)) + 1);
    if (version >= 4)
        cursor_take(&body, 2); // the sizes of an address and of a segment selector
    Cie *cie = &stored->cie;
    cie->code_alignment = cursor_uleb(&body);
    cie->data_alignment = cursor_sleb(&body);
    uint64_t return_column = version == 1 ? cursor_byte(&body) : cursor_uleb(&body);
    if (body.failed || return_column != COLUMN_RETURN || !parse_augmentation(cie, letters, &body))
        return false;
    cie->instructions = body;
    return !body.failed;
}

static const Cie *find_cie(CfiSection *section, uint64_t offset)
{
    HOLD_LOCK(&section->lock);
    StoredCie *stored = g_hash_table_lookup(section->cies, GSIZE_TO_POINTER(offset));
    if (stored)
        return &stored->cie;
    stored = g_new0(StoredCie, 1);
    if (!parse_cie(section, offset, stored)) {
        g_free(stored);
        return NULL;
    }
    g_hash_table_insert(section->cies, GSIZE_TO_POINTER(offset), stored);
    return &stored->cie;
}

// Leaves the header's size at 0 if there is no entry at all.
static bool read_fde(CfiSection *section, uint64_t offset, EntryHeader *header, Fde *fde)
{
    const uint8_t *bytes = fde->short_bytes;
    size_t size = read_bytes(section, offset, fde->short_bytes, sizeof fde->short_bytes);
    if (!parse_header(section, offset, bytes, size, header) || header->is_cie ||
        header->size > LONGEST_FDE)
        return false;
    if (header->size > size) {
        bytes = fde->long_bytes = g_malloc(header->size);
        if (read_bytes(section, offset, fde->long_bytes, header->size) != header->size)
            return false;
    }
    fde->cie = find_cie(section, header->cie_offset);
    if (!fde->cie)
        return false;

    Cursor body = cursor_over(bytes + header->body_offset, header->size - header->body_offset);
    uint8_t encoding = fde->cie->pointer_encoding;
    fde->start = cfi_read_pointer(&body, encoding, section->address + offset + header->body_offset);
    fde->end = fde->start + read_encoded_number(&body, encoding);
    if (fde->cie->has_augmentation_data)
        cursor_take(&body, cursor_uleb(&body));
    fde->instructions = body;
    return !body.failed && fde->start < fde->end && fde->end - fde->start <= UINT32_MAX;
}

bool cfi_section_read_fde(CfiSection *section, uint64_t offset, Fde *fde)
{
    EntryHeader header;
    return read_fde(section, offset, &header, fde);
}

void cfi_section_foreach(CfiSection *section,
                         void (*visit)(void *data, uint64_t offset, const Fde *fde), void *data)
{
    if (section->module) {
        size_t size = MIN(section->size, LONGEST_SCANNED_SECTION);
        uint8_t *bytes = g_malloc(size);
        section->size = read_bytes(section, 0, bytes, size);
        section->bytes = g_bytes_new_take(bytes, section->size);
    }
    for (uint64_t offset = 0;;) {
        EntryHeader header = {0};
        g_auto(Fde) fde = {0};
        if (read_fde(section, offset, &header, &fde))
            visit(data, offset, &fde);
        if (header.size == 0)
            break;
        offset += header.size;
    }
    if (section->module)
        g_clear_pointer(&section->bytes, g_bytes_unref);
}
