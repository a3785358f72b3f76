// Writes a profile twice over: as pprof's tables and samples, and in full in the extension.
#include "model/formats/pprof_file.h"
#include "model/formats/pprof_output.h"
#include "model/probes/probes.h"

enum { ROWS_PER_PART = 8192 };

// One pprof sample: all the facts of a stack in a thread.
typedef struct {
    StackId stack;
    ThreadId thread;
    Tally cpu, wall;
} Sum;

typedef struct {
    size_t count;
    uint64_t times_ns[ROWS_PER_PART], weights[ROWS_PER_PART], samples[ROWS_PER_PART];
    uint32_t threads[ROWS_PER_PART], stacks[ROWS_PER_PART], time_kinds[ROWS_PER_PART];
} FactColumns;

typedef struct {
    Profile *profile;
    PprofOutput *output;
    GHashTable *function_ids; // by SourceLine, whose line is left out
    GArray *function_kinds, *function_variants;
    GArray *sums;
    GHashTable *sum_numbers; // 1 + the index of a sum, by its stack and thread
    uint32_t *stack_numbers; // in the file, by StackId; NO_ID for a stack that no fact needs
    FactColumns *facts;
} Writer;

static uint64_t text(Writer *writer, const char *string)
{
    return pprof_output_string(writer->output, string);
}

static Pprof__ValueType value_type(Writer *writer, const char *type, const char *unit)
{
    Pprof__ValueType value = PPROF__VALUE_TYPE__INIT;
    value.type_text = text(writer, type);
    value.unit_text = text(writer, g_str_equal(unit, "ns") ? "nanoseconds" : unit);
    return value;
}

static bool has_count_column(const ProfileInfo *info)
{
    return !g_str_equal(info->sample_type, "samples");
}

// The main value comes last, which is the default of every reader.
static void write_sample_types(Writer *writer)
{
    const ProfileInfo *info = profile_info(writer->profile);
    Pprof__ValueType wall = value_type(writer, "wall", "ns");
    Pprof__ValueType samples = value_type(writer, "samples", "count");
    Pprof__ValueType weight = value_type(writer, info->sample_type, info->unit);
    if (info->has_waiting)
        PPROF_OUTPUT_ENTRY(writer->output, sample_types, &wall);
    if (has_count_column(info))
        PPROF_OUTPUT_ENTRY(writer->output, sample_types, &samples);
    PPROF_OUTPUT_ENTRY(writer->output, sample_types, &weight);

    Pprof__ValueType period_type = value_type(writer, "cpu", "ns");
    Pprof__Profile fields = PPROF__PROFILE__INIT;
    fields.start_unix_ns = info->start_unix_ns;
    fields.duration_ns = info->wall_ns;
    fields.period_type = info->rate_hz ? &period_type : &weight;
    fields.period = info->rate_hz ? NS_PER_SECOND / info->rate_hz : 1;
    pprof_output_fields(writer->output, &fields);
}

// Addresses are in each module's own terms, so every mapping starts at 0 and covers them all.
static void write_mappings(Writer *writer)
{
    for (ModuleId id = 1; id < profile_module_count(writer->profile); id++) {
        const ModuleInfo *module = profile_module(writer->profile, id);
        Pprof__Mapping mapping = PPROF__MAPPING__INIT;
        mapping.id = id;
        mapping.limit = UINT64_MAX << 12;
        mapping.path_text = text(writer, module->path);
        mapping.build_id_text = text(writer, module->build_id);
        // Keeps other readers from naming the addresses anew.
        mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlines = true;
        PPROF_OUTPUT_ENTRY(writer->output, mappings, &mapping);
    }
}

static guint hash_function(gconstpointer key)
{
    const SourceLine *line = key;
    return g_str_hash(line->function) * 31 + g_direct_hash(line->file) + (guint)line->variant;
}

