#include "symbols/unwind/table.h"

#include "symbols/unwind/index.h"

typedef struct {
    gsize loaded;
    FdeIndex *index;
} LazyIndex;

struct UnwindTable {
    Module *module;
    LazyIndex eh_frame, debug_frame;
};

UnwindTable *unwind_table_new(Module *module)
{
    UnwindTable *table = g_new0(UnwindTable, 1);
    table->module = module;
    return table;
}

void unwind_table_free(UnwindTable *table)
{
    if (!table)
        return;
    g_clear_pointer(&table->eh_frame.index, fde_index_free);
    g_clear_pointer(&table->debug_frame.index, fde_index_free);
    g_free(table);
}

static const FdeIndex *load(UnwindTable *table, LazyIndex *lazy, FdeIndex *(*build)(Module *))
{
    if (g_once_init_enter(&lazy->loaded)) {
        if (module_kind(table->module) == MODULE_ELF)
            lazy->index = build(table->module);
        g_once_init_leave(&lazy->loaded, 1);
    }
    return lazy->index;
}

bool unwind_table_read_fde(UnwindTable *table, uint64_t address, Fde *fde)
{
    const FdeIndex *index = load(table, &table->eh_frame, fde_index_of_eh_frame);
    if (index && fde_index_read(index, address, fde))
        return true;
    index = load(table, &table->debug_frame, fde_index_of_debug_frame);
    return index && fde_index_read(index, address, fde);
}

bool unwind_table_guess_function(UnwindTable *table, uint64_t address, uint64_t *start)
{
    const FdeIndex *index = load(table, &table->eh_frame, fde_index_of_eh_frame);
    uint64_t offset;
    return index && fde_index_search(index, address, start, &offset);
}

bool unwind_table_find_function(UnwindTable *table, uint64_t address, uint64_t *start,
                                uint64_t *end)
{
    g_auto(Fde) fde = {0};
    if (!unwind_table_read_fde(table, address, &fde))
        return false;
    *start = fde.start;
    *end = fde.end;
    return true;
}
