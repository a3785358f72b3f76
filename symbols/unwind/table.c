#include "symbols/unwind/table.h"

#include "symbols/lock.h"
#include "symbols/unwind/index.h"

typedef struct {
    Once loaded;
    FdeIndex *index;
} LazyIndex;

struct UnwindTable {
    Module *module;
    LazyIndex eh_frame, debug_frame;
    Once go_loaded;
    GoTable *go;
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
    g_clear_pointer(&table->go, go_table_free);
    g_free(table);
}

static const FdeIndex *load(UnwindTable *table, LazyIndex *lazy, FdeIndex *(*build)(Module *))
{
    if (once_begin(&lazy->loaded)) {
        if (module_kind(table->module) == MODULE_ELF)
            lazy->index = build(table->module);
        once_end(&lazy->loaded);
    }
    return lazy->index;
}

const GoTable *unwind_table_go(UnwindTable *table)
{
    if (once_begin(&table->go_loaded)) {
        if (module_kind(table->module) == MODULE_ELF)
            table->go = go_table_new(table->module);
        once_end(&table->go_loaded);
    }
    return table->go;
}

static bool find_go_function(UnwindTable *table, uint64_t address, GoFunction *function)
{
    return unwind_table_go(table) && go_table_find(table->go, address, function);
}

bool unwind_table_read_fde(UnwindTable *table, uint64_t address, Fde *fde)
{
    const FdeIndex *index = load(table, &table->eh_frame, fde_index_of_eh_frame);
    if (index && fde_index_read(index, address, fde))
        return true;
    // Go's .debug_frame is large, and says less than its own table.
    if (unwind_table_go(table))
        return false;
    index = load(table, &table->debug_frame, fde_index_of_debug_frame);
    return index && fde_index_read(index, address, fde);
}

bool unwind_table_guess_function(UnwindTable *table, uint64_t address, uint64_t *start)
{
    const FdeIndex *index = load(table, &table->eh_frame, fde_index_of_eh_frame);
    uint64_t offset;
    return index && fde_index_search(index, address, start, &offset);
}

bool unwind_table_search_table(UnwindTable *table, SearchTable *found)
{
    const FdeIndex *index = load(table, &table->eh_frame, fde_index_of_eh_frame);
    return index && fde_index_search_table(index, found);
}

bool unwind_table_find_function(UnwindTable *table, uint64_t address, uint64_t *start,
                                uint64_t *end)
{
    g_auto(Fde) fde = {0};
    GoFunction function;
    if (unwind_table_read_fde(table, address, &fde))
        function = (GoFunction){.start = fde.start, .end = fde.end};
    else if (!find_go_function(table, address, &function))
        return false;
    *start = function.start;
    *end = function.end;
    return true;
}
