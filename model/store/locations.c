// A profile's locations, and the functions and lines that name them.
#include "model/store/store.h"

#include <inttypes.h>
#include <string.h>

static FunctionId add_function(Profile *profile, ModuleId module, const char *name,
                               uint64_t variant)
{
    Function function = {
        .name = profile_intern(profile, name), .variant = variant, .module = module};
    uint32_t hash = hash_pair(mix_pair((uintptr_t)function.name, variant), module);
    FunctionId id;
    for (IdSearch search = id_search(&profile->function_index, hash);
         id_search_next(&search, &id);) {
        const Function *known = store_function(profile, id);
        if (known->name == function.name && known->variant == variant && known->module == module)
            return id;
    }
    id = profile->functions->len;
    g_array_append_val(profile->functions, function);
    id_index_add(&profile->function_index, hash, id);
    return id;
}

Line store_make_line(Profile *profile, ModuleId module, const SourceLine *source)
{
    return (Line){.file =
                      source->file && *source->file ? profile_intern(profile, source->file) : NULL,
                  .function = add_function(profile, module, source->function, source->variant),
                  .line = (source->line <= LINE_BITS_MASK ? source->line : 0) & LINE_BITS_MASK,
                  .kind = source->kind & 7u};
}

static SourceLine describe_line(const Profile *profile, Line line)
{
    const Function *function = store_function(profile, line.function);
    return (SourceLine){.function = function->name,
                        .variant = function->variant,
                        .kind = line.kind,
                        .file = line.file,
                        .line = line.line};
}

Line store_import_line(Profile *profile, ModuleId module, const Profile *from, Line line)
{
    SourceLine source = describe_line(from, line);
    return store_make_line(profile, module, &source);
}

static bool has_lines(const Profile *profile, Span span, const Line *lines, uint32_t count)
{
    if (span.count != count)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const Line *a = store_line(profile, span.first + i), *b = &lines[i];
        if (a->function != b->function || a->file != b->file || a->line != b->line ||
            a->kind != b->kind)
            return false;
    }
    return true;
}

// Gives a location the lines from `first` to the end of the table.
static void adopt_lines(Profile *profile, LocationId id, uint32_t first)
{
    Location *location = store_location(profile, id);
    uint32_t count = profile->lines->len - first;
    if (has_lines(profile, location->lines, store_line(profile, first), count)) {
        g_array_set_size(profile->lines, first);
        return;
    }
    if (location->lines.count)
        g_array_append_val(profile->renamed, id);
    location->merged_site_plus_one = 0;
    location->lines = (Span){.first = first, .count = count};
}

static void set_lines(Profile *profile, LocationId id, const SourceLine *lines, size_t count)
{
    uint32_t first = profile->lines->len;
    for (size_t i = 0; i < count; i++) {
        Line line = store_make_line(profile, store_location(profile, id)->module, &lines[i]);
        g_array_append_val(profile->lines, line);
    }
    adopt_lines(profile, id, first);
}

void profile_name_location(Profile *profile, LocationId location, const SourceLine *lines,
                           size_t count)
{
    Frame frame = profile_location_frame(profile, location);
    bool is_merged_site = frame.module != MARKER_MODULE && !frame_has_address(frame);
    if (count == 0 || (is_merged_site && store_location(profile, location)->named))
        return;
    set_lines(profile, location, lines, count);
    store_location(profile, location)->named = true;
}

Span store_location_lines(Profile *profile, LocationId id)
{
    const Location *location = store_location(profile, id);
    if (location->lines.count == 0) {
        g_autofree char *name = g_strdup_printf(
            "%s+0x%" PRIx64, profile_module(profile, location->module)->name, location->address);
        set_lines(profile, id, &(SourceLine){.function = name, .kind = FRAME_UNKNOWN}, 1);
    }
    return location->lines;
}

static void name_marker(Profile *profile, LocationId id, Frame frame)
{
    const char *name = g_quark_to_string((GQuark)frame.address);
    SourceLine line = {.function = name ? name : UNKNOWN_MARKER};
    line.kind = strcmp(line.function, FOLDED_MARKER) == 0 ? FRAME_FOLDED : FRAME_UNKNOWN;
    profile_name_location(profile, id, &line, 1);
}

LocationId store_find_location(const Profile *profile, Frame frame)
{
    LocationId id;
    for (IdSearch search = id_search(&profile->location_index, frame_hash(frame));
         id_search_next(&search, &id);)
        if (location_is_at(store_location(profile, id), frame))
            return id;
    return NO_ID;
}

static LocationId append_location(Profile *profile, Frame frame)
{
    LocationId id = profile->locations->len;
    Location location = {.address = frame.address, .module = frame.module & INT32_MAX};
    g_array_append_val(profile->locations, location);
    id_index_add(&profile->location_index, frame_hash(frame), id);
    return id;
}

LocationId profile_add_location(Profile *profile, Frame frame)
{
    LocationId id = store_find_location(profile, frame);
    if (id != NO_ID)
        return id;
    id = append_location(profile, frame);
    if (frame.module == MARKER_MODULE)
        name_marker(profile, id, frame);
    return id;
}

// The location at `frame` if it has these lines or can take them, else NO_ID.
static LocationId claim_location(Profile *profile, Frame frame, const Line *lines, uint32_t count)
{
    LocationId id = store_find_location(profile, frame);
    if (id != NO_ID)
        return has_lines(profile, store_location_lines(profile, id), lines, count) ? id : NO_ID;
    id = append_location(profile, frame);
    g_array_append_vals(profile->lines, lines, count);
    adopt_lines(profile, id, profile->lines->len - count);
    store_location(profile, id)->named = true;
    return id;
}

LocationId store_add_named_location(Profile *profile, Frame frame, const Line *lines,
                                    uint32_t count)
{
    LocationId id = frame.address >> 32 == NO_ADDRESS_BASE >> 32
                        ? NO_ID
                        : claim_location(profile, frame, lines, count);
    uint32_t hash = 0;
    for (uint32_t i = 0; id == NO_ID && i < count; i++)
        hash = hash_pair(mix_pair(hash, (uintptr_t)lines[i].file),
                         (uint64_t)lines[i].function << 32 | lines[i].line);
    for (; id == NO_ID; hash++) {
        frame.address = NO_ADDRESS_BASE | hash;
        id = claim_location(profile, frame, lines, count);
    }
    return id;
}

uint32_t profile_location_count(Profile *profile)
{
    return profile->locations->len;
}

Frame profile_location_frame(Profile *profile, LocationId id)
{
    const Location *location = store_location(profile, id);
    return (Frame){.address = location->address, .module = location->module};
}

size_t profile_location_line_count(Profile *profile, LocationId id)
{
    return store_location_lines(profile, id).count;
}

SourceLine profile_location_line(Profile *profile, LocationId id, size_t index)
{
    uint32_t at = store_location_lines(profile, id).first + (uint32_t)index;
    return describe_line(profile, *store_line(profile, at));
}
