#include "symbols/elf/names/module_names.h"

#include "symbols/elf/compression.h"
#include "symbols/elf/debug_files.h"
#include "symbols/elf/names/sources.h"
#include "symbols/elf/names/spelling.h"
#include "symbols/elf/names/stubs.h"
#include "symbols/unwind/go_table.h"
#include "symbols/unwind/table.h"

#include <string.h>

enum { MOST_NESTED_SYMBOLS = 64, MOST_ALIASES = 256, LARGEST_KERNEL_FUNCTION = 1 << 17 };

typedef struct {
    SymbolTable table;
    ElfFile *mini_debug_info;
    PooledFile *kernel_names;
} ModuleNames;

static void free_names(void *data)
{
    ModuleNames *names = data;
    symbol_table_clear(&names->table);
    g_clear_pointer(&names->mini_debug_info, elf_file_free);
    g_clear_pointer(&names->kernel_names, pooled_file_free);
    g_free(names);
}

static uint64_t lowest_code_address(const ElfFile *elf)
{
    uint64_t lowest = UINT64_MAX;
    for (size_t i = 0; i < elf->segment_count; i++) {
        if (elf->segments[i].p_type == PT_LOAD && (elf->segments[i].p_flags & PF_X))
            lowest = MIN(lowest, elf->segments[i].p_vaddr);
    }
    return lowest;
}

// Returns how many symbols there were.
static uint64_t add_static_symbols(Module *module, SymbolTable *table, const ElfFile *elf)
{
    SymbolArray array;
    if (!find_static_symbols(elf, &array))
        return 0;
    if (add_elf_symbols(table, module->elf, elf, &array))
        return array.count;
    module_notice(module, "its symbol table is corrupt or cut short");
    return 0;
}

static void add_go_functions(Module *module, SymbolTable *table)
{
    GoTable *go = go_table_new(module);
    if (!go)
        return;
    Extent segment;
    if (module_find_segment(module, go_table_names(go), &segment)) {
        uint64_t names = go_table_names(go) - segment.address + segment.file_offset;
        symbol_table_add_source(table, (StringSource){module->elf->file, module->elf, names});
        GoFunction function;
        for (size_t i = 0; go_table_at(go, i, &function); i++)
            symbol_table_add(table, function.start, function.end - function.start,
                             (SymbolEntry){.name = function.name_offset});
    }
    go_table_free(go);
}

static void add_all_symbols(Module *module, ModuleNames *names)
{
    SymbolTable *table = &names->table;
    const ElfFile *elf = module->elf;
    // The debug file's table is whole, while the module's may have lost its static functions.
    const ElfFile *debug = elf_file_section_of_type(elf, SHT_SYMTAB)
                               ? module_local_debug_file(module)
                               : module_debug_file(module);
    uint64_t count = add_static_symbols(module, table, debug);
    if (table->source_count == 0)
        count = add_static_symbols(module, table, elf);
    SymbolArray dynamic;
    if (find_dynamic_symbols(elf, &dynamic) && dynamic.count > count &&
        !add_elf_symbols(table, elf, elf, &dynamic))
        module_notice(module, "its dynamic symbol table is corrupt or cut short");
    if (count > 0)
        return;
    g_autoptr(GError) error = NULL;
    names->mini_debug_info = elf_open_mini_debug_info(elf, module->set->pool, &error);
    if (error)
        module_notice(module, "%s", error->message);
    add_static_symbols(module, table, names->mini_debug_info);
    add_go_functions(module, table);
}

// An ifunc's implementations, and the bodies behind the vDSO's entry points, have private names or
// none. They go by the name that the program called.
static void add_stand_ins(Module *module, SymbolTable *table)
{
    bool is_vdso = g_str_equal(module->path, VDSO_PATH);
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    guint count = table->entries->len;
    for (guint i = 0; i < count; i++) {
        SymbolEntry entry = g_array_index(table->entries, SymbolEntry, i);
        uint64_t start = table->base + entry.start;
        uint64_t body = is_vdso ? find_thunk_target(module->elf, start) : 0;
        g_array_set_size(targets, 0);
        if (entry.role == ROLE_IFUNC)
            find_ifunc_choices(module->elf, start, entry.size, targets);
        else if (body)
            g_array_append_val(targets, body);
        for (guint j = 0; j < targets->len; j++) {
            entry.start = (uint32_t)(g_array_index(targets, uint64_t, j) - table->base);
            entry.size = 0;
            entry.role = ROLE_STAND_IN;
            g_array_append_val(table->entries, entry);
        }
    }
    if (table->entries->len > count)
        symbol_table_sort(table);
}

static void *load_elf_names(Module *module)
{
    if (module->problem)
        module_notice(module, "no names, as %s", module->problem);
    if (!module->elf)
        return NULL;
    if (module->elf->has_damaged_sections)
        module_notice(module, "its section headers are corrupt or cut off, so it lacks names");
    ModuleNames *names = g_new0(ModuleNames, 1);
    symbol_table_init(&names->table, lowest_code_address(module->elf));
    add_all_symbols(module, names);
    symbol_table_finish(&names->table);
    add_stand_ins(module, &names->table);
    return names;
}

static void *load_kernel_names(Module *module)
{
    ModuleNames *names = g_new0(ModuleNames, 1);
    symbol_table_init(&names->table, KERNEL_BASE);
    g_autoptr(GError) error = NULL;
    names->kernel_names = add_kernel_symbols(&names->table, module->set->pool, &error);
    if (error)
        module_notice(module, "no names, as %s", error->message);
    symbol_table_finish(&names->table);
    return names;
}

