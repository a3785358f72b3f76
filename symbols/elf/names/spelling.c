#include "symbols/elf/names/spelling.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

// A few hundred bytes of back-references can stand for gigabytes of text. C++ and Rust are stopped
// as they print; D's demangler cannot be, so its input is limited instead.
enum {
    LONGEST_MANGLED = 8192,
    LONGEST_DEMANGLED = 32768,
    LONGEST_MANGLED_D = 1024,
    MOST_D_BACK_REFERENCES = 32,
};

static const struct {
    const char *word;
    PieceKind piece;
    bool makes_unique;
} suffixes[] = {
    {".cold", PIECE_COLD, false},         {".part", PIECE_PART, false},
    {".isra", PIECE_CLONE, false},        {".constprop", PIECE_CLONE, false},
    {".specialized", PIECE_CLONE, false}, {".localalias", PIECE_MAIN, false},
    {".lto_priv", PIECE_MAIN, true},      {".llvm", PIECE_MAIN, true},
    {".__uniq", PIECE_MAIN, true},
};

static bool ends_with(const char *text, size_t length, const char *end)
{
    size_t size = strlen(end);
    return length > size && memcmp(text + length - size, end, size) == 0;
}

static uint32_t tag_of(const char *text, size_t length)
{
    g_autofree char *part = g_strndup(text, length);
    return MAX(g_str_hash(part), 1U);
}

static bool strip_suffix(const char *raw, bool is_local, Spelling *spelling)
{
    size_t end = spelling->length;
    while (end > 0 && g_ascii_isdigit(raw[end - 1]))
        end--;
    bool is_numbered = end > 0 && end < spelling->length && raw[end - 1] == '.';
    end = is_numbered ? end - 1 : spelling->length;
    // Go's "main.cold" is a function of its own, and global.
    for (size_t i = 0; (is_numbered || is_local) && i < G_N_ELEMENTS(suffixes); i++) {
        if (!ends_with(raw, end, suffixes[i].word))
            continue;
        if (suffixes[i].makes_unique)
            spelling->tag = tag_of(raw + end, spelling->length - end);
        spelling->piece = MAX(spelling->piece, suffixes[i].piece);
        spelling->length = end - strlen(suffixes[i].word);
        return true;
    }
    return false;
}

Spelling spelling_of(const char *raw, bool is_local)
{
    Spelling spelling = {.length = strcspn(raw, "@.")};
    if (raw[spelling.length] == '.') {
        spelling.length = strcspn(raw, "@");
        while (strip_suffix(raw, is_local, &spelling)) {
        }
    }
    spelling.stem_length = spelling.length;
    size_t hash = strlen("17h0123456789abcdefE");
    if (spelling.length > hash && g_str_has_prefix(raw, "_ZN") &&
        g_str_has_prefix(raw + spelling.length - hash, "17h") &&
        strspn(raw + spelling.length - hash + 3, "0123456789abcdef") == 16) {
        spelling.stem_length -= hash;
        spelling.tag = tag_of(raw + spelling.stem_length, hash);
    }
    return spelling;
}

typedef struct {
    GString *text;
    jmp_buf too_long;
} Printer;

static void print(const char *part, size_t length, void *data)
{
    Printer *printer = data;
    if (printer->text->len + length > LONGEST_DEMANGLED)
        longjmp(printer->too_long, 1);
    g_string_append_len(printer->text, part, (gssize)length);
}

static bool print_demangled(const char *mangled, int options, Printer *printer)
{
    if (setjmp(printer->too_long))
        return false;
    // Rust first: its legacy names are valid C++ names too.
    if (rust_demangle_callback(mangled, options, print, printer))
        return true;
    g_string_truncate(printer->text, 0);
    // The library's own limit would refuse every name over 1 KB.
    return cplus_demangle_v3_callback(mangled, options | DMGL_NO_RECURSE_LIMIT, print, printer);
}

static char *demangle_d(const char *mangled, int options)
{
    size_t references = 0;
    for (const char *at = mangled; *at; at++)
        references += *at == 'Q';
    if (references > MOST_D_BACK_REFERENCES || strlen(mangled) > LONGEST_MANGLED_D)
        return NULL;
    return dlang_demangle(mangled, options);
}

static char *demangle(const char *mangled, int options)
{
    if (mangled[0] != '_' || strlen(mangled) > LONGEST_MANGLED)
        return NULL;
    if (mangled[1] == 'D')
        return demangle_d(mangled, options);
    if (mangled[1] != 'Z' && mangled[1] != 'R')
        return NULL;
    Printer printer = {.text = g_string_sized_new(128)};
    bool done = print_demangled(mangled, options, &printer) && printer.text->len > 0;
    return g_string_free(printer.text, !done);
}

static char *spell(const char *raw, bool is_local, int options)
{
    size_t length = spelling_of(raw, is_local).length;
    g_autofree char *bare = length > 0 ? g_strndup(raw, length) : g_strdup(raw);
    g_autofree char *demangled = demangle(bare, options | DMGL_ANSI | DMGL_RET_DROP);
    return g_utf8_make_valid(demangled ? demangled : bare, -1);
}

char *readable_name(const char *raw, bool is_local)
{
    return spell(raw, is_local, DMGL_PARAMS);
}

NameQuery name_query(const char *text)
{
    // The last plain identifier before any parameters: "push_back" of "std::vector<T>::push_back".
    const char *word = "", *at = text;
    size_t length = 0;
    for (int depth = 0; *at && !g_str_has_prefix(at, "operator") && (*at != '(' || length == 0);) {
        size_t run = 0;
        while (g_ascii_isalnum(at[run]) || at[run] == '_')
            run++;
        if (run > 0 && depth == 0) {
            word = at;
            length = run;
        }
        depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
        at += MAX(run, 1U);
    }
    // The standard library's commonest classes are mangled as two letters.
    bool is_abbreviated = g_str_has_prefix(text, "std::");
    return (NameQuery){text, g_strndup(word, is_abbreviated ? 0 : length)};
}

void name_query_clear(NameQuery *query)
{
    g_free(query->word);
}

bool name_query_matches(const NameQuery *query, const char *raw, bool is_local)
{
    if (!strstr(raw, query->word))
        return false;
    if (g_str_equal(raw, query->text))
        return true;
    g_autofree char *full = readable_name(raw, is_local);
    if (!g_str_has_prefix(full, query->text))
        return false;
    const char *rest = full + strlen(query->text);
    g_autofree char *short_name = *rest ? spell(raw, is_local, DMGL_NO_OPTS) : NULL;
    return !*rest || g_str_equal(short_name, query->text) ||
           (g_str_has_prefix(rest, "[abi:") && !strstr(short_name + strlen(query->text), "::"));
}
