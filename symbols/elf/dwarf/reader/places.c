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

static void put_site(GByteArray *reply, uint64_t address, const char *file, uint32_t line,
                     bool is_doubtful)
{
    put_number(reply, address);
    put_text(reply, file);
    put_number(reply, line);
    put_number(reply, is_doubtful);
}

static bool is_from_gcc(Unit *unit)
{
    g_auto(Die) root = unit_root(unit);
    const char *producer = die_string(&root, DW_AT_producer);
    return producer && g_str_has_prefix(producer, "GNU ");
}

// When it optimises, GCC marks just the start of each statement, ahead of the row of the
// instruction there, and again wherever it has duplicated the statement. Other tables mark each
// change of line.
static bool marks_each_start(Unit *unit)
{
    const GArray *table = unit_line_rows(unit);
    const LineRow *rows = (const LineRow *)table->data;
    for (guint i = 1; i < table->len; i++)
        if (rows[i - 1].is_statement && !rows[i].is_statement && !rows[i].ends_sequence &&
            rows[i - 1].address == rows[i].address)
            return is_from_gcc(unit);
    return false;
}

static bool is_same_statement(const LineRow *row, const LineRow *other)
{
    return other->is_statement && !other->ends_sequence && row->file == other->file &&
           row->line == other->line && row->column == other->column;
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
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL); // of each copy
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < statements->len; i++) {
        const Statement *statement = &g_array_index(statements, Statement, i);
        Scope *copy = copy_holding(statement);
        const LineRow *row = statement->row, *first = g_hash_table_lookup(firsts, copy);
        if (copy && !first)
            g_hash_table_insert(firsts, copy, (void *)row);
        if (first && !is_same_statement(first, row))
            continue;
        const char *path = unit_file_path(statement->unit, row->file);
        if (!first || marks_each_start(statement->unit)) {
            if (g_hash_table_add(addresses, GSIZE_TO_POINTER(row->address)))
                put_site(reply, row->address, path, row->line, false);
        } else if (!is_from_gcc(statement->unit)) {
            put_site(reply, row->address, path, row->line, true);
        }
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

static void put_entry(InlinedSearch *search, Unit *unit, const Scope *scope, uint64_t entry)
{
    if (program_unit_at(unit->program, entry) == unit &&
        g_hash_table_add(search->seen, GSIZE_TO_POINTER(entry)))
        put_site(search->reply, entry, unit_file_path(unit, scope->call_file), scope->call_line,
                 false);
}

static bool is_within(Unit *unit, uint64_t address, const Scope *outer)
{
    const Scope *scope = unit_scope_at(unit, address);
    while (scope && scope != outer)
        scope = scope->parent;
    return scope != NULL;
}

// A call that was duplicated after it was inlined has one entry in its scope, and all in the table.
static void put_duplicate_entries(InlinedSearch *search, Unit *unit, Scope *scope, uint64_t entry)
{
    const GArray *table = unit_line_rows(unit);
    const LineRow *rows = (const LineRow *)table->data, *mark = unit_line_at(unit, entry);
    uint32_t line = scope->function->line;
    while (mark && mark > rows && mark->address == entry &&
           !(mark->is_statement && mark->line == line))
        mark--;
    if (!mark || mark->address != entry || mark->line != line || !marks_each_start(unit))
        return;
    for (const LineRow *row = rows; row < rows + table->len; row++)
        if (is_same_statement(mark, row) && is_within(unit, row->address, scope))
            put_entry(search, unit, scope, row->address);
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
    put_entry(search, unit, scope, entry);
    put_duplicate_entries(search, unit, scope, entry);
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
