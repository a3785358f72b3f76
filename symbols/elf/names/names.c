#include "symbols/names.h"

#include "symbols/elf/names/module_names.h"
#include "symbols/elf/names/perf_map.h"
#include "symbols/elf/names/spelling.h"
#include "symbols/elf/names/stubs.h"
#include "symbols/elf/names/symbol_cache.h"
#include "symbols/unwind/table.h"

#include <inttypes.h>

void symbol_clear(Symbol *symbol)
{
    g_clear_pointer(&symbol->name, g_free);
}

static void name_function(Module *module, const SymbolTable *table, uint64_t address,
                          Symbol *symbol)
{
    Aliases piece;
    if (!module_find_aliases(module, table, address, &piece))
        return;
    Aliases head = aliases_of_head(table, &piece);
    *symbol = (Symbol){.kind = SYMBOL_FUNCTION, .start = piece.start, .size = piece.size};
    symbol->name = aliases_best_name(table, &head, &symbol->variant);
}

static void name_stub(Module *module, const SymbolTable *table, uint64_t address, Symbol *symbol)
{
    PltStub stub = read_plt_stub(module->elf, address);
    g_autofree char *raw = stub.target;
    g_auto(Symbol) target = {.name = raw ? readable_name(raw, false) : NULL};
    if (stub.resolver)
        name_function(module, table, stub.resolver, &target);
    *symbol = (Symbol){.kind = SYMBOL_PLT, .start = stub.start, .size = stub.size};
    if (target.name)
        symbol->name = g_strconcat(target.name, "@plt", NULL);
    else if (stub.resolver)
        symbol->name = g_strdup_printf("0x%" PRIx64 "@plt", stub.resolver);
    else
        symbol->name = g_strdup("[loader]@plt");
}

static void name_by_place(Module *module, uint64_t address, Symbol *symbol)
{
    uint64_t start, end;
    if (!module->elf ||
        !unwind_table_find_function(module_unwind_table(module), address, &start, &end))
        start = end = address;
    g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, module_short_name(module), start);
    *symbol = (Symbol){.name = g_utf8_make_valid(name, -1),
                       .kind = SYMBOL_UNNAMED,
                       .start = start,
                       .size = end - start};
}

static void name_jit_code(Module *module, uint64_t address, Symbol *symbol)
{
    g_autoptr(GError) error = NULL;
    perf_map_find(module->perf_map, address, symbol, &error);
    if (error)
        module_notice(module, "%s", error->message);
    if (!symbol->name)
        name_by_place(module, address, symbol);
}

static void look_up(Module *module, const SymbolTable *table, uint64_t address, Symbol *symbol)
{
    if (table && module->elf && plt_holds(module->elf, address))
        name_stub(module, table, address, symbol);
    else if (table)
        name_function(module, table, address, symbol);
    if (!symbol->name)
        name_by_place(module, address, symbol);
}

// Whether every address of the symbol has its name: no other symbol starts inside it.
static bool is_undivided(const SymbolTable *table, const Symbol *symbol)
{
    Aliases last;
    return table && symbol->size > 0 &&
           (!symbol_table_find(table, symbol->start + symbol->size - 1, &last) ||
            last.start <= symbol->start);
}

static void *new_cache(G_GNUC_UNUSED Module *module)
{
    return symbol_cache_new();
}

void module_symbol_at(Module *module, uint64_t address, Symbol *symbol)
{
    *symbol = (Symbol){0};
    if (module->kind == MODULE_JIT) {
        name_jit_code(module, address, symbol);
        return;
    }
    SymbolCache *cache =
        module_part(module, PART_SYMBOL_CACHE, new_cache, (GDestroyNotify)symbol_cache_free);
    if (symbol_cache_find(cache, address, symbol))
        return;
    const SymbolTable *table = module_symbol_table(module);
    look_up(module, table, address, symbol);
    if (is_undivided(table, symbol))
        symbol_cache_add(cache, symbol);
}

bool module_reload_jit_names(Module *module)
{
    return module->perf_map && perf_map_reload(module->perf_map);
}

uint64_t module_pin_jit_address(Module *module, uint64_t address)
{
    return module->perf_map ? perf_map_pin(module->perf_map, address) : address;
}
