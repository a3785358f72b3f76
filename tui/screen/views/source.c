// Source and assembly: the time at each line and at each instruction of one function.
#include "tui/screen/columns.h"

#include "tui/screen/state/listing.h"
#include "tui/screen/views/probes.h"

#include <inttypes.h>
#include <string.h>

// Marks the id of a line that lies in another file, or in none.
#define FOREIGN_ROW (UINT64_C(1) << 63)

enum { MOST_PIECES = 32, HOT_PERCENT = 10 };

typedef struct {
    View view;
    CounterId counter;
    bool assembly;
    bool awaits_lines; // it shows assembly only for want of them
    bool placed;       // the selection has been put on the hottest row

    const char *path; // of the function's source, or NULL
    SourceFile *file; // NULL if it is missing

    ModuleSet *own_modules; // for a saved profile
    Module *module;
    ModuleId module_id;
    GArray *code;      // of Instruction, piece by piece
    GPtrArray *pieces; // own the instructions' text
    GError *code_error;
    int64_t built;

    GArray *spots; // the rows' items
    GStringChunk *labels;
} Source;

static const Counter *counter_of(const View *view)
{
    return query_counter(view->screen->lens->query, ((const Source *)view)->counter);
}

static Style heat(const Row *row, const View *view)
{
    if (percent_of(row->weight, counter_of(view)->total.weight) >= HOT_PERCENT)
        return STYLE_BAD;
    return row->weight ? STYLE_STRONG : STYLE_PLAIN;
}

static void draw_place(Pen *pen, const Row *row, View *view)
{
    if (((Source *)view)->assembly)
        pen_right(pen, STYLE_DIM, "%" PRIx64, row->id & UINT32_MAX);
    else if (!(row->id & FOREIGN_ROW))
        pen_right(pen, STYLE_DIM, "%" PRIu64, row->id);
}

static char *spot_location(const Spot *spot)
{
    if (!spot->file)
        return g_strdup("(no line information)");
    g_autofree char *name = g_path_get_basename(spot->file);
    return g_strdup_printf("%s:%u", name, spot->line);
}

static void draw_text(Pen *pen, const Row *row, View *view)
{
    const Spot *spot = row->item;
    if (((Source *)view)->assembly && spot && spot->file) {
        g_autofree char *location = spot_location(spot);
        if (pen_room(pen) > text_width(row->name) + text_width(location))
            pen_right(pen, STYLE_DIM, "%s", location);
    }
    pen_text(pen, heat(row, view), row->name);
}

static void draw_heat(Pen *pen, const Row *row, View *view)
{
    pen_bar(pen, STYLE_ACCENT, percent_of(row->weight, counter_of(view)->total.weight) / 100);
}

static bool compares_lines(const View *view)
{
    return view->screen->lens->baseline && !((const Source *)view)->assembly;
}

static const Column line_change_column = {"CHANGE", 9, .drop = 1, .draw = draw_change,
                                          .applies = compares_lines};
static const Column heat_column = {"", 5, .drop = 2, .draw = draw_heat};
static const Column place_column = {"LINE", 8, .draw = draw_place};
static const Column text_column = {"", 44, .grow = 1, .left = true, .draw = draw_text};
static const Column *const columns[] = {
    &self_percent_column, &total_percent_column, &heat_column, &line_change_column,
    &place_column,        &text_column,          NULL};

static void init(View *view)
{
    Source *source = (Source *)view;
    source->code = g_array_new(FALSE, FALSE, sizeof(Instruction));
    source->pieces = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    source->labels = g_string_chunk_new(256);
}

static void clear(View *view)
{
    Source *source = (Source *)view;
    g_clear_pointer(&source->file, source_file_free);
    g_clear_pointer(&source->spots, g_array_unref);
    g_clear_pointer(&source->own_modules, module_set_free);
    g_clear_error(&source->code_error);
    g_array_unref(source->code);
    g_ptr_array_unref(source->pieces);
    g_string_chunk_free(source->labels);
}

static void find_module(Source *source)
{
    Screen *screen = source->view.screen;
    source->module_id = counter_of(&source->view)->frame.module;
    if (source->module_id == MARKER_MODULE) {
        g_set_error(&source->code_error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "this frame has no code");
    } else if (screen->session) {
        source->module =
            module_set_get(sampler_modules(session_sampler(screen->session)), source->module_id);
    } else {
        source->own_modules =
            module_set_new(&(ModuleSetOptions){.debug_dirs = screen->options->sampler.debug_dirs});
        const ModuleInfo *info =
            profile_module(query_profile(screen->lens->query), source->module_id);
        source->module = module_for_saved_profile(source->own_modules, info, &source->code_error);
    }
    source->built = source->module ? module_modified(source->module) : 0;
}

// Lines may become known only after the view has opened.
static void find_file(Source *source)
{
    Screen *screen = source->view.screen;
    if (source->path || !counter_of(&source->view)->file)
        return;
    source->path = counter_of(&source->view)->file;
    source->file = source_file_open(source->path, screen->options->source_maps,
                                    screen->lens->growing ? screen->status.pid : 0);
}

