#include "symbols/elf/names/sources.h"

#include <string.h>

// The layouts are those of the Go runtime's symtab.go, from Go 1.18 on.
#define GO_1_18_MAGIC 0xfffffff0
#define GO_1_20_MAGIC 0xfffffff1
enum { TEXT_WORD_OF_MODULE_DATA = 22, RECORD_WINDOW = 1 << 16 };

typedef struct {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count;
    uint64_t text_start;
    uint64_t names, units, files, programs, functions; // offsets from this header
} Header;

typedef struct {
    uint32_t entry;  // from the start of the text
    uint32_t record; // from the header's `functions`
} FunctionRow;

typedef struct {
    uint32_t entry, name;
} RecordStart;

// The header lacks it from Go 1.26 on, and where the linker left it to a relocation.
static uint64_t find_text_start(const ElfFile *elf, const Header *header)
{
    uint64_t start = header->text_start;
    const Elf64_Shdr *data = elf_file_section(elf, ".go.module");
    if (start == 0 && data)
        elf_file_read(elf, data->sh_offset + TEXT_WORD_OF_MODULE_DATA * sizeof start, &start,
                      sizeof start);
    // Go's code comes first only if its own linker did the linking, which writes no .eh_frame.
    const Elf64_Shdr *text = elf_file_section(elf, ".text");
    if (start == 0 && text && !elf_file_section(elf, ".eh_frame"))
        start = text->sh_addr;
    return start;
}

void add_go_functions(SymbolTable *table, const ElfFile *elf)
{
    const Elf64_Shdr *section = elf_file_section(elf, ".gopclntab");
    if (!section)
        section = elf_file_section(elf, ".data.rel.ro.gopclntab");
    Header header;
    if (!section || !elf_file_read(elf, section->sh_offset, &header, sizeof header) ||
        (header.magic != GO_1_18_MAGIC && header.magic != GO_1_20_MAGIC) ||
        header.function_count > section->sh_size / sizeof(FunctionRow))
        return;
    uint64_t text = find_text_start(elf, &header), rows_at = section->sh_offset + header.functions;
    g_autofree FunctionRow *rows =
        elf_file_load(elf, rows_at, (header.function_count + 1) * sizeof *rows);
    if (!rows || !elf_file_is_code(elf, text))
        return;

    symbol_table_add_source(table,
                            (StringSource){elf->file, elf, section->sh_offset + header.names});
    g_autofree uint8_t *window = g_malloc(RECORD_WINDOW);
    uint64_t window_at = 0, window_size = 0;
    for (const FunctionRow *row = rows; row < rows + header.function_count; row++) {
        RecordStart record;
        if (row->record < window_at || row->record + sizeof record > window_at + window_size) {
            window_at = row->record;
            window_size = pooled_file_read(elf->file, rows_at + window_at, window, RECORD_WINDOW);
        }
        if (window_size < sizeof record)
            return;
        memcpy(&record, window + (row->record - window_at), sizeof record);
        symbol_table_add(table, text + row->entry, row[1].entry - row->entry,
                         (SymbolEntry){.name = record.name});
    }
}