// The profile keeps one copy of each file name.
static gboolean equal_functions(gconstpointer first, gconstpointer second)
{
    const SourceLine *a = first, *b = second;
    return a->file == b->file && a->variant == b->variant && a->kind == b->kind &&
           g_str_equal(a->function, b->function);
}

static uint64_t function_id(Writer *writer, const SourceLine *line)
{
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->function_ids, line));
    if (id)
        return id;
    uint32_t kind = line->kind;
    g_array_append_val(writer->function_kinds, kind);
    g_array_append_vals(writer->function_variants, &line->variant, 1);
    id = writer->function_kinds->len;
    g_hash_table_insert(writer->function_ids, g_memdup2(line, sizeof *line), GUINT_TO_POINTER(id));

    // With no system name, pprof shows the name as it is.
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = id;
    function.name_text = text(writer, line->function);
    function.file_text = text(writer, line->file);
    PPROF_OUTPUT_ENTRY(writer->output, functions, &function);
    return id;
}

static void write_location(Writer *writer, LocationId id)
{
    size_t count = MIN(profile_location_line_count(writer->profile, id), MAX_INLINE_DEPTH);
    size_t skipped = profile_location_line_count(writer->profile, id) - count;
    g_autofree Pprof__Line *lines = g_new(Pprof__Line, count);
    g_autofree Pprof__Line **pointers = g_new(Pprof__Line *, count);
    for (size_t i = 0; i < count; i++) {
        SourceLine line = profile_location_line(writer->profile, id, skipped + i);
        pprof__line__init(&lines[i]);
        lines[i].function_id = function_id(writer, &line);
        lines[i].line = line.line;
        pointers[i] = &lines[i];
    }
    Frame frame = profile_location_frame(writer->profile, id);
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = id + 1;
    location.mapping_id = frame.module;
    location.address = frame.module == MARKER_MODULE ? 0 : frame.address;
    location.n_lines = count;
    location.lines = pointers;
    PPROF_OUTPUT_ENTRY(writer->output, locations, &location);
}

static Pprof__Header header_from_info(const ProfileInfo *info)
{
    Pprof__Header header = PPROF__HEADER__INIT;
    header.name = (char *)info->name;
    header.command = (char *)info->command;
    header.engine = (char *)info->engine;
    header.sample_type = (char *)info->sample_type;
    header.unit = (char *)info->unit;
    header.pid = info->pid;
    header.rate_hz = info->rate_hz;
    header.whole_run = info->whole_run;
    header.has_waiting = info->has_waiting;
    header.complete = info->complete;
    header.joined = info->joined;
    header.lost = info->lost;
    return header;
}

static void write_header(Writer *writer)
{
    Profile *profile = writer->profile;
    g_autoptr(GPtrArray) modules = g_ptr_array_new_with_free_func(g_free);
    for (ModuleId id = 1; id < profile_module_count(profile); id++) {
        Pprof__Module module = PPROF__MODULE__INIT;
        module.name = (char *)profile_module(profile, id)->name;
        module.kind = profile_module(profile, id)->kind;
        g_ptr_array_add(modules, g_memdup2(&module, sizeof module));
    }
    g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(g_free);
    for (ThreadId id = 0; id < profile_thread_count(profile); id++) {
        const ThreadInfo *info = profile_thread(profile, id);
        Pprof__Thread thread = PPROF__THREAD__INIT;
        thread.pid = info->pid;
        thread.tid = info->tid;
        thread.name = (char *)info->name;
        thread.process_name = (char *)info->process_name;
        thread.never_idle = info->never_idle;
        g_ptr_array_add(threads, g_memdup2(&thread, sizeof thread));
    }

    Pprof__Header header = header_from_info(profile_info(profile));
    header.bucket_ns = profile_bucket_ns(profile);
    header.n_modules = modules->len;
    header.modules = (Pprof__Module **)modules->pdata;
    header.n_threads = threads->len;
    header.threads = (Pprof__Thread **)threads->pdata;
    header.n_function_kinds = header.n_function_variants = writer->function_kinds->len;
    header.function_kinds = (void *)writer->function_kinds->data;
    header.function_variants = (void *)writer->function_variants->data;
    Pprof__Extension part = PPROF__EXTENSION__INIT;
    part.header = &header;
    PPROF_OUTPUT_ENTRY(writer->output, extensions, &part);
}

