#include "sampler/probes/value.h"

#include "sampler/error.h"

#include <inttypes.h>
#include <string.h>

enum { FRAME_COPY = 1024, LARGEST_COPY = 4096, NULL_PAGE = 4096 };

#define refuse(error, ...) sampler_fail(error, SAMPLER_ERROR_FAILED, __VA_ARGS__)

// As the kernel spells them.
static const char *const register_names[REGISTER_COUNT] = {"ax",  "dx",  "cx",  "bx",  "si",  "di",
                                                           "bp",  "sp",  "r8",  "r9",  "r10", "r11",
                                                           "r12", "r13", "r14", "r15", "ip"};

static const uint8_t c_arguments[] = {REGISTER_RDI, REGISTER_RSI, REGISTER_RDX,
                                      REGISTER_RCX, REGISTER_R8,  REGISTER_R8 + 1};
static const uint8_t go_arguments[] = {REGISTER_RAX,    REGISTER_RBX,   REGISTER_RCX,
                                       REGISTER_RDI,    REGISTER_RSI,   REGISTER_R8,
                                       REGISTER_R8 + 1, REGISTER_R8 + 2};

// With no type to go by, a register is a signed 64-bit integer.
static Variable in_register(unsigned number, IntegerType type)
{
    if (!type.size)
        type = (IntegerType){sizeof(int64_t), true};
    return (Variable){.base = BASE_REGISTER,
                      .dwarf_register = (uint16_t)number,
                      .type = type,
                      .bit_size = (uint8_t)(8 * type.size)};
}

// "rax", "eax", "r8" or "r8d", with or without a % or $ before it.
static bool find_register(const char *name, Variable *value)
{
    name += *name == '%' || *name == '$';
    for (unsigned i = 0; i < REGISTER_PC; i++) {
        bool numbered = i >= REGISTER_R8;
        g_autofree char *whole = g_strconcat(numbered ? "" : "r", register_names[i], NULL);
        g_autofree char *half =
            g_strconcat(numbered ? "" : "e", register_names[i], numbered ? "d" : "", NULL);
        if (g_str_equal(name, whole) || g_str_equal(name, half)) {
            *value = in_register(i, (IntegerType){g_str_equal(name, half) ? 4 : 8, true});
            return true;
        }
    }
    return false;
}

bool value_is_argument(const char *expression)
{
    return g_regex_match_simple("^arg[0-9]{1,3}$", expression, 0, 0);
}

static bool find_argument(const Scope *scope, const char *expression, Variable *value,
                          GError **error)
{
    size_t index = g_ascii_strtoull(expression + strlen("arg"), NULL, 10) - 1;
    size_t count = scope->on_goroutine ? sizeof go_arguments : sizeof c_arguments;
    if (scope->site->kind != SITE_ENTRY)
        return refuse(error,
                      "%s is known only at the entry of a function that is not inlined; name "
                      "the parameter",
                      expression);
    if (index >= count)
        return refuse(error, "only arg1 to arg%zu are in registers; name the parameter", count);
    Signature signature =
        line_resolver_find_signature(scope->resolver, scope->module, scope->address);
    *value = in_register((scope->on_goroutine ? go_arguments : c_arguments)[index],
                         signature.parameters[index]);
    return true;
}

static bool find_variable(const Scope *scope, const char *expression, Variable *value,
                          GError **error)
{
    if (!line_resolver_find_variable(scope->resolver, scope->module, scope->address, expression,
                                     value, error))
        return false;
    unsigned base = value->dwarf_register;
    if (value->base == BASE_MODULE) {
        base = REGISTER_PC;
        value->offset -= (int64_t)scope->site->address;
    } else if (value->base == BASE_CFA) {
        int32_t offset;
        if (!find_frame_address(scope->module, scope->address, &base, &offset))
            return refuse(error, "the frame that holds %s cannot be found", expression);
        value->offset += offset;
    } else if (value->base == BASE_CONSTANT && !value->load_count) {
        return true;
    }
    if (value->base == BASE_CONSTANT || base >= REGISTER_COUNT)
        return refuse(error, "%s is in a place that a probe cannot read", expression);
    value->base = BASE_REGISTER;
    value->dwarf_register = (uint16_t)base;
    return true;
}

bool value_find(const Scope *scope, const char *expression, Variable *value, GError **error)
{
    if (g_str_equal(expression, RETURN_VALUE)) {
        Signature signature =
            line_resolver_find_signature(scope->resolver, scope->module, scope->address);
        *value = in_register(REGISTER_RAX, signature.result);
        return true;
    }
    if (value_is_argument(expression))
        return find_argument(scope, expression, value, error);
    return find_register(expression, value) || find_variable(scope, expression, value, error);
}

char *value_fetch_text(const Variable *value, unsigned loads)
{
    GString *text = g_string_new("%");
    g_string_append(text, register_names[value->dwarf_register]);
    for (unsigned i = 0; i < loads; i++) {
        g_autofree char *load =
            g_strdup_printf("%+" PRId64 "(", value->loads[i] + (i ? 0 : value->offset));
        g_string_append_c(g_string_prepend(text, load), ')');
    }
    return g_string_free(text, false);
}

bool value_stack_size(const Variable *value, uint32_t *size)
{
    int64_t offset = value->offset + value->loads[0];
    if (value->dwarf_register == REGISTER_FP)
        *size = FRAME_COPY;
    else if (value->dwarf_register == REGISTER_SP && offset >= 0 && offset < LARGEST_COPY)
        *size = (uint32_t)(offset + 16) & ~7U;
    else
        return false;
    return value->load_count == 1;
}

static bool load(const Variable *value, const Sight *sight, uint64_t *word)
{
    if (sight->fetched) {
        *word = sight->value;
        return sight->pointer >= NULL_PAGE; // the kernel does not tell when a fetch fails
    }
    uint64_t at = *word + (uint64_t)value->loads[0] - sight->registers.value[REGISTER_SP];
    if (at >= sight->stack_size || value->type.size > sight->stack_size - at)
        return false;
    memcpy(word, sight->stack + at, value->type.size);
    return true;
}

bool value_read(const Variable *value, const Sight *sight, int64_t *result)
{
    uint64_t word = (uint64_t)value->offset;
    if (value->base == BASE_REGISTER)
        word += sight->registers.value[value->dwarf_register];
    unsigned unused = 64U - value->bit_size;
    if ((value->load_count && !load(value, sight, &word)) || !value->bit_size ||
        value->bit_offset > unused || unused > 63)
        return false;
    word <<= unused - value->bit_offset;
    *result = value->type.is_signed ? (int64_t)word >> unused : (int64_t)(word >> unused);
    return true;
}
