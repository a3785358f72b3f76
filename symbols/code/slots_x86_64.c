#include "symbols/code/slots.h"

#include <elf.h>
#include <string.h>

static bool symbol_has_name(Module *module, uint64_t index, const char *name)
{
    Extent symbols, strings;
    Elf64_Sym symbol;
    size_t size = strlen(name) + 1;
    g_autofree char *found = g_malloc(size);
    return module_find_section(module, ".dynsym", &symbols) &&
           module_find_section(module, ".dynstr", &strings) &&
           module_read(module, symbols.address + index * sizeof symbol, &symbol, sizeof symbol) ==
               sizeof symbol &&
           module_read(module, strings.address + symbol.st_name, found, size) == size &&
           memcmp(found, name, size) == 0;
}

static bool fills_slot(Module *module, const Elf64_Rela *relocation, const char *name,
                       uint64_t resolver)
{
    switch (ELF64_R_TYPE(relocation->r_info)) {
    case R_X86_64_IRELATIVE:
        return resolver && (uint64_t)relocation->r_addend == resolver;
    case R_X86_64_JUMP_SLOT:
    case R_X86_64_GLOB_DAT:
        return symbol_has_name(module, ELF64_R_SYM(relocation->r_info), name);
    default:
        return false;
    }
}

GArray *module_find_slots(Module *module, const char *name, uint64_t resolver)
{
    GArray *slots = g_array_new(false, false, sizeof(uint64_t));
    const char *const sections[] = {".rela.plt", ".rela.dyn"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        Extent table;
        Elf64_Rela some[256];
        if (!module_find_section(module, sections[i], &table))
            continue;
        for (size_t done = 0, got = 1; done < table.size && got; done += got) {
            got = module_read(module, table.address + done, some,
                              MIN(sizeof some, table.size - done));
            for (size_t j = 0; j < got / sizeof *some; j++)
                if (fills_slot(module, &some[j], name, resolver))
                    g_array_append_val(slots, some[j].r_offset);
        }
    }
    return slots;
}
