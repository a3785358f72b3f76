#include "model/formats/pprof_file.h"

#include <inttypes.h>

enum { MAX_FIELD_HEAD = 20, ARENA_BLOCK = 256 << 10 };
// The fields of Profile in pprof.proto, and the first of Extension.
enum {
    SAMPLE_TYPE_FIELD = 1,
    SAMPLE_FIELD = 2,
    MAPPING_FIELD = 3,
    LOCATION_FIELD = 4,
    FUNCTION_FIELD = 5,
    STRING_FIELD = 6,
    START_FIELD = 9,
    DURATION_FIELD = 10,
    PERIOD_TYPE_FIELD = 11,
    PERIOD_FIELD = 12,
    DEFAULT_SAMPLE_TYPE_FIELD = 14,
    EXTENSION_FIELD = 28788,
    VERSION_FIELD = 1,
};
// Small messages grow most when they are unpacked: a location of two bytes takes over fifty.
#define MAX_UNPACKED_BYTES (UINT64_C(1) << 30)

typedef struct {
    uint64_t number;
    uint64_t value;    // of a varint
    size_t head, body; // the lengths of its tag and length, and of what follows them
} Field;

static void *arena_allocate(void *data, size_t size)
{
    Arena *arena = data;
    size = (size + 7) & ~(size_t)7;
    arena->used += size;
    if (arena->used > MAX_UNPACKED_BYTES)
        return NULL;
    if (size > arena->left || !arena->next) {
        arena->left = MAX(size, ARENA_BLOCK);
        arena->next = g_malloc(arena->left);
        g_ptr_array_add(arena->blocks, arena->next);
    }
    arena->left -= size;
    arena->next += size;
    return arena->next - size;
}

static void arena_keep(G_GNUC_UNUSED void *arena, G_GNUC_UNUSED void *pointer)
{
}

static void arena_empty(Arena *arena)
{
    g_ptr_array_set_size(arena->blocks, (gint)MIN(arena->blocks->len, 1));
    arena->next = arena->blocks->len ? arena->blocks->pdata[0] : NULL;
    arena->left = ARENA_BLOCK;
    arena->used = 0;
}

bool pprof_corrupt(GError **error, const char *what)
{
    return refuse(error, FORMATS_ERROR_CORRUPT, "a corrupt or cut pprof file (%s)", what);
}

static void *unpack(Arena *arena, const ProtobufCMessageDescriptor *type, Bytes bytes,
                    GError **error)
{
    ProtobufCAllocator allocator = {arena_allocate, arena_keep, arena};
    void *message = protobuf_c_message_unpack(type, &allocator, bytes.size, bytes.data);
    if (!message && within_limit(arena->used, MAX_UNPACKED_BYTES, "bytes of tables", error))
        pprof_corrupt(error, "a malformed message");
    return message;
}

