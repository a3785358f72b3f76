#include "symbols/elf/names/sources.h"

#include <string.h>

enum { SYMBOLS_PER_READ = 2048, LARGEST_DYNAMIC_SECTION = 1 << 20, MOST_HASH_BUCKETS = 1 << 24 };

static bool describe_section(const ElfFile *elf, uint32_t type, SymbolArray *array)
{
    const Elf64_Shdr *symbols = elf ? elf_file_section_of_type(elf, type) : NULL;
    if (!symbols || symbols->sh_link >= elf->section_count)
        return false;
    const Elf64_Shdr *strings = &elf->sections[symbols->sh_link];
    *array = (SymbolArray){symbols->sh_offset, symbols->sh_size / sizeof(Elf64_Sym),
                           strings->sh_offset, strings->sh_size};
    return true;
}

bool find_static_symbols(const ElfFile *elf, SymbolArray *array)
{
    return describe_section(elf, SHT_SYMTAB, array);
}

uint64_t dynamic_value(const ElfFile *elf, int64_t tag)
{
    const Elf64_Phdr *segment = elf_file_segment_of_type(elf, PT_DYNAMIC);
    if (!segment || segment->p_filesz > LARGEST_DYNAMIC_SECTION)
        return 0;
    g_autofree Elf64_Dyn *entries = elf_file_load(elf, segment->p_offset, segment->p_filesz);
    size_t count = entries ? segment->p_filesz / sizeof *entries : 0;
    for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
        if (entries[i].d_tag == tag)
            return entries[i].d_un.d_val;
    }
    return 0;
}

static uint64_t offset_of_tag(const ElfFile *elf, int64_t tag)
{
    uint64_t address = dynamic_value(elf, tag);
    const Elf64_Phdr *segment = address ? elf_file_segment_at(elf, address) : NULL;
    return segment ? address - segment->p_vaddr + segment->p_offset : 0;
}

// The last symbol ends the chain of the highest bucket.
static uint64_t count_by_gnu_hash(const ElfFile *elf, uint64_t offset)
{
    struct {
        uint32_t buckets, first_symbol, bloom_words, bloom_shift;
    } header;
    if (!elf_file_read(elf, offset, &header, sizeof header) || header.buckets > MOST_HASH_BUCKETS)
        return 0;
    offset += sizeof header + header.bloom_words * sizeof(uint64_t);
    g_autofree uint32_t *buckets = elf_file_load(elf, offset, header.buckets * sizeof *buckets);
    uint64_t last = 0;
    for (uint32_t i = 0; buckets && i < header.buckets; i++)
        last = MAX(last, buckets[i]);
    if (last < header.first_symbol)
        return header.first_symbol;
    offset += (header.buckets + last - header.first_symbol) * sizeof(uint32_t);
    for (uint32_t hash = 0; elf_file_read(elf, offset, &hash, sizeof hash) && !(hash & 1); last++)
        offset += sizeof hash;
    return last + 1;
}

static uint64_t count_dynamic_symbols(const ElfFile *elf)
{
    uint32_t sizes[2];
    uint64_t hash = offset_of_tag(elf, DT_HASH), gnu_hash = offset_of_tag(elf, DT_GNU_HASH);
    if (hash && elf_file_read(elf, hash, sizes, sizeof sizes))
        return sizes[1];
    return gnu_hash ? count_by_gnu_hash(elf, gnu_hash) : 0;
}

bool find_dynamic_symbols(const ElfFile *elf, SymbolArray *array)
{
    if (describe_section(elf, SHT_DYNSYM, array))
        return true;
    *array = (SymbolArray){offset_of_tag(elf, DT_SYMTAB), count_dynamic_symbols(elf),
                           offset_of_tag(elf, DT_STRTAB), dynamic_value(elf, DT_STRSZ)};
    return array->symbols && array->strings;
}

typedef struct {
    SymbolTable *table;
    const ElfFile *module, *elf;
    const SymbolArray *array;
    GHashTable *units;
    bool in_unit;
    uint32_t unit; // of the last STT_FILE symbol
} Reader;

