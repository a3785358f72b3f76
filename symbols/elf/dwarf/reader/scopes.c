#include "symbols/elf/dwarf/reader/scopes.h"

#include "symbols/elf/dwarf/reader/line_table.h"
#include "symbols/elf/dwarf/reader/lists.h"
#include "symbols/elf/dwarf/reader/outline.h"
#include "symbols/elf/dwarf/reader/range_index.h"
#include "symbols/elf/names/spelling.h"

enum { DEEPEST_NESTING = 4096 };

void scope_free(Scope *scope)
{
    g_clear_pointer(&scope->children, g_ptr_array_unref);
    g_clear_pointer(&scope->child_ranges, g_array_unref);
    g_clear_pointer(&scope->copies, g_hash_table_unref);
    g_free(scope);
}

Die scope_die(const Unit *unit, const Scope *scope)
{
    return die_at(unit_file(unit),
                  g_array_index(unit->outline, OutlineEntry, scope->outline_index).offset);
}

// Tells an entry from all others that the unit can refer to.
static void *key_of(const Unit *unit, const Die *die)
{
    return GSIZE_TO_POINTER(die_offset(die) << 1 | (die->file == unit->program->dwz));
}

static bool add_child(Unit *unit, Scope *parent, uint32_t index)
{
    const OutlineEntry *entry = &g_array_index(unit->outline, OutlineEntry, index);
    g_auto(Die) die = die_at(unit_file(unit), entry->offset);
    guint known = parent->child_ranges->len;
    uint64_t first_address = index_code_ranges(unit, &die, parent->child_ranges, NULL);
    if (first_address == 0)
        return false;
    Scope *scope = g_new(Scope, 1);
    *scope = (Scope){.parent = parent,
                     .depth = parent->depth + 1,
                     .tag = entry->tag,
                     .outline_index = index,
                     .first_address = first_address};
    g_ptr_array_add(parent->children, scope);
    for (guint i = known; i < parent->child_ranges->len; i++)
        g_array_index(parent->child_ranges, IndexedRange, i).owner = scope;
    g_auto(Die) origin = parent->copies ? die_reference(&die, DW_AT_abstract_origin) : (Die){0};
    if (origin.handle)
        g_hash_table_insert(parent->copies, key_of(unit, &origin), GSIZE_TO_POINTER(first_address));
    return true;
}

// Every function is a child of the unit, even if it is declared inside another.
static void add_functions(Unit *unit, Scope *root)
{
    for (uint32_t i = 0; i < unit->outline->len; i++) {
        if (g_array_index(unit->outline, OutlineEntry, i).tag == DW_TAG_subprogram)
            add_child(unit, root, i);
    }
}

static void add_blocks(Unit *unit, Scope *scope)
{
    const OutlineEntry *entries = (const OutlineEntry *)unit->outline->data;
    for (uint32_t i = scope->outline_index + 1; i < entries[scope->outline_index].end;)
        i = entries[i].tag == DW_TAG_subprogram || add_child(unit, scope, i) ? entries[i].end
                                                                             : i + 1;
}

static void read_children(Unit *unit, Scope *scope)
{
    if (scope->children)
        return;
    scope->children = g_ptr_array_new_with_free_func((GDestroyNotify)scope_free);
    scope->child_ranges = range_index_new();
    if (!scope->parent)
        add_functions(unit, scope);
    else if (scope->depth < DEEPEST_NESTING)
        add_blocks(unit, scope);
    range_index_sort(scope->child_ranges);
}

static Scope *root_scope(Unit *unit)
{
    if (!unit->scope) {
        g_auto(Die) root = unit_root(unit);
        die_unit_header(&root, &unit->entries);
        unit->source_path = die_name(&root);
        unit->outline = read_outline(&root, unit->split_abbreviations, &unit->program->problem);
        unit->scope = g_new(Scope, 1);
        *unit->scope = (Scope){.tag = DW_TAG_compile_unit, .copies = g_hash_table_new(NULL, NULL)};
    }
    return unit->scope;
}

Scope *unit_scope_at(Unit *unit, uint64_t address)
{
    for (Scope *scope = root_scope(unit);;) {
        read_children(unit, scope);
        const IndexedRange *range = range_index_find(scope->child_ranges, address);
        if (!range)
            return scope;
        scope = range->owner;
    }
}

