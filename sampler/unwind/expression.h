// Evaluates the DWARF expressions of call-frame information.
#pragma once

#include "sampler/unwind/stack_reader.h"
#include "symbols/unwind/rows.h"

// `initial`, unless NULL, is pushed first. False if the expression is unsound, or needs a register
// that is not known or memory that cannot be read.
bool expression_evaluate(const CfiCell *cell, const Registers *registers, StackReader *memory,
                         const uint64_t *initial, uint64_t *result);
