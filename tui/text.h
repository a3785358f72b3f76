// Figures and untrusted names as text, for the screen and reports alike.
#pragma once

#include <glib.h>
#include <stdint.h>

// Small enough to return by value: printf("%s", format_count(n).text).
typedef struct {
    char text[32];
} Figure;

// "78,540"
Figure format_count(uint64_t count);
// "18.14s", "35.2ms", "812ns"
Figure format_duration(uint64_t ns);
// A duration, a size or a count, as the unit demands.
Figure format_weight(uint64_t weight, const char *unit);
// 0 when the whole is 0.
double percent_of(uint64_t part, uint64_t whole);

// A copy that is safe to print: valid UTF-8, with control and direction characters made visible.
char *printable_text(const char *text);
// Prints "ptop: MESSAGE" on standard error, as one printable line.
void print_notice(const char *message);