// A hash of the file's name, so that a variant survives a rebuild.
static void enter_unit(Reader *reader, const Elf64_Sym *symbol)
{
    g_autofree char *path =
        pooled_file_read_string(reader->elf->file, reader->array->strings + symbol->st_name);
    reader->in_unit = true;
    reader->unit = NO_UNIT;
    // After a nameless one, the GNU linker lists the global symbols that it made local.
    if (!path || !*path)
        return;
    g_autofree char *name = g_path_get_basename(path);
    void *hash = GUINT_TO_POINTER(g_str_hash(name));
    uint32_t repeats = GPOINTER_TO_UINT(g_hash_table_lookup(reader->units, hash));
    g_hash_table_insert(reader->units, hash, GUINT_TO_POINTER(repeats + 1));
    reader->unit = GPOINTER_TO_UINT(hash) + repeats * 0x9e3779b9;
}

// Assembly often has no .type, and then only its place says that a label is code.
static bool is_label_in_code(const ElfFile *elf, const Elf64_Sym *symbol)
{
    if (ELF64_ST_TYPE(symbol->st_info) != STT_NOTYPE || symbol->st_shndx >= elf->section_count)
        return false;
    const Elf64_Shdr *section = &elf->sections[symbol->st_shndx];
    return (section->sh_flags & SHF_EXECINSTR) &&
           symbol->st_value - section->sh_addr < section->sh_size;
}

static Binding binding_of(const Elf64_Sym *symbol)
{
    if (ELF64_ST_TYPE(symbol->st_info) == STT_NOTYPE && symbol->st_size == 0)
        return BINDING_LABEL;
    if (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
        return BINDING_LOCAL;
    return ELF64_ST_BIND(symbol->st_info) == STB_WEAK ? BINDING_WEAK : BINDING_GLOBAL;
}

static void add_symbol(Reader *reader, const Elf64_Sym *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (type == STT_FILE)
        enter_unit(reader, symbol);
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && !is_label_in_code(reader->elf, symbol)) ||
        symbol->st_shndx == SHN_UNDEF || symbol->st_name == 0 ||
        symbol->st_name >= reader->array->strings_size ||
        !elf_file_is_code(reader->module, symbol->st_value))
        return;
    SymbolEntry entry = {.name = symbol->st_name,
                         .binding = binding_of(symbol) % 4,
                         .role = type == STT_GNU_IFUNC ? ROLE_IFUNC : ROLE_FUNCTION};
    if (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL &&
        ELF64_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT) {
        entry.unit = reader->in_unit ? reader->unit : reader->table->entries->len + 1;
        reader->table->lacks_units |= !reader->in_unit;
    }
    symbol_table_add(reader->table, symbol->st_value, symbol->st_size, entry);
}

bool add_elf_symbols(SymbolTable *table, const ElfFile *module, const ElfFile *elf,
                     const SymbolArray *array)
{
    if (!elf_file_holds(elf, array->strings, array->strings_size) ||
        !elf_file_holds(elf, array->symbols, array->count * sizeof(Elf64_Sym)))
        return false;
    symbol_table_add_source(table, (StringSource){elf->file, elf, array->strings});
    g_autoptr(GHashTable) units = g_hash_table_new(NULL, NULL);
    Reader reader = {.table = table, .module = module, .elf = elf, .array = array, .units = units};
    g_autofree Elf64_Sym *symbols = g_new(Elf64_Sym, SYMBOLS_PER_READ);
    for (uint64_t done = 0; done < array->count; done += SYMBOLS_PER_READ) {
        size_t count = MIN(array->count - done, (size_t)SYMBOLS_PER_READ);
        if (!elf_file_read(elf, array->symbols + done * sizeof *symbols, symbols,
                           count * sizeof *symbols))
            return false;
        for (size_t i = 0; i < count; i++)
            add_symbol(&reader, &symbols[i]);
    }
    return true;
}