static void sum_fact(void *data, const Fact *fact)
{
    Writer *writer = data;
    gpointer key = GSIZE_TO_POINTER((uint64_t)fact->thread << 32 | fact->stack);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(writer->sum_numbers, key));
    if (number == 0) {
        Sum first = {.stack = fact->stack, .thread = fact->thread};
        number = g_array_append_val(writer->sums, first)->len;
        g_hash_table_insert(writer->sum_numbers, key, GUINT_TO_POINTER(number));
        writer->stack_numbers[fact->stack] = 1;
    }
    Sum *sum = &g_array_index(writer->sums, Sum, number - 1);
    if (fact->counts_in & TIME_CPU)
        tally_add(&sum->cpu, fact->tally);
    if (fact->counts_in & TIME_WALL)
        tally_add(&sum->wall, fact->tally);
}

// Numbers and writes the stacks that sum_fact() marked, and their callers.
static void write_stacks(Writer *writer)
{
    Profile *profile = writer->profile;
    uint32_t *numbers = writer->stack_numbers, count = profile_stack_count(profile);
    for (StackId id = count - 1; id > ROOT_STACK; id--)
        numbers[profile_stack_caller(profile, id)] |= numbers[id];
    numbers[ROOT_STACK] = 0;

    uint32_t distances[ROWS_PER_PART], location_ids[ROWS_PER_PART], written = 0;
    Pprof__Stacks stacks = PPROF__STACKS__INIT;
    stacks.caller_distances = distances;
    stacks.location_ids = location_ids;
    Pprof__Extension part = PPROF__EXTENSION__INIT;
    part.stacks = &stacks;
    for (StackId id = ROOT_STACK + 1; id < count;) {
        size_t rows = 0;
        for (; id < count && rows < ROWS_PER_PART; id++) {
            numbers[id] = numbers[id] ? ++written : NO_ID;
            if (numbers[id] == NO_ID)
                continue;
            distances[rows] = written - numbers[profile_stack_caller(profile, id)];
            location_ids[rows++] = profile_stack_location(profile, id) + 1;
        }
        stacks.n_caller_distances = stacks.n_location_ids = rows;
        PPROF_OUTPUT_ENTRY(writer->output, extensions, &part);
    }
}

static void flush_facts(Writer *writer)
{
    FactColumns *columns = writer->facts;
    Pprof__Facts facts = PPROF__FACTS__INIT;
    facts.n_times_ns = facts.n_threads = facts.n_stacks = columns->count;
    facts.n_time_kinds = facts.n_weights = facts.n_samples = columns->count;
    facts.times_ns = columns->times_ns;
    facts.threads = columns->threads;
    facts.stacks = columns->stacks;
    facts.time_kinds = columns->time_kinds;
    facts.weights = columns->weights;
    facts.samples = columns->samples;
    Pprof__Extension part = PPROF__EXTENSION__INIT;
    part.facts = &facts;
    PPROF_OUTPUT_ENTRY(writer->output, extensions, &part);
    columns->count = 0;
}

static void write_fact(void *data, const Fact *fact)
{
    Writer *writer = data;
    FactColumns *columns = writer->facts;
    size_t row = columns->count++;
    columns->times_ns[row] = fact->time_ns;
    columns->threads[row] = fact->thread;
    columns->stacks[row] = writer->stack_numbers[fact->stack];
    columns->time_kinds[row] = fact->counts_in;
    columns->weights[row] = fact->tally.weight;
    columns->samples[row] = fact->tally.samples;
    if (columns->count == ROWS_PER_PART)
        flush_facts(writer);
}