void source_show(View *view, CounterId id)
{
    Source *source = (Source *)view;
    source->counter = id;
    find_module(source);
    find_file(source);
    source->assembly = source->awaits_lines = !source->path && source->module;
}

static void add_spot(Row *row, const Spot *spot)
{
    row->self.weight += spot->self.weight;
    row->weight = row->total.weight += spot->total.weight;
    row->item = spot;
}

static Row *row_at(const Source *source, guint index)
{
    return &g_array_index(source->view.table->rows, Row, index);
}

static bool is_in_file(const Source *source, const Spot *spot)
{
    return source->file && g_strcmp0(spot->file, source->path) == 0 && spot->line >= 1 &&
           spot->line <= source->file->line_count;
}

static void add_baseline_lines(Source *source)
{
    Lens *lens = source->view.screen->lens;
    CounterId id = baseline_counter(lens->baseline, lens->query, source->counter);
    g_autoptr(GArray) spots = id == NO_ID ? NULL : query_lines(baseline_query(lens->baseline), id);
    guint listed = source->file ? source->file->line_count : 0;
    for (guint i = 0; spots && i < spots->len; i++) {
        const Spot *old = &g_array_index(spots, Spot, i);
        double weight = baseline_scaled(lens->baseline, old->total.weight);
        if (is_in_file(source, old))
            row_at(source, old->line - 1)->before += weight;
        for (guint j = listed; j < source->view.table->rows->len; j++) {
            const Spot *spot = row_at(source, j)->item;
            if (spot->line == old->line && g_strcmp0(spot->file, old->file) == 0)
                row_at(source, j)->before += weight;
        }
    }
}

static void load_lines(Source *source)
{
    Table *table = source->view.table;
    for (uint32_t i = 0; source->file && i < source->file->line_count; i++)
        table_add(table, &(Row){.id = i + 1, .name = source->file->lines[i]});
    for (guint i = 0; i < source->spots->len; i++) {
        const Spot *spot = &g_array_index(source->spots, Spot, i);
        uint32_t number = spot->line;
        if (!is_in_file(source, spot)) {
            g_autofree char *location = spot_location(spot);
            number =
                table_add(table, &(Row){.id = FOREIGN_ROW | g_str_hash(location),
                                        .name = g_string_chunk_insert(source->labels, location)});
        }
        add_spot(row_at(source, number - 1), spot);
    }
    if (source->view.screen->lens->baseline)
        add_baseline_lines(source);
}

static int compare_addresses(gconstpointer first, gconstpointer second)
{
    const Instruction *a = first, *b = second;
    return a->address + a->size <= b->address ? -1 : b->address + b->size <= a->address ? 1 : 0;
}

// A caller's address lies inside its call instruction, not at its start.
static bool find_instruction(const Source *source, const Spot *spot, guint *index)
{
    Instruction wanted = {.address = spot->frame.address, .size = 1};
    return spot->frame.module == source->module_id &&
           g_array_binary_search(source->code, &wanted, compare_addresses, index);
}

// A function may lie in several pieces, and an inlined one in several hosts.
static void disassemble_around_spots(Source *source)
{
    for (guint i = 0; i < source->spots->len && source->pieces->len < MOST_PIECES; i++) {
        const Spot *spot = &g_array_index(source->spots, Spot, i);
        if (source->code_error || spot->frame.module != source->module_id ||
            !frame_has_address(spot->frame) || find_instruction(source, spot, NULL))
            continue;
        GArray *piece =
            disassemble_function(source->module, spot->frame.address, &source->code_error);
        if (piece) {
            g_ptr_array_add(source->pieces, piece);
            g_array_append_vals(source->code, piece->data, piece->len);
            g_array_sort(source->code, compare_addresses);
        }
    }
}

static void load_instructions(Source *source)
{
    Table *table = source->view.table;
    disassemble_around_spots(source);
    for (guint i = 0; i < source->code->len; i++) {
        const Instruction *instruction = &g_array_index(source->code, Instruction, i);
        table_add(table, &(Row){.id = instruction->address, .name = instruction->text});
    }
    for (guint i = 0; i < source->spots->len; i++) {
        const Spot *spot = &g_array_index(source->spots, Spot, i);
        guint index = 0;
        if (!find_instruction(source, spot, &index))
            index = table_add(table, &(Row){.id = spot->frame.address, .name = "?"}) - 1;
        add_spot(row_at(source, index), spot);
    }
}

// Selects the hottest row that is cooler than `than`, or as hot and further down.
static bool select_hottest(Table *table, const Row *than)
{
    const Row *hottest = NULL;
    for (guint i = 0; i < table->rows->len; i++) {
        const Row *row = &g_array_index(table->rows, Row, i);
        bool eligible =
            !than || row->weight < than->weight || (row->weight == than->weight && row > than);
        if (eligible && row->weight > (hottest ? hottest->weight : 0))
            hottest = row;
    }
    if (hottest)
        table_select_id(table, hottest->id);
    return hottest != NULL;
}

