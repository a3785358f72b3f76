// The entries of .eh_frame and .debug_frame: FDEs, one to a function, and the CIEs that they share.
// Any thread may call these functions.
#pragma once

#include "symbols/module.h"
#include "symbols/unwind/cursor.h"

typedef struct CfiSection CfiSection;

typedef struct {
    uint64_t code_alignment;
    int64_t data_alignment;
    uint8_t pointer_encoding;
    bool has_augmentation_data;
    bool signal_frame;
    Cursor instructions;
} Cie;

// It points into itself, so it cannot be copied.
typedef struct {
    uint64_t start, end;
    const Cie *cie; // the section's
    Cursor instructions;
    uint8_t *long_bytes;
    uint8_t short_bytes[256];
} Fde;

void fde_clear(Fde *fde);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fde, fde_clear)

// An .eh_frame that is read from `module` as needed.
CfiSection *cfi_section_new_eh_frame(Module *module, uint64_t address, uint64_t size);
// A .debug_frame, which takes over `bytes`.
CfiSection *cfi_section_new_debug_frame(GBytes *bytes);
void cfi_section_free(CfiSection *section);

// Fills in `fde`, which must be zeroed or cleared. False if there is no sound FDE at `offset`.
bool cfi_section_read_fde(CfiSection *section, uint64_t offset, Fde *fde);
// Calls `visit` for each sound FDE. No other thread may use the section meanwhile.
void cfi_section_foreach(CfiSection *section,
                         void (*visit)(void *data, uint64_t offset, const Fde *fde), void *data);

// Reads a pointer in a DW_EH_PE encoding; `here` is the address of the cursor's next byte.
uint64_t cfi_read_pointer(Cursor *cursor, uint8_t encoding, uint64_t here);
