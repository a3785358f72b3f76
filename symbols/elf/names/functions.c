#include "symbols/elf/names/module_names.h"
#include "symbols/elf/names/spelling.h"
#include "symbols/lookup.h"
#include "symbols/names.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_MISTYPED = 64, MOST_SLIPS = 2, MOST_CANDIDATES = 2000 };

void found_function_free(FoundFunction *function)
{
    g_free(function->name);
    g_array_unref(function->pieces);
    g_free(function);
}

static FoundFunction *found_function_new(void)
{
    FoundFunction *function = g_new0(FoundFunction, 1);
    function->pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    return function;
}

static void add_piece(Module *module, const SymbolTable *table, const SymbolEntry *entry,
                      FoundFunction *function)
{
    Piece piece = {.start = table->base + entry->start, .size = entry->size};
    for (guint i = 0; i < function->pieces->len; i++) {
        if (g_array_index(function->pieces, Piece, i).start == piece.start)
            return;
    }
    Aliases aliases;
    if (module_find_aliases(module, table, piece.start, &aliases) && aliases.start == piece.start)
        piece.size = aliases.size;
    g_autofree char *raw = symbol_table_raw_name(table, entry);
    piece.kind = raw ? spelling_of(raw, entry_is_local(entry)).piece : PIECE_MAIN;
    g_array_append_val(function->pieces, piece);
}

static int compare_pieces(const void *a, const void *b)
{
    return (int)((const Piece *)a)->kind - (int)((const Piece *)b)->kind;
}

static FoundFunction *describe_function(Module *module, const SymbolTable *table,
                                        const Aliases *head)
{
    g_autoptr(FoundFunction) function = found_function_new();
    function->name = aliases_best_name(table, head, &function->variant);
    const SymbolEntry *main_entry = head->first;
    for (const SymbolEntry *entry = head->first; entry < head->end; entry++) {
        function->is_ifunc |= entry->role == ROLE_IFUNC;
        if (entry->role != ROLE_PIECE)
            main_entry = entry;
    }
    add_piece(module, table, main_entry, function);
    for (guint i = 0; i < table->entries->len; i++) {
        const SymbolEntry *entry = &g_array_index(table->entries, SymbolEntry, i);
        if (entry->role == ROLE_PIECE && entry->head == head->first->start)
            add_piece(module, table, entry, function);
    }
    g_array_sort(function->pieces, compare_pieces);
    return function->name ? g_steal_pointer(&function) : NULL;
}

FoundFunction *module_function_at(Module *module, uint64_t address)
{
    g_auto(Symbol) symbol;
    module_symbol_at(module, address, &symbol);
    const SymbolTable *table = module->kind == MODULE_ELF ? module_symbol_table(module) : NULL;
    Aliases piece;
    if (symbol.kind == SYMBOL_FUNCTION && table &&
        module_find_aliases(module, table, address, &piece)) {
        Aliases head = aliases_of_head(table, &piece);
        return describe_function(module, table, &head);
    }
    if (symbol.size == 0)
        return NULL;
    FoundFunction *function = found_function_new();
    function->name = g_steal_pointer(&symbol.name);
    g_array_append_vals(function->pieces, &(Piece){symbol.start, symbol.size, PIECE_MAIN}, 1);
    return function;
}

typedef struct {
    Module *module;
    const SymbolTable *table;
    const NameQuery *query;
    GHashTable *seen;
    GPtrArray *found;
} Search;

static void collect_function(void *data, const SymbolEntry *entry, const char *raw)
{
    Search *search = data;
    Aliases head;
    uint32_t start = entry->role == ROLE_PIECE ? entry->head : entry->start;
    if (entry->role == ROLE_STAND_IN ||
        !name_query_matches(search->query, raw, entry_is_local(entry)) ||
        !g_hash_table_add(search->seen, GUINT_TO_POINTER(start)) ||
        !symbol_table_find(search->table, search->table->base + start, &head))
        return;
    FoundFunction *function = describe_function(search->module, search->table, &head);
    if (function)
        g_ptr_array_add(search->found, function);
}

GPtrArray *module_find_functions(Module *module, const char *name)
{
    g_auto(NameQuery) query = name_query(name);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Search search = {module, module->kind == MODULE_ELF ? module_symbol_table(module) : NULL,
                     &query, seen,
                     g_ptr_array_new_with_free_func((GDestroyNotify)found_function_free)};
    if (search.table)
        symbol_table_foreach(search.table, collect_function, &search);
    return search.found;
}

// Levenshtein's distance, or more than MOST_SLIPS if it is far.
static size_t count_slips(const char *typed, const char *name, size_t length)
{
    size_t typed_length = strlen(typed), row[LONGEST_MISTYPED + 1];
    if (length > LONGEST_MISTYPED || length > typed_length + MOST_SLIPS ||
        typed_length > length + MOST_SLIPS)
        return MOST_SLIPS + 1;
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < typed_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(typed[i]) != g_ascii_tolower(name[j]));
            diagonal = row[j + 1];
            row[j + 1] = MIN(replaced, MIN(row[j], diagonal) + 1);
        }
    }
    return row[length];
}

// To the raw name, or if that is mangled, to the nearest identifier in it.
static size_t fewest_slips(const char *typed, const char *raw)
{
    size_t fewest = count_slips(typed, raw, strcspn(raw, "@"));
    for (char *at = (char *)raw; g_str_has_prefix(raw, "_Z") && *at;) {
        size_t length = g_ascii_isdigit(*at) ? strtoul(at, &at, 10) : 1;
        length = strnlen(at, length);
        fewest = MIN(fewest, count_slips(typed, at, length));
        at += length;
    }
    return fewest;
}

static void collect_similar(void *data, const SymbolEntry *entry, const char *raw)
{
    Search *search = data;
    const char *word = *search->query->word ? search->query->word : search->query->text;
    size_t slips = fewest_slips(word, raw);
    bool is_slip = slips <= MIN(strlen(word) / 3, (size_t)MOST_SLIPS);
    if (g_hash_table_size(search->seen) < MOST_CANDIDATES && (is_slip || strcasestr(raw, word)))
        g_hash_table_insert(search->seen, readable_name(raw, entry_is_local(entry)),
                            GSIZE_TO_POINTER(is_slip ? slips : MOST_SLIPS + 1));
}

static int compare_likeness(const void *a, const void *b, void *slips)
{
    const char *left = *(char *const *)a, *right = *(char *const *)b;
    int order = GPOINTER_TO_INT(g_hash_table_lookup(slips, left)) -
                GPOINTER_TO_INT(g_hash_table_lookup(slips, right));
    if (order == 0)
        order = (int)strlen(left) - (int)strlen(right);
    return order ? order : strcmp(left, right);
}

char **module_similar_names(Module *module, const char *name, size_t most)
{
    g_auto(NameQuery) query = name_query(name);
    g_autoptr(GHashTable) slips = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const SymbolTable *table = module->kind == MODULE_ELF ? module_symbol_table(module) : NULL;
    if (table)
        symbol_table_foreach(table, collect_similar, &(Search){.query = &query, .seen = slips});
    guint count;
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(slips, &count);
    qsort_r(names, count, sizeof *names, compare_likeness, slips);
    names[MIN(count, most)] = NULL;
    return g_strdupv(names);
}