void unit_foreach_scope(Unit *unit, void (*visit)(void *data, Unit *unit, Scope *scope), void *data)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, root_scope(unit));
    while (pending->len > 0) {
        Scope *scope = g_ptr_array_steal_index(pending, pending->len - 1);
        read_children(unit, scope);
        visit(data, unit, scope);
        g_ptr_array_extend(pending, scope->children, NULL, NULL);
    }
}

// What an entry and its origins say of a function; the nearest counts.
typedef struct {
    const char *name, *linkage_name;
    Value line, file;
    bool is_external;
} Declaration;

static void add_to_declaration(const Unit *unit, const Die *die, Declaration *declaration)
{
    if (!declaration->name)
        declaration->name = die_string(die, DW_AT_name);
    if (!declaration->linkage_name)
        declaration->linkage_name = die_string(die, DW_AT_linkage_name);
    if (!declaration->linkage_name && unit->version < 4)
        declaration->linkage_name = die_string(die, DW_AT_MIPS_linkage_name);
    if (!declaration->line.form)
        declaration->line = die_value(die, DW_AT_decl_line);
    declaration->is_external = declaration->is_external || die_value(die, DW_AT_external).number;
    // A file's number means nothing outside its own unit.
    if (!declaration->file.form && die->file == unit_file(unit) && !declaration->is_external &&
        die_offset(die) - unit->entries.offset < unit->entries.size)
        declaration->file = die_value(die, DW_AT_decl_file);
}

static Declaration read_declaration(const Unit *unit, const Die *die)
{
    Declaration declaration = {0};
    add_to_declaration(unit, die, &declaration);
    g_auto(Die) origin = die_origin(die);
    for (int i = 0; origin.handle && i < MOST_ORIGINS; i++) {
        add_to_declaration(unit, &origin, &declaration);
        g_auto(Die) previous = origin;
        origin = die_origin(&previous);
    }
    return declaration;
}

// A static function of a source file differs from those of other files; one of a header does not.
static uint64_t variant_of(Unit *unit, const Declaration *declaration, const Function *function)
{
    const char *path =
        declaration->file.form ? unit_file_path(unit, declaration->file.number) : NULL;
    if (declaration->is_external || !path || !unit->source_path)
        return 0;
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *unit_name = g_path_get_basename(unit->source_path);
    // GCC names every lambda "operator()", and nothing more.
    if (g_str_equal(function->raw_name, "operator()"))
        return g_str_hash(name) + function->line;
    return g_str_equal(name, unit_name) ? g_str_hash(name) : 0;
}

static void free_function(void *data)
{
    g_free(((Function *)data)->name);
    g_free(data);
}

static const Function *describe_function(Unit *unit, const Die *die)
{
    if (!unit->functions)
        unit->functions = g_hash_table_new_full(NULL, NULL, NULL, free_function);
    Function *function = g_hash_table_lookup(unit->functions, key_of(unit, die));
    if (function)
        return function;
    function = g_new0(Function, 1);
    g_hash_table_insert(unit->functions, key_of(unit, die), function);
    Declaration declaration = read_declaration(unit, die);
    const char *raw = declaration.linkage_name;
    function->name = raw ? readable_name(raw, true) : NULL;
    // In C a linkage name is an assembler alias, such as glibc's __GI_ names.
    if (declaration.name &&
        (!raw || (g_str_equal(raw, function->name) && !g_str_has_prefix(raw, "_Z")))) {
        raw = declaration.name;
        g_free(function->name);
        function->name = g_utf8_make_valid(raw, -1);
    }
    function->raw_name = raw;
    function->line = (uint32_t)declaration.line.number;
    function->variant = raw ? variant_of(unit, &declaration, function) : 0;
    return function;
}

Scope *scope_function(Unit *unit, Scope *scope)
{
    while (scope && scope->tag != DW_TAG_subprogram && scope->tag != DW_TAG_inlined_subroutine)
        scope = scope->parent;
    if (!scope || scope->function)
        return scope;
    g_auto(Die) die = scope_die(unit, scope);
    g_auto(Die) origin = die_reference(&die, DW_AT_abstract_origin);
    scope->function = describe_function(unit, origin.handle ? &origin : &die);
    scope->copy_address =
        GPOINTER_TO_SIZE(g_hash_table_lookup(unit->scope->copies, key_of(unit, &origin)));
    scope->call_file = die_value(&die, DW_AT_call_file).number;
    scope->call_line = (uint32_t)die_value(&die, DW_AT_call_line).number;
    return scope;
}

Scope *scope_host(Scope *scope)
{
    while (scope && scope->tag != DW_TAG_subprogram)
        scope = scope->parent;
    return scope;
}
