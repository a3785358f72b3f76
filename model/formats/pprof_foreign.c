// Turns one column of another producer's pprof file into a profile.
#include "model/formats/pprof_file.h"
#include "model/formats/units.h"

enum { NO_COLUMN = -1 };

typedef struct {
    const PprofFile *file;
    Profile *profile;
    bool missing_string;
    int weight_column, count_column;
    uint64_t factor, total_weight, total_samples;
    // Each maps an id of the file to 1 + an index into its table.
    GHashTable *mapping_ids, *function_ids, *location_ids;
    LocationId *locations; // by index
    bool has_dense_ids;    // a location's id is 1 + its index, as most producers have it
    ModuleId unmapped;     // the module of locations without a mapping
} Reader;

static const char *text(Reader *reader, uint64_t index)
{
    return pprof_string(reader->file, index, &reader->missing_string);
}

static const Pprof__ValueType *column_type(const Reader *reader, int column)
{
    return reader->file->sample_types->pdata[column];
}

static int column_named(Reader *reader, const char *name)
{
    for (int i = 0; i < (int)reader->file->sample_types->len; i++)
        if (g_str_equal(text(reader, column_type(reader, i)->type_text), name))
            return i;
    return NO_COLUMN;
}

static bool choose_columns(Reader *reader, const char *wanted, GError **error)
{
    int count = (int)reader->file->sample_types->len;
    reader->count_column = column_named(reader, "samples");
    reader->weight_column = wanted ? column_named(reader, wanted) : NO_COLUMN;
    if (reader->weight_column != NO_COLUMN)
        return true;
    if (wanted && !unit_named(wanted).known) {
        g_autoptr(GString) names = g_string_new(NULL);
        for (int i = 0; i < MIN(count, 32); i++)
            g_string_append_printf(names, "%s%.80s", i ? ", " : "",
                                   text(reader, column_type(reader, i)->type_text));
        return refuse(error, FORMATS_ERROR_SAMPLE_TYPE, "no sample type \"%s\"; it has %s", wanted,
                      names->str);
    }
    if (reader->file->default_sample_type_text)
        reader->weight_column =
            column_named(reader, text(reader, reader->file->default_sample_type_text));
    if (reader->weight_column == NO_COLUMN)
        reader->weight_column = count - 1;
    return true;
}

static void read_info(Reader *reader)
{
    const PprofFile *file = reader->file;
    const Pprof__ValueType *type = column_type(reader, reader->weight_column);
    Unit unit = unit_named(text(reader, type->unit_text));
    reader->factor = unit.factor;

    ProfileInfo *info = profile_info(reader->profile);
    info->sample_type = profile_intern(reader->profile, text(reader, type->type_text));
    info->unit = profile_intern(reader->profile, unit.name);
    if (file->mappings->len) // the first is the main program's
        info->name = profile_module(reader->profile, 1)->name;
    if (file->period_type && file->period) {
        Unit period = unit_named(text(reader, file->period_type->unit_text));
        if (g_str_equal(period.name, "ns"))
            info->rate_hz = (uint32_t)(1e9 / (double)period.factor / (double)file->period + 0.5);
    }
}

static bool add_id(GHashTable *ids, uint64_t id, guint index)
{
    return id != 0 && g_hash_table_insert(ids, GSIZE_TO_POINTER(id), GUINT_TO_POINTER(index + 1));
}

// 0 if there is no such id.
static guint find_id(GHashTable *ids, uint64_t id)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(ids, GSIZE_TO_POINTER(id)));
}

static bool read_modules(Reader *reader)
{
    const GPtrArray *mappings = reader->file->mappings;
    for (guint i = 0; i < mappings->len; i++) {
        const Pprof__Mapping *mapping = mappings->pdata[i];
        const char *path = text(reader, mapping->path_text);
        ModuleInfo module = {.path = path,
                             .name = *path ? NULL : "",
                             .build_id = text(reader, mapping->build_id_text),
                             .kind =
                                 g_str_has_prefix(path, "[kernel") ? FRAME_KERNEL : FRAME_FUNCTION};
        profile_set_module(reader->profile, i + 1, &module);
        if (!add_id(reader->mapping_ids, mapping->id, i))
            return false;
    }
    reader->unmapped = mappings->len + 1;
    profile_set_module(reader->profile, reader->unmapped,
                       &(ModuleInfo){"", "", "", FRAME_FUNCTION});
    return true;
}

static bool read_lines(Reader *reader, const Pprof__Location *location, FrameKind kind,
                       GArray *lines)
{
    g_array_set_size(lines, 0);
    for (size_t i = 0; i < location->n_lines; i++) {
        guint number = find_id(reader->function_ids, location->lines[i]->function_id);
        if (number == 0)
            return false;
        const Pprof__Function *function = reader->file->functions->pdata[number - 1];
        const char *name = text(reader, function->name_text);
        const char *file = text(reader, function->file_text);
        SourceLine line = {.function = *name ? name : text(reader, function->system_name_text),
                           .kind = i + 1 < location->n_lines ? FRAME_INLINED : kind,
                           .file = *file ? file : NULL,
                           .line = (uint32_t)CLAMP(location->lines[i]->line, 0, UINT32_MAX)};
        if (*line.function)
            g_array_append_val(lines, line);
    }
    return lines->len <= MAX_INLINE_DEPTH;
}

