// Turns a snapshot's tables and extension back into the profile that was saved.
#include "model/formats/pprof_file.h"
#include "model/formats/units.h"
#include "model/probes/probes.h"

typedef struct {
    const PprofFile *file;
    Profile *profile;
    bool has_header, has_probes, missing_string;
    // The profile's ids, by the file's numbers. Stacks need no table: both count them alike.
    GArray *locations, *threads;
    uint64_t total_weight, total_samples, time_ns;
} Reader;

static const char *text(Reader *reader, uint64_t index)
{
    return pprof_string(reader->file, index, &reader->missing_string);
}

static void read_info(Profile *profile, const Pprof__Header *header)
{
    ProfileInfo *info = profile_info(profile);
    info->name = profile_intern(profile, header->name);
    info->command = profile_intern(profile, header->command);
    info->engine = profile_intern(profile, header->engine);
    info->sample_type = profile_intern(profile, header->sample_type);
    info->unit = profile_intern(profile, header->unit);
    info->pid = header->pid;
    info->rate_hz = header->rate_hz;
    info->whole_run = header->whole_run;
    info->has_waiting = header->has_waiting;
    info->complete = header->complete;
    info->joined = header->joined;
    info->lost = header->lost;
    profile_widen_buckets(profile, MIN(header->bucket_ns, MAX_DURATION_NS));
}

static bool read_modules(Reader *reader, const Pprof__Header *header)
{
    if (header->n_modules != reader->file->mappings->len)
        return false;
    for (guint i = 0; i < header->n_modules; i++) {
        const Pprof__Mapping *mapping = reader->file->mappings->pdata[i];
        if (header->modules[i]->kind > FRAME_UNKNOWN)
            return false;
        ModuleInfo module = {.path = text(reader, mapping->path_text),
                             .name = header->modules[i]->name,
                             .build_id = text(reader, mapping->build_id_text),
                             .kind = header->modules[i]->kind};
        profile_set_module(reader->profile, i + 1, &module);
    }
    return true;
}

static bool read_lines(Reader *reader, const Pprof__Header *header, const Pprof__Location *location,
                       GArray *lines)
{
    g_array_set_size(lines, 0);
    for (size_t i = 0; i < location->n_lines; i++) {
        uint64_t index = location->lines[i]->function_id - 1;
        if (index >= reader->file->functions->len || header->function_kinds[index] > FRAME_UNKNOWN)
            return false;
        const Pprof__Function *function = reader->file->functions->pdata[index];
        SourceLine line = {.function = text(reader, function->name_text),
                           .variant = header->function_variants[index],
                           .kind = header->function_kinds[index],
                           .file = function->file_text ? text(reader, function->file_text) : NULL,
                           .line = (uint32_t)location->lines[i]->line};
        g_array_append_val(lines, line);
    }
    return lines->len > 0 && lines->len <= MAX_INLINE_DEPTH;
}

static bool read_locations(Reader *reader, const Pprof__Header *header)
{
    const PprofFile *file = reader->file;
    if (header->n_function_kinds != file->functions->len ||
        header->n_function_variants != file->functions->len)
        return false;
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(SourceLine));
    for (guint i = 0; i < file->locations->len; i++) {
        const Pprof__Location *location = file->locations->pdata[i];
        if (location->mapping_id > header->n_modules ||
            !read_lines(reader, header, location, lines))
            return false;
        const SourceLine *first = &g_array_index(lines, SourceLine, 0);
        bool is_marker = location->mapping_id == MARKER_MODULE;
        Frame frame = is_marker ? marker_frame(first->function)
                                : (Frame){location->address, (ModuleId)location->mapping_id};
        LocationId id = profile_add_location(reader->profile, frame);
        if (!is_marker)
            profile_name_location(reader->profile, id, first, lines->len);
        g_array_append_val(reader->locations, id);
    }
    return true;
}

static bool read_header(Reader *reader, const Pprof__Header *header, GError **error)
{
    if (reader->has_header)
        return pprof_corrupt(error, "two headers");
    reader->has_header = true;
    read_info(reader->profile, header);
    for (size_t i = 0; i < header->n_threads; i++) {
        const Pprof__Thread *saved = header->threads[i];
        ThreadId id = profile_set_thread(reader->profile,
                                         &(ThreadInfo){saved->pid, saved->tid, saved->name,
                                                       saved->process_name, saved->never_idle});
        g_array_append_val(reader->threads, id);
    }
    if (!read_modules(reader, header) || !read_locations(reader, header))
        return pprof_corrupt(error, "tables that do not agree");
    return !reader->missing_string || pprof_corrupt(error, "a missing string");
}

