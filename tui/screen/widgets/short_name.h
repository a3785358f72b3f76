// Fits C++, Rust and Go names into a column.
#pragma once

// Gives up detail until `name` is at most `width` characters: nested template arguments and
// parameters first, then the outer scopes. The function's own name always stays, so the result may
// still be too long. The caller frees it.
char *short_name(const char *name, int width);
