// The child's answers, in the form that protocol.h gives. Each appends to `reply`.
#pragma once

#include "symbols/elf/dwarf/protocol.h"
#include "symbols/elf/dwarf/reader/program.h"

void answer_frames(Program *program, uint64_t address, GByteArray *reply);
void answer_line(Program *program, const char *file, uint32_t line, GByteArray *reply);
void answer_inlined(Program *program, const char *name, GByteArray *reply);
void answer_body(Program *program, uint64_t entry, GByteArray *reply);
void answer_signature(Program *program, uint64_t address, GByteArray *reply);
void answer_variable(Program *program, uint64_t address, const char *expression, GByteArray *reply,
                     GError **error);