static bool read_varint(Bytes bytes, size_t *at, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && *at < bytes.size; shift += 7) {
        uint8_t byte = bytes.data[(*at)++];
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

// Finds where the first field ends, which protobuf-c cannot do without all the fields after it.
static bool measure_field(Bytes bytes, Field *field)
{
    uint64_t tag = 0;
    *field = (Field){0};
    if (!read_varint(bytes, &field->head, &tag) || tag >> 3 == 0)
        return false;
    field->number = tag >> 3;
    switch (tag & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return read_varint(bytes, &field->head, &field->value);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return read_varint(bytes, &field->head, &field->body);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        field->body = sizeof(uint64_t);
        return true;
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        field->body = sizeof(uint32_t);
        return true;
    default:
        return false;
    }
}

static bool add_entry(GPtrArray *table, void *entry, GError **error)
{
    g_ptr_array_add(table, entry);
    return within_limit(table->len, MAX_INPUT_ENTRIES, "entries in a table", error);
}

static bool take_string(PprofFile *file, Bytes text, GError **error)
{
    char *valid = g_utf8_make_valid((const char *)text.data, (gssize)text.size);
    return add_entry(file->strings, valid, error);
}

static bool take_message(PprofFile *file, GPtrArray *table, const ProtobufCMessageDescriptor *type,
                         Bytes body, GError **error)
{
    void *message = unpack(&file->tables, type, body, error);
    return message && add_entry(table, message, error);
}

// Comes before anything else is unpacked, since a later version may give that another meaning.
static bool check_version(Bytes first_part, GError **error)
{
    Field field;
    if (!measure_field(first_part, &field) || field.number != VERSION_FIELD || field.value == 0)
        return pprof_corrupt(error, "no format version");
    return field.value <= SNAPSHOT_VERSION ||
           refuse(error, FORMATS_ERROR_VERSION,
                  "a snapshot of format version %" PRIu64
                  ", and this ptop reads up to version %d; use a newer ptop",
                  field.value, SNAPSHOT_VERSION);
}

static bool take_field(PprofFile *file, Field field, Bytes bytes, GError **error)
{
    Bytes body = {bytes.data + field.head, field.body};
    switch (field.number) {
    case SAMPLE_FIELD:
        if (!file->is_snapshot)
            g_string_append_len(file->samples, (const char *)bytes.data, (gssize)bytes.size);
        return true;
    case EXTENSION_FIELD:
        if (!file->is_snapshot && !check_version(body, error))
            return false;
        file->is_snapshot = true;
        g_string_append_len(file->extensions, (const char *)bytes.data, (gssize)bytes.size);
        return true;
    case STRING_FIELD:
        return take_string(file, body, error);
    case SAMPLE_TYPE_FIELD:
        return take_message(file, file->sample_types, &pprof__value_type__descriptor, body, error);
    case MAPPING_FIELD:
        return take_message(file, file->mappings, &pprof__mapping__descriptor, body, error);
    case LOCATION_FIELD:
        return take_message(file, file->locations, &pprof__location__descriptor, body, error);
    case FUNCTION_FIELD:
        return take_message(file, file->functions, &pprof__function__descriptor, body, error);
    case PERIOD_TYPE_FIELD:
        file->period_type = unpack(&file->tables, &pprof__value_type__descriptor, body, error);
        return file->period_type != NULL;
    case START_FIELD:
        file->start_unix_ns = field.value;
        return true;
    case DURATION_FIELD:
        file->duration_ns = field.value;
        return true;
    case PERIOD_FIELD:
        file->period = field.value;
        return true;
    case DEFAULT_SAMPLE_TYPE_FIELD:
        file->default_sample_type_text = field.value;
        return true;
    default:
        return true;
    }
}

static bool read_fields(PprofFile *file, Input *input, GError **error)
{
    for (;;) {
        Bytes ahead;
        Field field;
        if (!input_peek(input, MAX_FIELD_HEAD, &ahead, error))
            return false;
        if (ahead.size == 0)
            return file->sample_types->len > 0 || pprof_corrupt(error, "no sample types");
        if (!measure_field(ahead, &field))
            return pprof_corrupt(error, "a malformed field");
        if (!within_limit(field.body, MAX_RECORD_BYTES, "bytes in a message", error))
            return false;
        size_t size = field.head + field.body;
        if (!input_peek(input, size, &ahead, error))
            return false;
        if (ahead.size < size)
            return pprof_corrupt(error, "it ends inside a message");
        if (!take_field(file, field, (Bytes){ahead.data, size}, error))
            return false;
        input_skip(input, size);
    }
}

const char *pprof_string(const PprofFile *file, uint64_t index, bool *missing)
{
    if (index < file->strings->len)
        return file->strings->pdata[index];
    *missing = true;
    return "";
}

static bool foreach_message(PprofFile *file, const GString *fields,
                            const ProtobufCMessageDescriptor *type, MessageVisitor visit,
                            void *data, GError **error)
{
    Bytes rest = {(const uint8_t *)fields->str, fields->len};
    Field field;
    while (measure_field(rest, &field)) {
        arena_empty(&file->scratch);
        const void *message =
            unpack(&file->scratch, type, (Bytes){rest.data + field.head, field.body}, error);
        if (!message || !visit(data, message, error))
            return false;
        rest.data += field.head + field.body;
        rest.size -= field.head + field.body;
    }
    return true;
}

bool pprof_foreach_sample(PprofFile *file, MessageVisitor visit, void *data, GError **error)
{
    return foreach_message(file, file->samples, &pprof__sample__descriptor, visit, data, error);
}

bool pprof_foreach_extension(PprofFile *file, MessageVisitor visit, void *data, GError **error)
{
    return foreach_message(file, file->extensions, &pprof__extension__descriptor, visit, data,
                           error);
}

static void clear_file(PprofFile *file)
{
    GPtrArray *arrays[] = {file->strings,       file->sample_types, file->mappings,
                           file->locations,     file->functions,    file->tables.blocks,
                           file->scratch.blocks};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    g_string_free(file->samples, TRUE);
    g_string_free(file->extensions, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PprofFile, clear_file)

bool pprof_read(Input *input, const ReadOptions *options, Profile *profile, GError **error)
{
    g_auto(PprofFile) file = {.strings = g_ptr_array_new_with_free_func(g_free),
                              .sample_types = g_ptr_array_new(),
                              .mappings = g_ptr_array_new(),
                              .locations = g_ptr_array_new(),
                              .functions = g_ptr_array_new(),
                              .samples = g_string_new(NULL),
                              .extensions = g_string_new(NULL),
                              .tables.blocks = g_ptr_array_new_with_free_func(g_free),
                              .scratch.blocks = g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GError) failure = NULL;
    if (!read_fields(&file, input, &failure)) {
        bool began_well = file.is_snapshot || file.sample_types->len || file.strings->len ||
                          file.locations->len || file.functions->len || file.mappings->len;
        if (!began_well && !input_has_failed(input) && failure->code != FORMATS_ERROR_VERSION)
            return refuse(error, FORMATS_ERROR_WRONG_KIND,
                          "not a profile; ptop reads its snapshots, pprof files and folded text");
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    profile_info(profile)->start_unix_ns = file.start_unix_ns;
    profile_info(profile)->wall_ns = MIN(file.duration_ns, MAX_DURATION_NS);
    return file.is_snapshot ? snapshot_read(&file, options->sample_type, profile, error)
                            : foreign_read(&file, options->sample_type, profile, error);
}
