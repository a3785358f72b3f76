#include "sampler/probes/request.h"

#include "sampler/error.h"

#include <math.h>
#include <string.h>

#define DEFAULT_BUDGET_PERCENT 5
enum { LONGEST_LOCATION = 4096 };

#define refuse(error, ...) sampler_fail(error, SAMPLER_ERROR_FAILED, __VA_ARGS__)

void location_clear(Location *location)
{
    g_clear_pointer(&location->module, g_free);
    g_clear_pointer(&location->name, g_free);
}

// The first colon that is not part of "::" or of a tag such as "[abi:cxx11]".
static char *find_lone_colon(char *text)
{
    char *colon = text + strcspn(text, ":[<(");
    return *colon == ':' && colon[1] != ':' ? colon : NULL;
}

// Cuts a number off the end of `text`, with the separator before it.
static bool cut_number(char *text, char separator, uint64_t *number)
{
    char *at = strrchr(text, separator);
    bool hex = at && g_str_has_prefix(at + 1, "0x");
    if (!at ||
        !g_ascii_string_to_unsigned(at + (hex ? 3 : 1), hex ? 16 : 10, 0, UINT64_MAX, number, NULL))
        return false;
    *at = '\0';
    return true;
}

bool location_parse(const char *text, Location *location, GError **error)
{
    if (strlen(text) > LONGEST_LOCATION || !g_utf8_validate(text, -1, NULL))
        return refuse(error, "a location must be UTF-8 of at most %d bytes", LONGEST_LOCATION);
    g_autofree char *rest = g_strdup(text);
    *location = (Location){.at_return = g_str_has_suffix(rest, RETURN_SUFFIX)};
    if (location->at_return)
        rest[strlen(rest) - strlen(RETURN_SUFFIX)] = '\0';
    uint64_t line = 0;
    bool has_line = cut_number(rest, ':', &line);
    location->line = (uint32_t)line;
    location->has_offset = !has_line && cut_number(rest, '+', &location->offset);

    char *colon = find_lone_colon(rest);
    if (colon)
        location->module = g_strndup(rest, (size_t)(colon - rest));
    location->name = g_strdup(colon ? colon + 1 : rest);
    if (!*location->name || colon == rest ||
        (has_line && (line == 0 || line > UINT32_MAX || location->at_return)))
        return refuse(error,
                      "'%s' is no location; write function, function+0x1f, module:function, "
                      "function:return or file.c:42",
                      text);
    return true;
}

static bool is_location(const char *text, GError **error)
{
    g_auto(Location) location = {0};
    return location_parse(text, &location, error);
}

// The ".." between two locations, not one in a path or in a C++ parameter list.
static const char *find_leg_dots(const char *text)
{
    for (const char *dots = strstr(text, ".."); dots; dots = strstr(dots + 1, ".."))
        if (dots > text && !strchr("/.( ", dots[-1]) && !g_str_has_prefix(dots, "...)"))
            return dots;
    return NULL;
}

static bool split(ProbeRequest *request, const char *text, GError **error)
{
    if (request->kind != PROBE_LEG && request->kind != PROBE_VALUE) {
        request->location = g_strdup(text);
        return true;
    }
    bool leg = request->kind == PROBE_LEG;
    const char *middle = leg ? find_leg_dots(text) : strrchr(text, '=');
    if (!middle || !middle[leg ? 2 : 1])
        return refuse(error, "'%s' is not %s", text,
                      leg ? "FROM..TO, such as parse..reply"
                          : "LOCATION=EXPR, such as malloc=arg1 or parse=return");
    request->location = g_strndup(text, (size_t)(middle - text));
    request->detail = g_strdup(middle + (leg ? 2 : 1));
    return !leg || is_location(request->detail, error);
}

ProbeRequest *probe_request_parse(ProbeKind kind, const char *text, GError **error)
{
    g_autoptr(ProbeRequest) request = g_new0(ProbeRequest, 1);
    request->kind = kind;
    if (!split(request, text, error) || !is_location(request->location, error))
        return NULL;
    return g_steal_pointer(&request);
}

void probe_request_free(ProbeRequest *request)
{
    g_free(request->location);
    g_free(request->detail);
    g_clear_pointer(&request->tids, g_array_unref);
    g_free(request);
}

// A number, which a unit of time after it turns into nanoseconds.
static bool parse_amount(const char *text, double *amount)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1}, {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    char *unit = NULL;
    *amount = g_ascii_strtod(text, &unit);
    for (size_t i = 0; unit != text && i < G_N_ELEMENTS(units); i++) {
        if (g_str_equal(unit, units[i].name)) {
            *amount *= units[i].ns;
            return fabs(*amount) < 0x1p62;
        }
    }
    return false;
}