static bool read_stacks(Reader *reader, const Pprof__Stacks *stacks, GError **error)
{
    uint32_t number = profile_stack_count(reader->profile);
    if (stacks->n_location_ids != stacks->n_caller_distances)
        return pprof_corrupt(error, "uneven columns");
    if (!within_limit(number + stacks->n_location_ids, MAX_INPUT_STACKS, "tree nodes", error))
        return false;
    for (size_t i = 0; i < stacks->n_location_ids; i++, number++) {
        uint32_t distance = stacks->caller_distances[i], index = stacks->location_ids[i] - 1;
        if (distance == 0 || distance > number || index >= reader->locations->len)
            return pprof_corrupt(error, "a stack of missing parts");
        LocationId location = g_array_index(reader->locations, LocationId, index);
        if (profile_add_callee(reader->profile, number - distance, location) != number)
            return pprof_corrupt(error, "a repeated stack");
    }
    return true;
}

static bool read_facts(Reader *reader, const Pprof__Facts *facts, GError **error)
{
    size_t count = facts->n_times_ns;
    if (facts->n_threads != count || facts->n_stacks != count || facts->n_time_kinds != count ||
        facts->n_weights != count || facts->n_samples != count)
        return pprof_corrupt(error, "uneven columns");
    for (size_t i = 0; i < count; i++) {
        if (facts->threads[i] >= reader->threads->len || facts->stacks[i] == ROOT_STACK ||
            facts->stacks[i] >= profile_stack_count(reader->profile) ||
            facts->time_kinds[i] < TIME_CPU || facts->time_kinds[i] > TIME_BOTH ||
            facts->times_ns[i] < reader->time_ns || facts->times_ns[i] > MAX_DURATION_NS)
            return pprof_corrupt(error, "an impossible sample");
        if (!count_weight(&reader->total_weight, facts->weights[i], 1, error) ||
            !count_weight(&reader->total_samples, facts->samples[i], 1, error))
            return false;
        reader->time_ns = facts->times_ns[i];
        Fact fact = {.time_ns = facts->times_ns[i],
                     .thread = g_array_index(reader->threads, ThreadId, facts->threads[i]),
                     .stack = facts->stacks[i],
                     .counts_in = facts->time_kinds[i],
                     .tally = {facts->weights[i], facts->samples[i]}};
        profile_add_fact(reader->profile, &fact);
    }
    return true;
}

static bool read_probes(Reader *reader, ProtobufCBinaryData packed, GError **error)
{
    if (reader->has_probes || !reader->has_header)
        return pprof_corrupt(error, "misplaced probes");
    reader->has_probes = true;
    // The table keeps every id, but tells which are out of range.
    uint32_t count = profile_stack_count(reader->profile);
    g_autofree StackId *stacks = g_new(StackId, count);
    for (StackId id = 0; id < count; id++)
        stacks[id] = id;
    Renumbering ids = {stacks, count, (const void *)reader->threads->data, reader->threads->len};
    return probes_unpack(profile_probes(reader->profile), packed.data, packed.len, &ids, error);
}

static bool read_part(void *data, const void *message, GError **error)
{
    Reader *reader = data;
    const Pprof__Extension *part = message;
    return (!part->header || read_header(reader, part->header, error)) &&
           (!part->stacks || read_stacks(reader, part->stacks, error)) &&
           (!part->facts || read_facts(reader, part->facts, error)) &&
           (!part->probes.len || read_probes(reader, part->probes, error));
}

bool snapshot_read(PprofFile *file, const char *sample_type, Profile *profile, GError **error)
{
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(LocationId));
    g_autoptr(GArray) threads = g_array_sized_new(FALSE, FALSE, sizeof(ThreadId), 1);
    Reader reader = {.file = file, .profile = profile, .locations = locations, .threads = threads};
    if (!pprof_foreach_extension(file, read_part, &reader, error))
        return false;
    if (!reader.has_header)
        return pprof_corrupt(error, "no header");
    // A unit is meant for the folded files among those that are read together.
    const char *own_type = profile_info(profile)->sample_type;
    if (sample_type && !g_str_equal(sample_type, own_type) && !unit_named(sample_type).known)
        return refuse(
            error, FORMATS_ERROR_SAMPLE_TYPE,
            "no sample type \"%s\": this snapshot holds %s (--wall shows wall-clock time)",
            sample_type, own_type);
    return true;
}
