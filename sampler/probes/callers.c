#include "sampler/probes/callers.h"

#include "sampler/capture.h"
#include "symbols/address_space.h"
#include "symbols/names.h"

#define REREAD_NS (100 * NS_PER_MS)

typedef struct {
    AddressSpace *space;
    uint64_t read_ns;
    GHashTable *names; // by return address
} Process;

struct Callers {
    ModuleSet *modules;
    pid_t first;
    GHashTable *processes; // by pid
};

static void free_process(void *data)
{
    Process *process = data;
    address_space_free(process->space);
    g_hash_table_unref(process->names);
    g_free(process);
}

Callers *callers_new(ModuleSet *modules, pid_t pid)
{
    Callers *callers = g_new(Callers, 1);
    *callers = (Callers){modules, pid, g_hash_table_new_full(NULL, NULL, NULL, free_process)};
    return callers;
}

void callers_free(Callers *callers)
{
    g_hash_table_unref(callers->processes);
    g_free(callers);
}

static void count_mapping(void *count, G_GNUC_UNUSED const Mapping *mapping,
                          G_GNUC_UNUSED Module *module)
{
    ++*(size_t *)count;
}

// A process that has exited keeps the mappings that it had.
static void read_mappings(const Callers *callers, Process *process, pid_t pid)
{
    g_autoptr(AddressSpace) space = address_space_new(callers->modules, pid);
    size_t count = 0;
    if (address_space_read_maps(space, NULL))
        address_space_foreach(space, count_mapping, &count);
    if (count) {
        address_space_free(process->space);
        process->space = g_steal_pointer(&space);
    }
    process->read_ns = monotonic_ns();
}

// A child that is gone before its hits are read most likely had the first process's mappings.
static Process *process_of(Callers *callers, pid_t pid)
{
    Process *process = g_hash_table_lookup(callers->processes, GINT_TO_POINTER(pid));
    if (process)
        return process;
    const Process *first = g_hash_table_lookup(callers->processes, GINT_TO_POINTER(callers->first));
    process = g_new0(Process, 1);
    process->space =
        first ? address_space_fork(first->space, pid) : address_space_new(callers->modules, pid);
    process->names = g_hash_table_new(NULL, NULL);
    read_mappings(callers, process, pid);
    g_hash_table_insert(callers->processes, GINT_TO_POINTER(pid), process);
    return process;
}

void callers_refresh(Callers *callers)
{
    g_hash_table_remove_all(callers->processes);
    process_of(callers, callers->first)->read_ns = 0;
}

void callers_forget_process(Callers *callers, pid_t pid)
{
    if (pid != callers->first)
        g_hash_table_remove(callers->processes, GINT_TO_POINTER(pid));
}

const char *callers_name(Callers *callers, pid_t pid, uint64_t return_address)
{
    Process *process = process_of(callers, pid);
    const char *name = g_hash_table_lookup(process->names, GSIZE_TO_POINTER(return_address));
    if (name)
        return name;
    uint64_t call = return_address - 1;
    if (!address_space_find(process->space, call) && monotonic_ns() - process->read_ns > REREAD_NS)
        read_mappings(callers, process, pid);
    const Region *region = address_space_find(process->space, call);
    if (!region)
        return NULL;
    g_auto(Symbol) symbol = {0};
    module_symbol_at(region->module, call - region->bias, &symbol);
    name = g_intern_string(symbol.name);
    g_hash_table_insert(process->names, GSIZE_TO_POINTER(return_address), (void *)name);
    return name;
}
