// ptop's side of every question about debug information.
#include "symbols/elf/debug_files.h"
#include "symbols/elf/dwarf/child.h"
#include "symbols/lookup.h"
#include "symbols/names.h"

#include <unistd.h>

enum { ADDRESSES_PER_REQUEST = 256, DEFAULT_TIMEOUT_MS = 20000 };

struct LineResolver {
    Child *child;
    GHashTable *subjects; // by Module
    GByteArray *reply;
    uint32_t timeout_ms;
};

// A module that has been asked about.
typedef struct {
    uint32_t id;
    const ElfFile *dwarf;
    char *failure; // once set, the child is not asked again
} Subject;

static void free_subject(void *data)
{
    Subject *subject = data;
    g_free(subject->failure);
    g_free(subject);
}

LineResolver *line_resolver_new(void)
{
    LineResolver *resolver = g_new(LineResolver, 1);
    *resolver = (LineResolver){child_new(), g_hash_table_new_full(NULL, NULL, NULL, free_subject),
                               g_byte_array_new(), DEFAULT_TIMEOUT_MS};
    return resolver;
}

void line_resolver_free(LineResolver *resolver)
{
    child_free(resolver->child);
    g_hash_table_unref(resolver->subjects);
    g_byte_array_unref(resolver->reply);
    g_free(resolver);
}

void line_resolver_set_timeout(LineResolver *resolver, uint32_t timeout_ms)
{
    resolver->timeout_ms = timeout_ms;
}

void line_resolver_cancel(LineResolver *resolver)
{
    child_cancel(resolver->child);
}

uint64_t line_resolver_cpu_ns(LineResolver *resolver)
{
    return child_cpu_ns(resolver->child);
}

static Subject *find_subject(LineResolver *resolver, Module *module)
{
    Subject *subject = g_hash_table_lookup(resolver->subjects, module);
    if (subject)
        return subject;
    subject = g_new0(Subject, 1);
    g_hash_table_insert(resolver->subjects, module, subject);
    subject->id = g_hash_table_size(resolver->subjects);
    subject->dwarf = module_dwarf_file(module);
    if (!subject->dwarf)
        subject->failure = g_strdup("it has no debug information; build it with -g, install its "
                                    "debug package, or use --debug-dir");
    return subject;
}

static void give_up(Module *module, Subject *subject, const char *cause)
{
    subject->failure = g_strdup(cause);
    module_notice(module, "no source lines, as %s", cause);
}

static ChildOutcome exchange(LineResolver *resolver, Module *module, const Subject *subject,
                             Operation operation, const GByteArray *arguments)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    put_text(body, module->path);
    for (char **folder = module->set->options.debug_dirs; folder && *folder; folder++) {
        if (**folder)
            put_text(body, *folder);
    }
    put_text(body, NULL);
    put_bytes(body, arguments->data, arguments->len);

    const ElfFile *dwz = module_dwz_file(module);
    int files[FILE_COUNT] = {elf_file_dup(subject->dwarf), dwz ? elf_file_dup(dwz) : -1,
                             module->root};
    // A further second for each megabyte, which may have to be inflated and searched.
    int64_t timeout_us = resolver->timeout_ms * INT64_C(1000) + subject->dwarf->status.st_size;
    RequestHeader header = {.operation = operation, .module_id = subject->id};
    ChildOutcome outcome =
        child_ask(resolver->child, header, files, body, timeout_us, resolver->reply);
    // It may have been killed from outside, or have been damaged by an earlier module.
    if (outcome == CHILD_DIED)
        outcome = child_ask(resolver->child, header, files, body, timeout_us, resolver->reply);
    for (int i = FILE_DWARF; i <= FILE_DWZ; i++) {
        if (files[i] >= 0)
            close(files[i]);
    }
    return outcome;
}

// `results` lasts until the next call.
static bool ask(LineResolver *resolver, Module *module, Operation operation,
                const GByteArray *arguments, Cursor *results, GError **error)
{
    *results = (Cursor){0};
    if (child_is_cancelled(resolver->child))
        return symbols_fail(error, "cancelled");
    Subject *subject = find_subject(resolver, module);
    if (!subject->failure && !elf_file_is_intact(subject->dwarf))
        give_up(module, subject, "its debug information was changed while in use");
    ChildOutcome outcome = subject->failure
                               ? CHILD_ANSWERED
                               : exchange(resolver, module, subject, operation, arguments);
    if (outcome == CHILD_CANCELLED)
        return symbols_fail(error, "cancelled");
    if (outcome == CHILD_DIED)
        give_up(module, subject, "the process that reads its debug information crashed");
    if (outcome == CHILD_HUNG)
        give_up(module, subject, "reading its debug information took too long");
    if (subject->failure)
        return symbols_fail(error, "%s: %s", module_short_name(module), subject->failure);

    *results = cursor_over(resolver->reply->data, resolver->reply->len);
    const char *notice = take_text(results), *refusal = take_text(results);
    if (notice)
        module_notice(module, "%s", notice);
    return !refusal || symbols_fail(error, "%s", refusal);
}

typedef struct {
    Module *module;
    GHashTable *copies; // a Symbol by address
    GArray *frames;
} FrameReader;

static void free_symbol(void *symbol)
{
    symbol_clear(symbol);
    g_free(symbol);
}

// DWARF may have only a bare name, or a private alias. But the linker may also have folded the
// copy into an unrelated function with the same code.
static bool names_agree(const char *dwarf_name, const char *symbol_name)
{
    if (strstr(dwarf_name, "::") && strchr(dwarf_name, '(') && !strstr(dwarf_name, "<lambda"))
        return g_str_equal(dwarf_name, symbol_name);
    g_autofree char *bare = g_strndup(dwarf_name, strcspn(dwarf_name, "<"));
    return strstr(symbol_name, bare) || strstr(dwarf_name, symbol_name);
}

