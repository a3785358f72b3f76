// The layouts are those of pcHeader, moduledata and _func in Go's runtime.
#include "symbols/unwind/go_table.h"

#include "symbols/unwind/cursor.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MODULE_DATA_TEXT_OFFSET 176
#define MOST_FUNCTIONS (8 << 20)

enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };

typedef struct {
    uint32_t magic;
    uint8_t padding[2], instruction_unit, pointer_size;
    uint64_t function_count, file_count, text;
    uint64_t names, units, files, pc_values, functions; // offsets from this header
} Header;

typedef struct {
    uint32_t start, record;
} Entry;

struct GoTable {
    Module *module;
    uint64_t text, names, pc_values, functions;
    size_t flags_offset; // in a function's record
    size_t count;
    Entry *entries; // by start, with one more for the end of the last
};

// Since Go 1.26 the header leaves this to the module data.
static uint64_t find_text(Module *module, const Header *header)
{
    uint64_t text = header->text;
    Extent extent;
    if (!text && module_find_section(module, ".go.module", &extent))
        module_read(module, extent.address + MODULE_DATA_TEXT_OFFSET, &text, sizeof text);
    if (!text && module_find_section(module, ".text", &extent))
        text = extent.address;
    return text;
}

GoTable *go_table_new(Module *module)
{
    Extent section;
    Header header;
    if (!(module_find_section(module, ".gopclntab", &section) ||
          module_find_section(module, ".data.rel.ro.gopclntab", &section)) ||
        module_read(module, section.address, &header, sizeof header) != sizeof header ||
        (header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) ||
        header.function_count > MIN(section.size / sizeof(Entry), MOST_FUNCTIONS))
        return NULL;

    size_t size = (header.function_count + 1) * sizeof(Entry);
    GoTable *table = g_new(GoTable, 1);
    *table = (GoTable){.module = module,
                       .text = find_text(module, &header),
                       .names = section.address + header.names,
                       .pc_values = section.address + header.pc_values,
                       .functions = section.address + header.functions,
                       .flags_offset = header.magic == MAGIC_1_18 ? 37 : 41,
                       .count = header.function_count,
                       .entries = g_malloc(size)};
    if (module_read(module, table->functions, table->entries, size) != size)
        g_clear_pointer(&table, go_table_free);
    return table;
}

void go_table_free(GoTable *table)
{
    g_free(table->entries);
    g_free(table);
}

bool go_table_find(const GoTable *table, uint64_t address, GoFunction *function)
{
    uint64_t wanted = address - table->text;
    size_t low = 0, high = table->count;
    if (wanted < table->entries[low].start || wanted >= table->entries[high].start)
        return false;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (table->entries[middle].start <= wanted)
            low = middle;
        else
            high = middle;
    }
    return go_table_at(table, low, function);
}

bool go_table_at(const GoTable *table, size_t index, GoFunction *function)
{
    uint32_t record[11];
    if (index >= table->count ||
        module_read(table->module, table->functions + table->entries[index].record, record,
                    sizeof record) != sizeof record)
        return false;
    *function = (GoFunction){.start = table->text + table->entries[index].start,
                             .end = table->text + table->entries[index + 1].start,
                             .name_offset = record[1],
                             .frame_sizes_offset = record[4],
                             .flags = ((const uint8_t *)record)[table->flags_offset]};
    return true;
}

uint64_t go_table_names(const GoTable *table)
{
    return table->names;
}

// The table is pairs of numbers: a zigzag-coded change of the value, and how far that holds.
static bool find_frame_size(const GoTable *table, const GoFunction *function, uint64_t address,
                            int32_t *frame_size)
{
    enum { LONGEST_PAIR = 20 };
    uint8_t bytes[512];
    Cursor cursor = cursor_over(bytes, 0);
    uint64_t read_up_to = table->pc_values + function->frame_sizes_offset;
    uint32_t value = UINT32_MAX;
    for (uint64_t pc = function->start; pc <= address;) {
        if (cursor_left(&cursor) < LONGEST_PAIR) {
            uint64_t from = read_up_to - cursor_left(&cursor);
            cursor = cursor_over(bytes, module_read(table->module, from, bytes, sizeof bytes));
            read_up_to = from + cursor_left(&cursor);
        }
        uint32_t change = (uint32_t)cursor_uleb(&cursor), length = (uint32_t)cursor_uleb(&cursor);
        if (change == 0 || length == 0)
            return false;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        pc += length;
    }
    *frame_size = (int32_t)value;
    return value < INT32_MAX - 8;
}

Rule go_table_rule(const GoTable *table, const GoFunction *function, uint64_t address)
{
    int32_t size = 0;
    if (!function->frame_sizes_offset || !find_frame_size(table, function, address, &size))
        return (Rule){.kind = RULE_NONE};
    char name[32] = "";
    module_read(table->module, table->names + function->name_offset, name, sizeof name - 1);
    if (g_str_has_prefix(name, "runtime.sigreturn"))
        return (Rule){.kind = RULE_SIGNAL_RETURN, .flags = RULE_TRAMPOLINE};
    bool frameless_switch =
        function->flags & FLAG_WRITES_SP && size == 0 && address != function->start;
    // Before Go 1.21 these make no frame, and keep their return address on the stack that they
    // left.
    if (frameless_switch &&
        (strcmp(name, "runtime.systemstack") == 0 || strcmp(name, "runtime.asmcgocall") == 0))
        return frame_pointer_rule(RULE_GO_SWITCH, RULE_GO | RULE_INFERRED | RULE_HIDES_CALLER);
    // The scheduler's stack starts at these, for the goroutine that was left may run elsewhere.
    if (function->flags & FLAG_TOP_FRAME || strcmp(name, "runtime.mcall") == 0 || frameless_switch)
        return (Rule){.kind = RULE_ROOT, .flags = RULE_GO};
    if (function->flags & FLAG_WRITES_SP && size > 0)
        return frame_pointer_rule(RULE_GO_SWITCH, RULE_GO | RULE_INFERRED);
    bool preempts = strcmp(name, "runtime.asyncPreempt") == 0;
    return (Rule){.kind = RULE_FROM_SP,
                  .flags = preempts ? RULE_GO | RULE_PREEMPTS : RULE_GO,
                  .cfa_offset = size + 8,
                  .fp_offset = size > 0 ? -16 : 0};
}
