#include "tui/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

Figure format_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    Figure figure = {{0}};
    char *out = figure.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return figure;
}

static Figure format_scaled(double value, const char *format, const char *suffix)
{
    Figure figure;
    g_ascii_formatd(figure.text, sizeof figure.text, format, value);
    g_strlcat(figure.text, suffix, sizeof figure.text);
    return figure;
}

Figure format_duration(uint64_t ns)
{
    double value = (double)ns;
    if (value < 1e3)
        return format_scaled(value, "%.0f", "ns");
    if (value < 999.95e3)
        return format_scaled(value / 1e3, value < 1e4 ? "%.2f" : "%.1f", "us");
    if (value < 999.95e6)
        return format_scaled(value / 1e6, value < 1e7 ? "%.2f" : "%.1f", "ms");
    return format_scaled(value / 1e9, value < 1e12 ? "%.2f" : "%.0f", "s");
}

static Figure format_bytes(uint64_t bytes)
{
    static const char *const suffixes[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t step = 0;
    for (; value >= 1024 && step + 1 < G_N_ELEMENTS(suffixes); step++)
        value /= 1024;
    return format_scaled(value, step ? "%.1f" : "%.0f", suffixes[step]);
}

Figure format_weight(uint64_t weight, const char *unit)
{
    if (strcmp(unit, "ns") == 0)
        return format_duration(weight);
    if (strcmp(unit, "bytes") == 0)
        return format_bytes(weight);
    // Decimal weights of folded text are kept as whole millionths.
    if (strcmp(unit, "millionths") == 0)
        return format_scaled((double)weight / 1e6, "%.9g", "");
    return format_count(weight);
}

double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static gboolean is_printable(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *printable_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_sized_new(strlen(valid));
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (g_ascii_isprint(*at))
            g_string_append_c(out, *at);
        else if (is_printable(character))
            g_string_append_unichar(out, character);
        else
            g_string_append_printf(out, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
    }
    return g_string_free(out, FALSE);
}

void print_notice(const char *message)
{
    g_autofree char *line = printable_text(message);
    fprintf(stderr, "ptop: %s\n", line);
}