static bool parse_histogram_shape(const char *text, HistogramShape *shape, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 5);
    guint count = g_strv_length(parts);
    *shape = (HistogramShape){.linear = count && g_str_equal(parts[0], "linear")};
    if ((count != 1 && count != 4) || !(shape->linear || g_str_equal(parts[0], "log")))
        return refuse(error, "'%s' is not linear or log, with or without :BASE:SCALE:BUCKETS",
                      text);
    if (count == 1)
        return true;
    double base;
    guint64 buckets;
    if (!parse_amount(parts[1], &base) || !parse_amount(parts[2], &shape->scale) ||
        !g_ascii_string_to_unsigned(parts[3], 10, 1, MAX_BUCKETS, &buckets, NULL))
        return refuse(error, "in '%s', BASE and SCALE must be numbers, and BUCKETS from 1 to %d",
                      text, MAX_BUCKETS);
    shape->base = llround(base);
    shape->buckets = (uint32_t)buckets;
    if (histogram_shape_is_valid(shape))
        return true;
    return refuse(error, "the buckets of '%s' must start at rising 64-bit integers: %s", text,
                  shape->linear ? "BASE, BASE+SCALE and so on, as in linear:0:10us:20"
                                : "BASE, BASE*SCALE and so on, as in log:1us:2:20");
}

static ProbeKind guess_kind(ProbeKind usual, const char *text)
{
    if (g_regex_match_simple("[^=<>!]=[%$\\w][\\w.:>-]*$", text, 0, 0))
        return PROBE_VALUE;
    if (find_leg_dots(text))
        return PROBE_LEG;
    g_auto(Location) location = {0};
    location_parse(text, &location, NULL);
    return location.line || location.has_offset || location.at_return ? PROBE_NODE : usual;
}

ProbeRequest *probe_request_guess(ProbeKind usual, const char *text, GError **error)
{
    bool node = g_str_has_prefix(text, "node ");
    g_autofree char *rest = g_strstrip(g_strdup(text + (node ? strlen("node ") : 0)));
    char *last = strrchr(rest, ' ');
    HistogramShape shape = {0};
    if (last && g_regex_match_simple("^ (linear|log)(:|$)", last, 0, 0)) {
        if (!parse_histogram_shape(last + 1, &shape, error))
            return NULL;
        *last = '\0';
    }
    ProbeRequest *request =
        probe_request_parse(guess_kind(node ? PROBE_NODE : usual, rest), rest, error);
    if (request)
        request->shape = shape;
    return request;
}

ProbePlan *probe_plan_new(void)
{
    ProbePlan *plan = g_new0(ProbePlan, 1);
    plan->requests = g_ptr_array_new_with_free_func((GDestroyNotify)probe_request_free);
    plan->budget_percent = DEFAULT_BUDGET_PERCENT;
    return plan;
}

void probe_plan_free(ProbePlan *plan)
{
    g_ptr_array_unref(plan->requests);
    g_free(plan);
}

// The index of `word`, or -1.
static int index_of(const char *const *words, const char *word)
{
    for (int i = 0; words[i]; i++)
        if (g_str_equal(words[i], word))
            return i;
    return -1;
}

static bool set_shape(ProbePlan *plan, const char *value, GError **error)
{
    ProbeRequest *last =
        plan->requests->len ? plan->requests->pdata[plan->requests->len - 1] : NULL;
    if (!last || last->kind == PROBE_NODE)
        return refuse(error, "it must follow the --time, --leg or --value that it is for");
    return parse_histogram_shape(value, &last->shape, error);
}

static bool set_budget(ProbePlan *plan, const char *value, GError **error)
{
    char *end = NULL;
    double percent = plan->budget_percent = g_ascii_strtod(value, &end);
    return (end != value && (!*end || g_str_equal(end, "%")) && percent >= 0 && percent <= 100) ||
           refuse(error, "'%s' is not a percentage from 0 (no limit) to 100", value);
}

static bool add_option(ProbePlan *plan, const char *option, const char *value, GError **error)
{
    static const char *const kinds[] = {[PROBE_NODE] = "node",
                                        [PROBE_VALUE] = "value",
                                        [PROBE_LEG] = "leg",
                                        [PROBE_TIME] = "time",
                                        NULL};
    static const char *const modes[] = {
        [LEGS_EXPLICIT] = "explicit", [LEGS_AUTO] = "auto", [LEGS_NONE] = "none", NULL};
    if (index_of(kinds, option) >= 0) {
        ProbeRequest *request =
            probe_request_parse((ProbeKind)index_of(kinds, option), value, error);
        if (request)
            g_ptr_array_add(plan->requests, request);
        return request != NULL;
    }
    if (g_str_equal(option, "legs")) {
        plan->tracking.legs = (LegsMode)MAX(index_of(modes, value), 0);
        return index_of(modes, value) >= 0 ||
               refuse(error, "'%s' is not explicit, auto or none", value);
    }
    if (g_str_equal(option, "track")) {
        plan->tracking.successor = g_str_equal(value, "successor");
        return plan->tracking.successor || g_str_equal(value, "any") ||
               refuse(error, "'%s' is not any or successor", value);
    }
    return (g_str_equal(option, "histogram") ? set_shape : set_budget)(plan, value, error);
}

bool probe_plan_add_option(ProbePlan *plan, const char *option, const char *value, GError **error)
{
    if (add_option(plan, option, value, error))
        return true;
    g_prefix_error(error, "--%s: ", option);
    return false;
}