static void load(View *view)
{
    Source *source = (Source *)view;
    Query *query = view->screen->lens->query;
    find_file(source);
    if (source->awaits_lines && source->path)
        source->assembly = source->awaits_lines = source->placed = false;
    g_string_chunk_clear(source->labels);
    g_clear_pointer(&source->spots, g_array_unref);
    source->spots = (source->assembly ? query_instructions : query_lines)(query, source->counter);
    (source->assembly ? load_instructions : load_lines)(source);
    table_set_title(view->table, &place_column, source->assembly ? "ADDRESS" : "LINE");
    table_set_title(view->table, &text_column, source->assembly ? "ASSEMBLY" : "SOURCE");
    if (!source->placed)
        source->placed = select_hottest(view->table, NULL);
}

static char *caveat(const Source *source)
{
    if (source->assembly)
        return source->code_error ? g_strdup_printf("No assembly: %s", source->code_error->message)
                                  : NULL;
    if (!source->path)
        return g_strdup("No line information: build with -g, or install the debug package.");
    if (!source->file)
        return g_strdup_printf("The source is missing: %s. Point to it with --source-map FROM=TO.",
                               source->path);
    if (source->built && source->file->modified > source->built)
        return g_strdup("The source is newer than the binary: its lines may have moved.");
    return NULL;
}

static void draw(View *view, Box box)
{
    const Theme *theme = view->screen->theme;
    Pen title = pen_at(theme, box_take_top(&box, box.height > 3), 0);
    pen_take(&title, 1);
    screen_describe_counter(view->screen, &title, ((Source *)view)->counter);
    g_autofree char *text = caveat((Source *)view);
    g_autoptr(GPtrArray) lines = text ? wrap_text(text, box.width - 2) : NULL;
    for (guint i = 0; lines && i < lines->len && box.height > 4; i++) {
        Pen pen = pen_at(theme, box_take_top(&box, 1), 0);
        pen_format(&pen, STYLE_WARNING, " %s", (char *)lines->pdata[i]);
    }
    view_draw_table(view, box);
}

static void describe(View *view, Pen *pen)
{
    const Row *row = table_selected(view->table);
    if (!row || !row->item)
        return;
    const char *unit = lens_summary(view->screen->lens)->info.unit;
    g_autofree char *location = spot_location(row->item);
    pen_text(pen, STYLE_STRONG, location);
    pen_format(pen, STYLE_DIM, "  self %s · total %s · %.1f%% of the function",
               format_weight(row->self.weight, unit).text, format_weight(row->weight, unit).text,
               percent_of(row->weight, counter_of(view)->total.weight));
}

// NULL for a row that is no place in the code. The caller frees it.
static char *probe_location(const Source *source, const Row *row)
{
    const Spot *spot = row->item;
    if (source->assembly && source->module)
        return g_strdup_printf("%s+0x%" G_GINT64_MODIFIER "x", counter_of(&source->view)->module,
                               row->id);
    if (source->assembly || (spot && !spot->line))
        return NULL;
    return g_strdup_printf("%s:%u", spot ? spot->file : source->path,
                           spot ? spot->line : (uint32_t)row->id);
}

static bool act(View *view, Action action)
{
    Source *source = (Source *)view;
    const Row *row = table_selected(view->table);
    if (action == ACTION_NEXT_MATCH || action == ACTION_HOT_PATH) {
        if (!select_hottest(view->table, action == ACTION_NEXT_MATCH ? row : NULL))
            select_hottest(view->table, NULL);
        return true;
    }
    g_autofree char *location = action == ACTION_TIME && row ? probe_location(source, row) : NULL;
    if (location) {
        screen_add_probe(view->screen, PROBE_NODE, location);
        return true;
    }
    // The function's counter belongs to the present grouping.
    if (action == ACTION_GROUP) {
        messages_add(&view->screen->messages, MESSAGE_REFUSAL, "leave the source first: press Esc");
        return true;
    }
    if (action != ACTION_SOURCE && action != ACTION_ENTER)
        return false;
    source->assembly = !source->assembly;
    source->placed = source->awaits_lines = false;
    view_set_search(view, NULL);
    // From a line with time, to its hottest instruction; and back to an instruction's line.
    if (row && row->item) {
        const Spot spot = *(const Spot *)row->item;
        guint index = 0;
        view_update(view);
        if (source->assembly && find_instruction(source, &spot, &index))
            table_select_id(view->table, g_array_index(source->code, Instruction, index).address);
        else if (!source->assembly && is_in_file(source, &spot))
            table_select_id(view->table, spot.line);
    }
    return true;
}

static CounterId selected(View *view)
{
    return ((Source *)view)->counter;
}

static const Hint hints[] = {{ACTION_BACK, NULL},
                             {ACTION_SOURCE, "source/assembly"},
                             {ACTION_NEXT_MATCH, "next hottest"},
                             {ACTION_TIME, "count hits"},
                             {ACTION_SEARCH, NULL},
                             {ACTION_NONE, NULL}};

const ViewType source_view = {
    .size = sizeof(Source),
    .columns = columns,
    .hints = hints,
    .empty = "This function has no samples under the filters.",
    .init = init,
    .clear = clear,
    .load = load,
    .draw = draw,
    .describe = describe,
    .act = act,
    .selected = selected,
};
