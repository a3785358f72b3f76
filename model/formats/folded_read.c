// Reads folded text: "root;caller;leaf WEIGHT", one stack a line.
#include "model/formats/input.h"
#include "model/formats/units.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { USER_MODULE = 1, KERNEL_MODULE, JIT_MODULE };

typedef struct {
    Profile *profile;
    ThreadId thread;
    Unit unit;
    uint64_t total;
    bool weights_are_samples, has_stacks;
    GHashTable *locations; // by name
    GString *stack;        // of the line in hand
} Reader;

static void trim(Bytes *text)
{
    while (text->size && g_ascii_isspace(text->data[text->size - 1]))
        text->size--;
    for (; text->size && g_ascii_isspace(text->data[0]); text->size--)
        text->data++;
}

// Takes off the "_[k]" and the like with which stackcollapse scripts mark kinds of frames.
static FrameKind take_kind(char *name)
{
    static const struct {
        const char *suffix;
        FrameKind kind;
    } kinds[] = {{"_[k]", FRAME_KERNEL}, {"_[j]", FRAME_JIT}, {"_[i]", FRAME_INLINED}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_has_suffix(name, kinds[i].suffix) && !g_str_equal(name, kinds[i].suffix)) {
            name[strlen(name) - strlen(kinds[i].suffix)] = '\0';
            return kinds[i].kind;
        }
    return FRAME_FUNCTION;
}

static LocationId add_location(Profile *profile, char *name)
{
    static const char *const markers[] = {TRUNCATED_MARKER, UNSAMPLED_MARKER, FOLDED_MARKER,
                                          UNKNOWN_MARKER, NULL};
    g_strstrip(name);
    if (!*name || g_strv_contains(markers, name))
        return profile_add_location(profile, marker_frame(*name ? name : UNKNOWN_MARKER));

    FrameKind kind = take_kind(name);
    ModuleId module = kind == FRAME_KERNEL ? KERNEL_MODULE
                      : kind == FRAME_JIT  ? JIT_MODULE
                                           : USER_MODULE;
    LocationId location = profile_add_location(profile, frame_without_address(profile, module));
    profile_name_location(profile, location, &(SourceLine){.function = name, .kind = kind}, 1);
    return location;
}

static LocationId location_named(Reader *reader, char *name)
{
    gpointer location;
    if (!g_hash_table_lookup_extended(reader->locations, name, NULL, &location)) {
        char *key = g_strdup(name);
        location = GUINT_TO_POINTER(add_location(reader->profile, name));
        g_hash_table_insert(reader->locations, key, location);
    }
    return GPOINTER_TO_UINT(location);
}

static bool read_stack(Reader *reader, Bytes text, StackId *stack, GError **error)
{
    trim(&text);
    Profile *profile = reader->profile;
    g_string_truncate(reader->stack, 0);
    char *rest =
        g_string_append_len(reader->stack, (const char *)text.data, (gssize)text.size)->str;
    *stack = ROOT_STACK;
    for (size_t depth = 1; rest && *rest; depth++) {
        char *name = rest;
        rest = strchr(name, ';');
        if (rest)
            *rest++ = '\0';
        *stack = profile_add_callee(profile, *stack, location_named(reader, name));
        if (!within_limit(depth, MAX_INPUT_DEPTH, "frames in a stack", error))
            return false;
    }
    return within_limit(profile_location_count(profile), MAX_INPUT_ENTRIES, "names", error) &&
           within_limit(profile_stack_count(profile), MAX_INPUT_STACKS, "tree nodes", error);
}

static bool read_fraction(Reader *reader, char *word, Tally *tally, GError **error)
{
    char *comma = strchr(word, ',');
    if (comma && strspn(comma + 1, "0123456789") == 3 && word[0] != '0')
        return refuse(error, FORMATS_ERROR_CORRUPT,
                      "the comma in the weight \"%s\" is ambiguous; write 1234 or 1.234", word);
    if (comma)
        *comma = '.';
    char *end;
    double value = g_ascii_strtod(word, &end);
    if (*end || strspn(word, "0123456789.eE+-") != strlen(word))
        return refuse(error, FORMATS_ERROR_CORRUPT, "no weight at its end");
    if (value < 0)
        return refuse(error, FORMATS_ERROR_CORRUPT, "the weight %s is negative", word);

    if (value != floor(value) && g_str_equal(reader->unit.name, UNIT_COUNT)) {
        if (!count_weight(&reader->total, reader->total, MILLIONTHS - 1, error) ||
            !units_use_millionths(reader->profile, error))
            return false;
        reader->unit = (Unit){.name = UNIT_MILLIONTHS, .factor = MILLIONTHS};
    }
    double weight = round(value * (double)reader->unit.factor);
    tally->weight = weight < 0x1p63 ? (uint64_t)weight : UINT64_MAX;
    return count_weight(&reader->total, tally->weight, 1, error);
}

