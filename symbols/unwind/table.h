// A module's call-frame information: .eh_frame, and Go's table or .debug_frame for the rest.
// Any thread may call these functions. Each part is read when it is first needed.
#pragma once

#include "symbols/module.h"
#include "symbols/unwind/go_table.h"
#include "symbols/unwind/index.h"

// `module` must outlive the table. This reads nothing.
UnwindTable *unwind_table_new(Module *module);
void unwind_table_free(UnwindTable *table);

// The range of the function, or piece of one, that holds one of the module's own addresses.
bool unwind_table_find_function(UnwindTable *table, uint64_t address, uint64_t *start,
                                uint64_t *end);
// Reads the FDE that covers `address` into `fde`, which must be zeroed or cleared.
bool unwind_table_read_fde(UnwindTable *table, uint64_t address, Fde *fde);
// Where the last function of .eh_frame at or before `address` starts. Reads no file.
bool unwind_table_guess_function(UnwindTable *table, uint64_t address, uint64_t *start);
// Where another unwinder can find the table of .eh_frame_hdr; false if there is no sound one.
bool unwind_table_search_table(UnwindTable *table, SearchTable *found);
// NULL unless the module is a Go program.
const GoTable *unwind_table_go(UnwindTable *table);