static LocationId add_location(Profile *profile, Frame frame, const GArray *lines)
{
    if (lines->len == 0)
        return profile_add_location(profile, frame);
    // Interpreters give no addresses, and Go gives several locations the same one.
    uint32_t known = profile_location_count(profile);
    LocationId id = frame.address ? profile_add_location(profile, frame) : NO_ID;
    if (id == NO_ID || id < known)
        id = profile_add_location(profile, frame_without_address(profile, frame.module));
    profile_name_location(profile, id, &g_array_index(lines, SourceLine, 0), lines->len);
    return id;
}

static bool read_locations(Reader *reader)
{
    const PprofFile *file = reader->file;
    for (guint i = 0; i < file->functions->len; i++)
        if (!add_id(reader->function_ids, ((Pprof__Function *)file->functions->pdata[i])->id, i))
            return false;

    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(SourceLine));
    reader->has_dense_ids = true;
    for (guint i = 0; i < file->locations->len; i++) {
        const Pprof__Location *location = file->locations->pdata[i];
        Frame frame = {location->address, find_id(reader->mapping_ids, location->mapping_id)};
        if (frame.module == 0) {
            frame.module = reader->unmapped;
        } else if (frame.address) {
            const Pprof__Mapping *mapping = file->mappings->pdata[frame.module - 1];
            frame.address += mapping->file_offset - mapping->start;
        }
        FrameKind kind = profile_module(reader->profile, frame.module)->kind;
        if (!add_id(reader->location_ids, location->id, i) ||
            !read_lines(reader, location, kind, lines))
            return false;
        reader->locations[i] = add_location(reader->profile, frame, lines);
        reader->has_dense_ids &= location->id == i + 1;
    }
    return true;
}

static bool read_stack(Reader *reader, const Pprof__Sample *sample, StackId *stack, GError **error)
{
    Profile *profile = reader->profile;
    if (!within_limit(sample->n_location_ids, MAX_INPUT_DEPTH, "frames in a stack", error))
        return false;
    *stack = ROOT_STACK;
    for (size_t i = sample->n_location_ids; i-- > 0;) {
        uint64_t id = sample->location_ids[i];
        uint64_t index = (reader->has_dense_ids ? id : find_id(reader->location_ids, id)) - 1;
        if (index >= reader->file->locations->len)
            return pprof_corrupt(error, "a sample at a missing location");
        *stack = profile_add_callee(profile, *stack, reader->locations[index]);
    }
    return within_limit(profile_stack_count(profile), MAX_INPUT_STACKS, "tree nodes", error);
}

static ThreadId read_thread(Reader *reader, const Pprof__Sample *sample)
{
    ThreadInfo thread = {.name = "", .process_name = ""};
    for (size_t i = 0; i < sample->n_labels; i++) {
        const char *key = text(reader, sample->labels[i]->key_text);
        if (g_str_equal(key, TID_LABEL))
            thread.tid = (int32_t)sample->labels[i]->number;
        else if (g_str_equal(key, THREAD_LABEL))
            thread.name = text(reader, sample->labels[i]->value_text);
    }
    if (thread.tid == 0) // a name alone cannot tell threads apart
        thread.name = "";
    return profile_set_thread(reader->profile, &thread);
}

static bool read_sample(void *data, const void *message, GError **error)
{
    Reader *reader = data;
    const Pprof__Sample *sample = message;
    if (sample->n_values != reader->file->sample_types->len)
        return pprof_corrupt(error, "a sample with the wrong number of values");
    int64_t value = sample->values[reader->weight_column];
    int64_t count = reader->count_column == NO_COLUMN ? 0 : sample->values[reader->count_column];
    if (value < 0 || count < 0)
        return refuse(error, FORMATS_ERROR_WRONG_KIND,
                      "has negative values, as a difference of two profiles does; "
                      "give the two to ptop diff");
    if (value == 0)
        return true;

    Fact fact = {.thread = read_thread(reader, sample),
                 .counts_in = TIME_CPU,
                 .tally = {(uint64_t)value * reader->factor, (uint64_t)count}};
    if (!count_weight(&reader->total_weight, (uint64_t)value, reader->factor, error) ||
        !count_weight(&reader->total_samples, (uint64_t)count, 1, error) ||
        !read_stack(reader, sample, &fact.stack, error))
        return false;
    profile_add_fact(reader->profile, &fact);
    return true;
}

bool foreign_read(PprofFile *file, const char *sample_type, Profile *profile, GError **error)
{
    g_autoptr(GHashTable) mapping_ids = g_hash_table_new(hash_wide_key, NULL);
    g_autoptr(GHashTable) function_ids = g_hash_table_new(hash_wide_key, NULL);
    g_autoptr(GHashTable) location_ids = g_hash_table_new(hash_wide_key, NULL);
    g_autofree LocationId *locations = g_new(LocationId, file->locations->len);
    Reader reader = {.file = file,
                     .profile = profile,
                     .mapping_ids = mapping_ids,
                     .function_ids = function_ids,
                     .location_ids = location_ids,
                     .locations = locations};
    if (!choose_columns(&reader, sample_type, error))
        return false;
    if (!read_modules(&reader) || !read_locations(&reader))
        return pprof_corrupt(error, "tables that do not agree");
    read_info(&reader);
    return pprof_foreach_sample(file, read_sample, &reader, error) &&
           (!reader.missing_string || pprof_corrupt(error, "a missing string"));
}
