// From an expression such as "p->field" to the way to its value.
#include "symbols/elf/dwarf/reader/answers.h"
#include "symbols/elf/dwarf/reader/locations.h"
#include "symbols/elf/dwarf/reader/types.h"
#include "symbols/elf/names/spelling.h"

enum { MOST_NAMES_LISTED = 12, DEEPEST_NAMESPACE = 64, MOST_STEPS = 32 };

typedef struct {
    const char *name;
    GPtrArray *others; // the names passed on the way
    Unit *unit;
    Scope *scope;
    Die found;
} Search;

static bool is_variable(const Die *die)
{
    return die_tag(die) == DW_TAG_variable || die_tag(die) == DW_TAG_formal_parameter;
}

static bool find_local_in(Search *search, const Die *parent)
{
    for (g_auto(Die) child = die_first_child(parent); child.handle; die_advance(&child)) {
        const char *name = is_variable(&child) ? die_name(&child) : NULL;
        if (!name || die_value(&child, DW_AT_declaration).number)
            continue;
        if (g_str_equal(name, search->name)) {
            search->found = die_copy(&child);
            return true;
        }
        g_ptr_array_add(search->others, (void *)name);
    }
    return false;
}

// It goes on through an inlined call into its caller: a statement's first instruction is often one.
static bool find_local(Search *search)
{
    for (const Scope *scope = search->scope; scope && scope->parent; scope = scope->parent) {
        g_auto(Die) die = scope_die(search->unit, scope);
        g_auto(Die) origin = die_reference(&die, DW_AT_abstract_origin);
        if (find_local_in(search, &die) || find_local_in(search, &origin))
            return true;
    }
    return false;
}

static bool is_named(const Die *die, const char *name)
{
    if (!strstr(name, "::"))
        return g_strcmp0(die_name(die), name) == 0;
    const char *raw = die_linkage_name(die);
    g_autofree char *qualified = raw ? readable_name(raw, true) : NULL;
    return g_strcmp0(qualified, name) == 0;
}

static bool find_global_in(Search *search, const Die *parent, int depth)
{
    for (g_auto(Die) child = die_first_child(parent); child.handle; die_advance(&child)) {
        unsigned tag = die_tag(&child);
        if (tag == DW_TAG_namespace && depth < DEEPEST_NAMESPACE &&
            find_global_in(search, &child, depth + 1))
            return true;
        if (tag == DW_TAG_variable && !die_value(&child, DW_AT_declaration).number &&
            is_named(&child, search->name)) {
            search->found = die_copy(&child);
            return true;
        }
    }
    return false;
}

static bool find_global_of(Search *search, Unit *unit)
{
    g_auto(Die) root = unit_root(unit);
    return find_global_in(search, &root, 0);
}

// The unit's own first; then another unit's, and a static one only if none is external.
static bool find_global(Search *search, Program *program)
{
    search->scope = NULL;
    if (search->unit && find_global_of(search, search->unit))
        return true;
    Die best = {0};
    for (guint i = 0; i < program->units->len; i++) {
        if (!find_global_of(search, program->units->pdata[i]))
            continue;
        g_auto(Die) external = die_with(&search->found, DW_AT_external);
        bool is_better = !best.handle || external.handle;
        die_clear(is_better ? &best : &search->found);
        if (is_better) {
            best = search->found;
            search->unit = program->units->pdata[i];
        }
        if (external.handle)
            break;
    }
    search->found = best;
    return best.handle != NULL;
}

static char *list_names(GPtrArray *names, const char *lead)
{
    GString *text = g_string_new("");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < names->len && g_hash_table_size(seen) <= MOST_NAMES_LISTED; i++) {
        if (g_hash_table_add(seen, names->pdata[i]))
            g_string_append_printf(
                text, "%s%s", text->len ? ", " : lead,
                g_hash_table_size(seen) > MOST_NAMES_LISTED ? "..." : (char *)names->pdata[i]);
    }
    return g_string_free(text, FALSE);
}

// The offset of the wanted member in the variable, and then in each object that a pointer leads to.
typedef struct {
    uint64_t bit_offsets[MOST_STEPS];
    size_t count;
    uint64_t bit_size;
    Die type;
} Route;

static bool follow_pointer(Route *route, GError **error)
{
    if (route->count == MOST_STEPS)
        return symbols_fail(error, "goes through too many pointers");
    g_auto(Die) pointer = route->type;
    route->type = type_of(&pointer);
    route->bit_offsets[route->count++] = 0;
    return true;
}

// As in a debugger, "." and "->" both go through a pointer if there is one.
static bool enter_member(Route *route, const char *name, GError **error)
{
    if ((die_tag(&route->type) == DW_TAG_pointer_type || type_is_reference(&route->type)) &&
        !follow_pointer(route, error))
        return false;
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    Member member;
    if (!type_find_member(&route->type, name, &member, others)) {
        g_autofree char *list = list_names(others, "; the members are ");
        return symbols_fail(error, "names no member %s%s", name, list);
    }
    die_clear(&route->type);
    route->type = member.type;
    route->bit_offsets[route->count - 1] += member.bit_offset;
    route->bit_size = member.bit_size;
    return true;
}

