// From addresses to places in the source, and back.
#include "symbols/elf/dwarf/reader/answers.h"
#include "symbols/elf/dwarf/reader/line_table.h"
#include "symbols/elf/dwarf/reader/lists.h"
#include "symbols/elf/dwarf/reader/scopes.h"
#include "symbols/elf/names/spelling.h"

static void put_frame(GByteArray *reply, const Scope *inlined, const char *file, uint32_t line)
{
    put_text(reply, inlined ? inlined->function->name : NULL);
    put_number(reply, inlined ? inlined->function->variant : 0);
    put_number(reply, inlined ? inlined->copy_address : 0);
    put_text(reply, file);
    put_number(reply, line);
}

static Scope *inlined_call(Unit *unit, Scope *scope)
{
    while (scope && scope->tag != DW_TAG_inlined_subroutine)
        scope = scope->parent;
    return scope_function(unit, scope);
}

void answer_frames(Program *program, uint64_t address, GByteArray *reply)
{
    guint count_at = reply->len;
    uint64_t count = 0;
    put_number(reply, count);
    Unit *unit = program_unit_at(program, address);
    if (!unit)
        return;
    const LineRow *row = unit_line_at(unit, address);
    const char *file = row ? unit_file_path(unit, row->file) : NULL;
    uint32_t line = row ? row->line : 0;
    for (Scope *call = inlined_call(unit, unit_scope_at(unit, address)); call;
         call = inlined_call(unit, call->parent)) {
        // One whose name is lost counts as part of its caller.
        if (call->function->name && *call->function->name) {
            put_frame(reply, call, file, line);
            count++;
        }
        file = unit_file_path(unit, call->call_file);
        line = call->call_line;
    }
    if (count > 0 || file) {
        put_frame(reply, NULL, file, line);
        count++;
    }
    memcpy(reply->data + count_at, &count, sizeof count);
}

static void put_site(GByteArray *reply, uint64_t address, const char *file, uint32_t line)
{
    put_number(reply, address);
    put_text(reply, file);
    put_number(reply, line);
}

static bool path_ends_with(const char *path, const char *end)
{
    g_autofree char *plain = path ? g_canonicalize_filename(path, "/") : NULL;
    g_autofree char *wanted = g_canonicalize_filename(end, "/");
    return plain && (*end == '/' ? g_str_equal(plain, wanted) : g_str_has_suffix(plain, wanted));
}

typedef struct {
    Unit *unit;
    const LineRow *row;
} Statement;

// Keeps in `statements` only those of the lowest line from `line` on.
static void find_statements(Unit *unit, const char *file, uint32_t line, GArray *statements)
{
    size_t file_count = unit_file_count(unit);
    g_autofree bool *is_wanted = g_new(bool, file_count);
    bool has_file = false;
    for (size_t i = 0; i < file_count; i++)
        has_file |= is_wanted[i] = path_ends_with(unit_file_path(unit, i), file);
    const GArray *rows = has_file ? unit_line_rows(unit) : NULL;
    for (guint i = 0; rows && i < rows->len; i++) {
        const LineRow *row = &g_array_index(rows, LineRow, i);
        uint32_t best =
            statements->len ? g_array_index(statements, Statement, 0).row->line : UINT32_MAX;
        if (row->line < line || row->line > best || !row->is_statement || row->ends_sequence ||
            row->file >= file_count || !is_wanted[row->file] || !unit_line_at(unit, row->address) ||
            program_unit_at(unit->program, row->address) != unit)
            continue;
        if (row->line < best)
            g_array_set_size(statements, 0);
        g_array_append_vals(statements, &(Statement){unit, row}, 1);
    }
}