static void write_probes(Writer *writer)
{
    Renumbering numbers = {.stacks = writer->stack_numbers,
                           .stack_count = profile_stack_count(writer->profile)};
    g_autoptr(GBytes) packed = probes_pack(profile_probes(writer->profile), &numbers);
    if (!packed)
        return;
    Pprof__Extension part = PPROF__EXTENSION__INIT;
    part.probes.data = (uint8_t *)g_bytes_get_data(packed, &part.probes.len);
    PPROF_OUTPUT_ENTRY(writer->output, extensions, &part);
}

static void write_sample(Writer *writer, const Sum *sum, GArray *location_ids)
{
    Profile *profile = writer->profile;
    size_t depth = 0;
    for (StackId id = sum->stack; id != ROOT_STACK; id = profile_stack_caller(profile, id)) {
        if (depth == location_ids->len)
            g_array_set_size(location_ids, 2 * location_ids->len + 1);
        g_array_index(location_ids, uint64_t, depth++) = profile_stack_location(profile, id) + 1;
    }
    int64_t values[3];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    if (profile_info(profile)->has_waiting)
        values[sample.n_values++] = (int64_t)sum->wall.weight;
    if (has_count_column(profile_info(profile)))
        values[sample.n_values++] = (int64_t)sum->cpu.samples;
    values[sample.n_values++] = (int64_t)sum->cpu.weight;

    const ThreadInfo *thread = profile_thread(profile, sum->thread);
    Pprof__Label tid = PPROF__LABEL__INIT, name = PPROF__LABEL__INIT, *labels[] = {&tid, &name};
    tid.key_text = text(writer, TID_LABEL);
    tid.number = thread->tid;
    name.key_text = text(writer, THREAD_LABEL);
    name.value_text = text(writer, thread->name);

    sample.n_location_ids = depth;
    sample.location_ids = (void *)location_ids->data;
    sample.values = values;
    sample.n_labels = thread->tid ? G_N_ELEMENTS(labels) : 0;
    sample.labels = labels;
    PPROF_OUTPUT_ENTRY(writer->output, samples, &sample);
}

static void write_all(Writer *writer)
{
    Profile *profile = writer->profile;
    Pprof__Extension version = PPROF__EXTENSION__INIT;
    version.version = SNAPSHOT_VERSION;
    PPROF_OUTPUT_ENTRY(writer->output, extensions, &version);
    write_sample_types(writer);
    write_mappings(writer);
    for (LocationId id = 0; id < profile_location_count(profile); id++)
        write_location(writer, id);
    write_header(writer);

    profile_foreach_fact(profile, sum_fact, writer);
    write_stacks(writer);
    profile_foreach_fact(profile, write_fact, writer);
    flush_facts(writer);
    write_probes(writer);
    g_autoptr(GArray) location_ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (guint i = 0; i < writer->sums->len; i++)
        write_sample(writer, &g_array_index(writer->sums, Sum, i), location_ids);
}

void snapshot_write(Profile *profile, FILE *stream)
{
    g_autoptr(GHashTable) function_ids =
        g_hash_table_new_full(hash_function, equal_functions, g_free, NULL);
    g_autoptr(GArray) function_kinds = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) function_variants = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(Sum));
    g_autoptr(GHashTable) sum_numbers = g_hash_table_new(hash_wide_key, NULL);
    g_autofree uint32_t *stack_numbers = g_new0(uint32_t, profile_stack_count(profile));
    g_autofree FactColumns *facts = g_new0(FactColumns, 1);
    Writer writer = {.profile = profile,
                     .output = pprof_output_new(stream),
                     .function_ids = function_ids,
                     .function_kinds = function_kinds,
                     .function_variants = function_variants,
                     .sums = sums,
                     .sum_numbers = sum_numbers,
                     .stack_numbers = stack_numbers,
                     .facts = facts};
    write_all(&writer);
    pprof_output_finish(writer.output);
}
