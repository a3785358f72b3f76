#include "tui/screen/state/transcript.h"

#include <stdbool.h>
#include <string.h>

enum { ESCAPE = 27, TAB_STOP = 8 };

typedef enum { IN_TEXT, IN_ESCAPE, IN_CONTROL_SEQUENCE, IN_CONTROL_STRING } Reading;

struct Transcript {
    GString *lines[TRANSCRIPT_LINES]; // a ring
    uint64_t current;                 // the line being written
    Reading reading;
    bool returned; // after a carriage return, new text replaces the line, as in a progress bar
};

static GString *current_line(const Transcript *transcript)
{
    return transcript->lines[transcript->current % TRANSCRIPT_LINES];
}

Transcript *transcript_new(void)
{
    Transcript *transcript = g_new0(Transcript, 1);
    transcript->lines[0] = g_string_new(NULL);
    return transcript;
}

void transcript_free(Transcript *transcript)
{
    for (size_t i = 0; i < TRANSCRIPT_LINES && transcript->lines[i]; i++)
        g_string_free(transcript->lines[i], TRUE);
    g_free(transcript);
}

static void start_line(Transcript *transcript)
{
    GString **line = &transcript->lines[++transcript->current % TRANSCRIPT_LINES];
    *line = *line ? g_string_truncate(*line, 0) : g_string_new(NULL);
}

static void add_character(Transcript *transcript, char byte)
{
    if (transcript->returned)
        g_string_truncate(current_line(transcript), 0);
    else if (current_line(transcript)->len >= TRANSCRIPT_LINE_BYTES)
        start_line(transcript);
    transcript->returned = false;
    g_string_append_c(current_line(transcript), byte);
}

static void read_text(Transcript *transcript, char byte)
{
    GString *line = current_line(transcript);
    if (!g_ascii_iscntrl(byte)) {
        add_character(transcript, byte);
    } else if (byte == '\n') {
        start_line(transcript);
    } else if (byte == '\r') {
        transcript->returned = true;
    } else if (byte == '\t') {
        do
            add_character(transcript, ' ');
        while (current_line(transcript)->len % TAB_STOP);
    } else if (byte == '\b') {
        const char *last = g_utf8_find_prev_char(line->str, line->str + line->len);
        g_string_truncate(line, last ? (size_t)(last - line->str) : 0);
    }
}

// The forms are ECMA-48's.
static Reading read_sequence(Reading reading, char byte)
{
    if (reading == IN_CONTROL_STRING)
        return byte == '\a' ? IN_TEXT : reading;
    if (reading == IN_CONTROL_SEQUENCE)
        return byte >= '@' ? IN_TEXT : reading;
    if (byte == '[')
        return IN_CONTROL_SEQUENCE;
    if (byte && strchr("]PX^_", byte))
        return IN_CONTROL_STRING;
    return byte >= ' ' && byte < '0' ? IN_ESCAPE : IN_TEXT;
}

void transcript_feed(Transcript *transcript, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        // A sequence that never ends costs one line at most.
        if (bytes[i] == '\n')
            transcript->reading = IN_TEXT;
        if (bytes[i] == ESCAPE)
            transcript->reading = IN_ESCAPE;
        else if (transcript->reading == IN_TEXT)
            read_text(transcript, bytes[i]);
        else
            transcript->reading = read_sequence(transcript->reading, bytes[i]);
    }
}

uint64_t transcript_first(const Transcript *transcript)
{
    return transcript->current < TRANSCRIPT_LINES ? 0 : transcript->current + 1 - TRANSCRIPT_LINES;
}

uint64_t transcript_end(const Transcript *transcript)
{
    return transcript->current + (current_line(transcript)->len > 0);
}

const char *transcript_line(const Transcript *transcript, uint64_t number)
{
    return transcript->lines[number % TRANSCRIPT_LINES]->str;
}