// The copy of a function that a statement belongs to. Its address may also be the first of a call
// that was inlined into it, so this takes the function that is defined nearest above the line.
static Scope *copy_holding(const Statement *statement)
{
    Unit *unit = statement->unit;
    Scope *innermost = scope_function(unit, unit_scope_at(unit, statement->row->address));
    Scope *best = NULL;
    for (Scope *scope = innermost; scope; scope = scope_function(unit, scope->parent)) {
        uint32_t line = scope->function->line;
        if (line <= statement->row->line && (!best || line > best->function->line))
            best = scope;
    }
    return best;
}

void answer_line(Program *program, const char *file, uint32_t line, GByteArray *reply)
{
    g_autoptr(GArray) statements = g_array_new(FALSE, FALSE, sizeof(Statement));
    for (guint i = 0; i < program->units->len; i++)
        find_statements(program->units->pdata[i], file, line, statements);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL); // copies and addresses
    for (guint i = 0; i < statements->len; i++) {
        const Statement *statement = &g_array_index(statements, Statement, i);
        const LineRow *row = statement->row;
        Scope *copy = copy_holding(statement);
        if ((!copy || g_hash_table_add(seen, copy)) &&
            g_hash_table_add(seen, GSIZE_TO_POINTER(~row->address)))
            put_site(reply, row->address, unit_file_path(statement->unit, row->file), row->line);
    }
}

typedef struct {
    NameQuery query;
    GHashTable *seen;
    GByteArray *reply;
} InlinedSearch;

static uint64_t entry_of(const Unit *unit, const Scope *scope)
{
    g_auto(Die) die = scope_die(unit, scope);
    Value entry = die_value(&die, DW_AT_entry_pc);
    uint64_t address = unit_address(unit, entry);
    return address ? address : scope->first_address + entry.number;
}

static void collect_inlined(void *data, Unit *unit, Scope *scope)
{
    InlinedSearch *search = data;
    if (scope->tag != DW_TAG_inlined_subroutine)
        return;
    const Function *function = scope_function(unit, scope)->function;
    if (!function->raw_name || !name_query_matches(&search->query, function->raw_name, true))
        return;
    // GCC shows the split-off rest of a function as a call on the line of its definition.
    const Scope *caller = scope_function(unit, scope->parent);
    if (caller && caller->function == function && scope->call_line == function->line)
        return;
    uint64_t entry = entry_of(unit, scope);
    if (program_unit_at(unit->program, entry) == unit &&
        g_hash_table_add(search->seen, GSIZE_TO_POINTER(entry)))
        put_site(search->reply, entry, unit_file_path(unit, scope->call_file), scope->call_line);
}

void answer_inlined(Program *program, const char *name, GByteArray *reply)
{
    g_auto(NameQuery) query = name_query(name);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < program->units->len; i++)
        unit_foreach_scope(program->units->pdata[i], collect_inlined,
                           &(InlinedSearch){query, seen, reply});
}

// Clang marks the place. With GCC it is the function's second statement, which in optimised code
// often lies at the entry itself.
static uint64_t find_body(Unit *unit, uint64_t entry)
{
    const LineRow *first = unit_line_at(unit, entry);
    Scope *function = scope_host(unit_scope_at(unit, entry));
    if (!first || !function || first->address != entry)
        return entry;
    const LineRow *second = NULL;
    for (const LineRow *row = first; !row->ends_sequence; row++) {
        if (scope_host(unit_scope_at(unit, row->address)) != function)
            break;
        if (row->ends_prologue)
            return row->address;
        if (!second && row > first && row->is_statement)
            second = row;
    }
    const LineRow *rows = (const LineRow *)unit_line_rows(unit)->data;
    bool is_optimised = first > rows && first[-1].address == entry && !first[-1].ends_sequence &&
                        first[-1].line == scope_function(unit, function)->function->line;
    return second && !is_optimised && first->is_statement ? second->address : entry;
}

void answer_body(Program *program, uint64_t entry, GByteArray *reply)
{
    Unit *unit = program_unit_at(program, entry);
    put_number(reply, unit ? find_body(unit, entry) : entry);
}