static bool read_weight(Reader *reader, Bytes text, Tally *tally, GError **error)
{
    char word[64] = "";
    if (text.size >= sizeof word)
        return refuse(error, FORMATS_ERROR_CORRUPT, "no weight at its end");
    memcpy(word, text.data, text.size);

    guint64 whole = 0;
    if (g_ascii_string_to_unsigned(word, 10, 0, UINT64_MAX, &whole, NULL)) {
        tally->weight = whole * reader->unit.factor;
        return count_weight(&reader->total, whole, reader->unit.factor, error);
    }
    return read_fraction(reader, word, tally, error);
}

static bool read_line(Reader *reader, Bytes line, GError **error)
{
    // Files that were joined with cat can have a mark on any line.
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (line.size >= mark && memcmp(line.data, BYTE_ORDER_MARK, mark) == 0)
        line = (Bytes){line.data + mark, line.size - mark};
    trim(&line);
    if (line.size == 0 || line.data[0] == '#')
        return true;

    if (memchr(line.data, '\0', line.size))
        return refuse(error, FORMATS_ERROR_CORRUPT, "binary data");

    size_t split = line.size;
    while (split > 0 && !g_ascii_isspace(line.data[split - 1]))
        split--;
    Fact fact = {.thread = reader->thread, .counts_in = TIME_CPU};
    if (!read_weight(reader, (Bytes){line.data + split, line.size - split}, &fact.tally, error) ||
        !read_stack(reader, (Bytes){line.data, split}, &fact.stack, error))
        return false;
    if (reader->weights_are_samples)
        fact.tally.samples = fact.tally.weight / reader->unit.factor;
    reader->has_stacks |= fact.stack != ROOT_STACK;
    if (fact.tally.weight)
        profile_add_fact(reader->profile, &fact);
    return true;
}

// Takes a line with its ending: LF, CRLF or CR. It is empty only at the end of the input.
static bool next_line(Input *input, Bytes *line, GError **error)
{
    for (size_t wanted = 2;; wanted = 2 * line->size) {
        if (!input_peek(input, wanted, line, error))
            return false;
        bool is_last = line->size < wanted;
        const uint8_t *at = line->data, *end = at + line->size;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        if (!within_limit((size_t)(at - line->data), MAX_RECORD_BYTES, "bytes in a line", error))
            return false;
        if (end - at < 2 && !is_last)
            continue;
        if (at < end)
            at += end - at >= 2 && at[0] == '\r' && at[1] == '\n' ? 2 : 1;
        line->size = (size_t)(at - line->data);
        input_skip(input, line->size);
        return true;
    }
}

static void start_profile(Reader *reader)
{
    Profile *profile = reader->profile;
    ProfileInfo *info = profile_info(profile);
    const char *unit = reader->unit.name;
    info->unit = profile_intern(profile, unit);
    info->sample_type = profile_intern(profile, g_str_equal(unit, "ns")      ? "cpu"
                                                : g_str_equal(unit, "bytes") ? "space"
                                                                             : "weight");
    profile_set_module(profile, USER_MODULE, &(ModuleInfo){"", "", "", FRAME_FUNCTION});
    profile_set_module(profile, KERNEL_MODULE, &(ModuleInfo){"", "[kernel]", "", FRAME_KERNEL});
    profile_set_module(profile, JIT_MODULE, &(ModuleInfo){"", "[jit]", "", FRAME_JIT});
    reader->thread = profile_set_thread(profile, &(ThreadInfo){.name = "", .process_name = ""});
}

bool folded_read(Input *input, const ReadOptions *options, Profile *profile, GError **error)
{
    g_autoptr(GHashTable) locations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) stack = g_string_new(NULL);
    Reader reader = {.profile = profile,
                     .locations = locations,
                     .stack = stack,
                     .unit = unit_named(options->sample_type ? options->sample_type : ""),
                     .weights_are_samples = g_strcmp0(options->sample_type, "samples") == 0};
    if (!reader.unit.known)
        return refuse(
            error, FORMATS_ERROR_SAMPLE_TYPE,
            "for folded text, --sample-type is the unit: samples, ns, us, ms, s or bytes");
    start_profile(&reader);

    for (uint64_t number = 1;; number++) {
        Bytes line;
        if (!next_line(input, &line, error))
            return false;
        if (line.size == 0)
            break;
        if (!read_line(&reader, line, error)) {
            g_prefix_error(error, "%sline %" PRIu64 ": ",
                           reader.has_stacks ? ""
                                             : "neither pprof nor folded text (\"main;work 12\"): ",
                           number);
            return false;
        }
    }
    return reader.has_stacks ||
           refuse(error, FORMATS_ERROR_WRONG_KIND, "no stacks in it, such as \"main;work 12\"");
}