static bool plan_route(Route *route, char **members, GError **error)
{
    for (; *members; members++) {
        if (!enter_member(route, *members, error))
            return false;
    }
    if (type_is_reference(&route->type) && !follow_pointer(route, error))
        return false;
    return type_as_integer(&route->type).size > 0 ||
           symbols_fail(error, "is not an integer or a pointer");
}

// Narrows a place to the bytes of an integer, and makes it their value.
static bool take_value(Place *place, uint64_t *size, uint64_t bit_size, GError **error)
{
    if (place->is_in_memory) {
        uint64_t skipped = place->bit_offset / (8 * *size) * *size;
        if (place->bit_offset - 8 * skipped + bit_size > 8 * *size) { // in a packed structure
            skipped = place->bit_offset / 8;
            *size = place->bit_offset % 8 + bit_size > 8 * *size ? 2 * *size : *size;
        }
        place->offset = (int64_t)((uint64_t)place->offset + skipped);
        place->bit_offset -= 8 * skipped;
        place->is_in_memory = false;
        if (!place_load(place, error))
            return false;
    }
    return (*size <= sizeof(uint64_t) && place->bit_offset + bit_size <= 64) ||
           symbols_fail(error, "does not fit in one load or register");
}

static bool walk_route(const Route *route, Place *place, GError **error)
{
    for (size_t i = 1; i < route->count; i++) {
        if (!take_value(place, &(uint64_t){sizeof(uint64_t)}, 64, error))
            return false;
        place->is_in_memory = true;
        place->bit_offset = route->bit_offsets[i];
    }
    IntegerType type = type_as_integer(&route->type);
    uint64_t size = type.size, bit_size = route->bit_size ? route->bit_size : 8 * size;
    if (!take_value(place, &size, bit_size, error))
        return false;
    if (place->offset != 0 && place->path.load_count > 0)
        return symbols_fail(error, "is not stored here, but would have to be computed");
    place->path.offset = place->offset;
    place->path.type = (IntegerType){(uint8_t)size, type.is_signed};
    place->path.bit_offset = (uint8_t)place->bit_offset;
    place->path.bit_size = (uint8_t)bit_size;
    return true;
}

void answer_variable(Program *program, uint64_t address, const char *expression, GByteArray *reply,
                     GError **error)
{
    g_auto(GStrv) names =
        g_regex_split_simple("\\s*(?:\\.|->)\\s*", *expression ? expression : " ", 0, 0);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    Search search = {.name = names[0], .others = others, .unit = program_unit_at(program, address)};
    search.scope = search.unit ? unit_scope_at(search.unit, address) : NULL;
    if (!search.name || (!find_local(&search) && !find_global(&search, program))) {
        g_autofree char *list = list_names(others, "; in scope are ");
        symbols_fail(error, "there is no variable %s here%s",
                     search.name ? search.name : expression, list);
        return;
    }
    g_auto(Die) variable = search.found;
    Route route = {.count = 1, .type = type_of(&variable)};
    Place place;
    if (plan_route(&route, names + 1, error) &&
        locate_variable(search.unit, search.scope, &variable, address, route.bit_offsets[0], &place,
                        error) &&
        walk_route(&route, &place, error))
        put_bytes(reply, &place.path, sizeof place.path);
    else
        g_prefix_error(error, "%s ", expression);
    die_clear(&route.type);
}

static void read_signature(const Die *function, Signature *signature)
{
    g_auto(Die) result = type_of(function);
    signature->result = type_as_integer(&result);
    // A structure may be returned through a hidden first parameter.
    if (result.handle && signature->result.size == 0 && !type_is_floating(&result))
        return;
    // An instance may list its parameters in another order, or leave some out.
    g_auto(Die) origin = die_reference(function, DW_AT_abstract_origin);
    size_t count = 0;
    for (g_auto(Die) child = die_first_child(origin.handle ? &origin : function); child.handle;
         die_advance(&child)) {
        g_auto(Die) type = die_tag(&child) == DW_TAG_formal_parameter ? type_of(&child) : (Die){0};
        if (die_tag(&child) != DW_TAG_formal_parameter || type_is_floating(&type))
            continue;
        signature->parameters[count] = type_as_integer(&type);
        if (signature->parameters[count].size == 0 || ++count == MOST_INTEGER_PARAMETERS)
            return;
    }
}

void answer_signature(Program *program, uint64_t address, GByteArray *reply)
{
    Signature signature = {0};
    Unit *unit = program_unit_at(program, address);
    const Scope *scope = unit ? scope_host(unit_scope_at(unit, address)) : NULL;
    if (scope) {
        g_auto(Die) function = scope_die(unit, scope);
        read_signature(&function, &signature);
    }
    put_bytes(reply, &signature, sizeof signature);
}
