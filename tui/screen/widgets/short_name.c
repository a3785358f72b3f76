#include "tui/screen/widgets/short_name.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"

enum { DEEPEST_KEPT = 2, MOST_SCOPES = 64 };

static bool fits(const GString *name, int width)
{
    return g_utf8_strlen(name->str, (gssize)name->len) <= width;
}

static bool is_word(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

// The length of a piece whose brackets are no brackets, such as "operator<<"; 0 if there is none.
static size_t literal_length(const char *at)
{
    if (g_str_has_prefix(at, "->"))
        return strlen("->");
    if (g_str_has_prefix(at, "operator()"))
        return strlen("operator()");
    if (g_str_has_prefix(at, "operator"))
        return strlen("operator") + strspn(at + strlen("operator"), "<>=-");
    return 0;
}

// Replaces what is inside more than `kept` brackets by an ellipsis. A bracket that follows no
// name, as in Rust's "<T as Trait>::f" and Go's "pkg.(*T).f", is part of the path and stays open.
static GString *collapse_brackets(const char *name, int kept)
{
    GString *out = g_string_new(NULL);
    int depth = 0;
    for (const char *at = name; *at;) {
        if (g_str_has_prefix(at, ANONYMOUS)) {
            at += strlen(ANONYMOUS);
            continue;
        }
        size_t literal = literal_length(at), length = MAX(literal, 1);
        bool in_path = depth == 0 && (at == name || at[-1] == '.');
        if (!literal && depth > 0 && strchr(">)", *at))
            depth--;
        if (depth <= kept)
            g_string_append_len(out, at, (gssize)length);
        if (!literal && !in_path && strchr("<(", *at) && depth++ == kept && at[1] != ')')
            g_string_append(out, "…");
        at += length;
    }
    return out;
}

// Removes the first "scope::", or Go's "import/". False if there is none.
static bool drop_scope(GString *name)
{
    for (const char *start = name->str; *start;) {
        const char *end = start;
        while (is_word(*end) || *end == '.' || *end == '-')
            end++;
        if (end == start) {
            start++;
            continue;
        }
        while (g_str_has_prefix(end, "<…>") || g_str_has_prefix(end, "(…)"))
            end += strlen("<…>");
        size_t separator = g_str_has_prefix(end, "::") ? 2 : *end == '/' ? 1 : 0;
        const char *next = end + separator;
        // A closure, a lambda or an instance of a generic function has no name of its own.
        if (separator && (is_word(*next) || *next == '~') && !g_str_has_prefix(start, "operator")) {
            g_string_erase(name, start - name->str, next - start);
            return true;
        }
        start = next;
    }
    return false;
}

char *short_name(const char *name, int width)
{
    GString *out = g_string_new(name);
    for (int kept = DEEPEST_KEPT; kept >= 0 && !fits(out, width); kept--) {
        GString *collapsed = collapse_brackets(out->str, kept);
        g_string_free(out, TRUE);
        out = collapsed;
    }
    for (int i = 0; i < MOST_SCOPES && !fits(out, width); i++) {
        if (!drop_scope(out))
            break;
    }
    return g_string_free(out, FALSE);
}