const SymbolTable *module_symbol_table(Module *module)
{
    ModuleNames *names =
        module_part(module, PART_NAMES,
                    module->kind == MODULE_KERNEL ? load_kernel_names : load_elf_names, free_names);
    if (!names)
        return NULL;
    if (names->table.source_count > 0 ? symbol_table_is_intact(&names->table)
                                      : !module->elf || elf_file_is_intact(module->elf))
        return &names->table;
    module_notice(module, "no more names, as it or its debug file was changed while in use");
    return NULL;
}

static uint64_t distance_to_next(const SymbolTable *table, const Aliases *aliases)
{
    const SymbolEntry *end = (const SymbolEntry *)table->entries->data + table->entries->len;
    return aliases->end < end ? aliases->end->start - aliases->first->start : UINT64_MAX;
}

static bool has_own_name(const Aliases *aliases)
{
    for (const SymbolEntry *entry = aliases->first; entry < aliases->end; entry++) {
        if (entry->role != ROLE_STAND_IN)
            return true;
    }
    return false;
}

static uint64_t distance_to_section_end(const ElfFile *elf, uint64_t address)
{
    for (size_t i = 0; i < elf->section_count; i++) {
        const Elf64_Shdr *section = &elf->sections[i];
        if ((section->sh_flags & SHF_EXECINSTR) && address - section->sh_addr < section->sh_size)
            return section->sh_addr + section->sh_size - address;
    }
    return 0;
}

// How far a symbol that states no size reaches, as far as `address` is concerned.
static uint64_t infer_size(Module *module, const SymbolTable *table, const Aliases *aliases,
                           uint64_t address)
{
    uint64_t gap = distance_to_next(table, aliases), start, end;
    if (module->kind == MODULE_KERNEL)
        return MIN(gap, (uint64_t)LARGEST_KERNEL_FUNCTION);
    UnwindTable *ranges = module_unwind_table(module);
    if (unwind_table_find_function(ranges, aliases->start, &start, &end))
        return start == aliases->start || has_own_name(aliases) ? end - aliases->start : 0;
    // Only a whole table shows that no other function lies between the two.
    if (!table->has_local_symbols || !has_own_name(aliases) ||
        unwind_table_find_function(ranges, address, &start, &end))
        return 0;
    return MIN(gap, distance_to_section_end(module->elf, aliases->start));
}

bool module_find_aliases(Module *module, const SymbolTable *table, uint64_t address,
                         Aliases *aliases)
{
    if (!symbol_table_find(table, address, aliases))
        return false;
    // A label, or a short symbol, may lie inside the function that holds the address.
    Aliases outer = *aliases;
    for (int i = 0; module->kind == MODULE_ELF && i < MOST_NESTED_SYMBOLS; i++) {
        if (address - outer.start < outer.size) {
            *aliases = outer;
            return true;
        }
        if (outer.start == 0 || !symbol_table_find(table, outer.start - 1, &outer))
            break;
    }
    if (aliases->size == 0)
        aliases->size = infer_size(module, table, aliases, address);
    return address - aliases->start < aliases->size;
}

Aliases aliases_of_head(const SymbolTable *table, const Aliases *aliases)
{
    Aliases head = *aliases;
    for (const SymbolEntry *entry = aliases->first; entry < aliases->end; entry++) {
        if (entry->role != ROLE_PIECE && !entry_is_local(entry))
            return *aliases;
        if (entry->role == ROLE_PIECE)
            symbol_table_find(table, table->base + entry->head, &head);
    }
    return head;
}

// Lower is more public: `malloc` before `__libc_malloc` and `__GI___libc_malloc`.
static uint64_t obscurity(const SymbolEntry *entry, const char *raw)
{
    bool is_other = entry->role != ROLE_STAND_IN && entry->role != ROLE_IFUNC;
    bool is_old_version = strchr(raw, '@') && !strstr(raw, "@@");
    uint64_t ranks[] = {entry->binding == BINDING_LABEL, entry_is_local(entry), is_other,
                        MIN(strspn(raw, "_"), 2U),       entry->binding,        is_old_version};
    uint64_t sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++)
        sum = sum << 2 | ranks[i];
    return sum << 32 | strcspn(raw, "@");
}

char *aliases_best_name(const SymbolTable *table, const Aliases *aliases, uint64_t *variant)
{
    const SymbolEntry *best = NULL;
    g_autofree char *best_raw = NULL;
    uint64_t best_rank = UINT64_MAX;
    size_t count = MIN((size_t)(aliases->end - aliases->first), (size_t)MOST_ALIASES);
    for (const SymbolEntry *entry = aliases->end - count; entry < aliases->end; entry++) {
        g_autofree char *raw = symbol_table_raw_name(table, entry);
        if (!raw || !*raw)
            continue;
        uint64_t rank = obscurity(entry, raw);
        if (!best || rank < best_rank || (rank == best_rank && strcmp(raw, best_raw) < 0)) {
            g_free(best_raw);
            best_raw = g_steal_pointer(&raw);
            best_rank = rank;
            best = entry;
        }
    }
    if (!best)
        return NULL;
    *variant = best->role == ROLE_PIECE ? 0 : best->variant;
    return readable_name(best_raw, entry_is_local(best));
}
