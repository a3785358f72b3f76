// Which entries of a perf map have covered each address. One thread at a time may use a history.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start;
    uint32_t size;
    const char *name;
} CodeEntry;

typedef struct CodeHistory CodeHistory;

CodeHistory *code_history_new(void);
void code_history_free(CodeHistory *history);

// Adds each whole "START SIZE NAME" line, changing the text; returns the length of those lines.
size_t code_history_add_lines(CodeHistory *history, char *text, size_t size);
uint32_t code_history_count(const CodeHistory *history);
// Entries are numbered from 0 in the order of their lines.
CodeEntry code_history_entry(const CodeHistory *history, uint32_t number);
// The numbers of the first and the latest entry to cover `address`; false if none has.
bool code_history_find(const CodeHistory *history, uint64_t address, uint32_t *first,
                       uint32_t *latest);