// So that a function is one row, inlined or not.
static void name_after_copy(FrameReader *reader, uint64_t address, SourceFrame *frame)
{
    Symbol *copy = g_hash_table_lookup(reader->copies, GSIZE_TO_POINTER(address));
    if (!copy) {
        copy = g_new(Symbol, 1);
        module_symbol_at(reader->module, address, copy);
        g_hash_table_insert(reader->copies, GSIZE_TO_POINTER(address), copy);
    }
    if (copy->kind == SYMBOL_FUNCTION && names_agree(frame->function, copy->name)) {
        frame->function = copy->name;
        frame->variant = copy->variant;
    }
}

static bool take_frames(FrameReader *reader, Cursor *results)
{
    g_array_set_size(reader->frames, 0);
    for (uint64_t left = take_number(results); left > 0 && !results->failed; left--) {
        SourceFrame frame = {.function = take_text(results)};
        frame.variant = take_number(results);
        uint64_t copy = take_number(results);
        frame.file = take_text(results);
        frame.line = (uint32_t)take_number(results);
        if (frame.function && copy)
            name_after_copy(reader, copy, &frame);
        g_array_append_val(reader->frames, frame);
    }
    return reader->frames->len > 0 && !results->failed;
}

void line_resolver_resolve(LineResolver *resolver, Module *module, const uint64_t *addresses,
                           size_t count, SourceFramesFunc found, void *data)
{
    g_autoptr(GHashTable) copies = g_hash_table_new_full(NULL, NULL, NULL, free_symbol);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(SourceFrame));
    FrameReader reader = {module, copies, frames};
    for (size_t done = 0; done < count; done += ADDRESSES_PER_REQUEST) {
        size_t batch = MIN(count - done, (size_t)ADDRESSES_PER_REQUEST);
        g_autoptr(GByteArray) arguments = g_byte_array_new();
        put_bytes(arguments, addresses + done, batch * sizeof *addresses);
        Cursor results;
        if (!ask(resolver, module, ASK_FRAMES, arguments, &results, NULL))
            return;
        for (size_t i = 0; i < batch; i++) {
            if (take_frames(&reader, &results))
                found(data, done + i, (const SourceFrame *)frames->data, frames->len);
        }
    }
}

// Every other question has a number and a text as its arguments.
static bool ask_about(LineResolver *resolver, Module *module, Operation operation, uint64_t number,
                      const char *text, Cursor *results, GError **error)
{
    g_autoptr(GByteArray) arguments = g_byte_array_new();
    put_number(arguments, number);
    put_text(arguments, text);
    return ask(resolver, module, operation, arguments, results, error);
}

static void clear_site(void *site)
{
    g_free(((SourceSite *)site)->file);
}

static int compare_sites(const void *a, const void *b)
{
    uint64_t left = ((const SourceSite *)a)->address, right = ((const SourceSite *)b)->address;
    return (left > right) - (left < right);
}

static GArray *ask_for_sites(LineResolver *resolver, Module *module, Operation operation,
                             uint32_t line, const char *text, GError **error)
{
    Cursor results;
    if (!ask_about(resolver, module, operation, line, text, &results, error))
        return NULL;
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(SourceSite));
    g_array_set_clear_func(sites, clear_site);
    while (cursor_left(&results) > 0) {
        SourceSite site = {.address = take_number(&results)};
        const char *file = take_text(&results);
        site.file = g_strdup(file ? file : "");
        site.line = (uint32_t)take_number(&results);
        site.is_doubtful = take_number(&results);
        g_array_append_val(sites, site);
    }
    g_array_sort(sites, compare_sites);
    return sites;
}

GArray *line_resolver_find_line(LineResolver *resolver, Module *module, const char *file,
                                uint32_t line, GError **error)
{
    return ask_for_sites(resolver, module, ASK_LINE, line, file, error);
}

GArray *line_resolver_find_inlined(LineResolver *resolver, Module *module, const char *function,
                                   GError **error)
{
    return ask_for_sites(resolver, module, ASK_INLINED, 0, function, error);
}

// Leaves `value` as it is on failure.
static bool ask_for_value(LineResolver *resolver, Module *module, Operation operation,
                          uint64_t address, const char *text, void *value, size_t size,
                          GError **error)
{
    Cursor results;
    if (!ask_about(resolver, module, operation, address, text, &results, error))
        return false;
    if (!results.at || cursor_left(&results) != size)
        return symbols_fail(error, "%s: its debug information is corrupt",
                            module_short_name(module));
    memcpy(value, results.at, size);
    return true;
}

uint64_t line_resolver_skip_prologue(LineResolver *resolver, Module *module, uint64_t entry)
{
    ask_for_value(resolver, module, ASK_BODY, entry, NULL, &entry, sizeof entry, NULL);
    return entry;
}

Signature line_resolver_find_signature(LineResolver *resolver, Module *module, uint64_t address)
{
    Signature signature = {0};
    ask_for_value(resolver, module, ASK_SIGNATURE, address, NULL, &signature, sizeof signature,
                  NULL);
    return signature;
}

bool line_resolver_find_variable(LineResolver *resolver, Module *module, uint64_t address,
                                 const char *expression, Variable *variable, GError **error)
{
    return ask_for_value(resolver, module, ASK_VARIABLE, address, expression, variable,
                         sizeof *variable, error);
}
