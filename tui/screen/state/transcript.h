// What a program wrote to its terminal, as lines of plain text. Escape sequences are dropped, and
// only the latest lines are kept. It does no locking.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Transcript Transcript;

enum { TRANSCRIPT_LINES = 10000, TRANSCRIPT_LINE_BYTES = 2000 };

Transcript *transcript_new(void);
void transcript_free(Transcript *transcript);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transcript, transcript_free)

void transcript_feed(Transcript *transcript, const char *bytes, size_t size);
// Lines are numbered from 0 since the start; those from the first up to the end are still there.
uint64_t transcript_first(const Transcript *transcript);
uint64_t transcript_end(const Transcript *transcript);
// Lasts until the next feed.
const char *transcript_line(const Transcript *transcript, uint64_t number);
