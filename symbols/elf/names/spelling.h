// How compilers spell functions in symbol tables. Any thread may call these functions.
#pragma once

#include "symbols/lookup.h"

typedef struct {
    size_t length;      // without the version, and the suffixes that mark a piece
    size_t stem_length; // also without a Rust hash, so equal for names that demangle alike
    uint32_t tag;       // a hash of what the compiler added to make the name unique, or 0
    PieceKind piece;
} Spelling;

Spelling spelling_of(const char *raw, bool is_local);
// The name as it is shown: no suffixes, demangled if that is possible within limits, and valid
// UTF-8. The caller frees it.
char *readable_name(const char *raw, bool is_local);

// A function's name as a user typed it.
typedef struct {
    const char *text;
    char *word; // a part that every matching raw name contains
} NameQuery;

NameQuery name_query(const char *text);
void name_query_clear(NameQuery *query);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NameQuery, name_query_clear)
// Whether it is this raw name, or its readable form with or without the parameter list.
bool name_query_matches(const NameQuery *query, const char *raw, bool is_local);
