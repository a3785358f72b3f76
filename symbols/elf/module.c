#include "symbols/elf/compression.h"
#include "symbols/elf/debug_files.h"
#include "symbols/elf/module_private.h"
#include "symbols/unwind/table.h"

#include <string.h>

uint32_t module_id(const Module *module)
{
    return module->id;
}

ModuleKind module_kind(const Module *module)
{
    return module->kind;
}

const char *module_path(const Module *module)
{
    return module->path;
}

const char *module_short_name(const Module *module)
{
    const char *slash = strrchr(module->path, '/');
    return slash ? slash + 1 : module->path;
}

const char *module_build_id(const Module *module)
{
    return module->elf ? module->elf->build_id : "";
}

uint64_t module_load_bias(const Module *module, const Mapping *mapping)
{
    if (module->kind != MODULE_ELF)
        return 0;
    if (!module->elf)
        return mapping->start - mapping->file_offset;
    return elf_file_load_bias(module->elf, mapping->start, mapping->file_offset);
}

uint64_t module_entry_point(const Module *module)
{
    return module->elf ? module->elf->header.e_entry : 0;
}

static bool describe_segment(const Elf64_Phdr *segment, Extent *extent)
{
    if (segment)
        *extent = (Extent){segment->p_vaddr, segment->p_offset, segment->p_filesz};
    return segment != NULL;
}

bool module_find_section(Module *module, const char *name, Extent *extent)
{
    if (!module->elf)
        return false;
    const Elf64_Shdr *section = elf_file_section(module->elf, name);
    if (section && (section->sh_flags & SHF_ALLOC)) {
        *extent = (Extent){section->sh_addr, section->sh_offset, section->sh_size};
        return true;
    }
    return g_str_equal(name, ".eh_frame_hdr") &&
           describe_segment(elf_file_segment_of_type(module->elf, PT_GNU_EH_FRAME), extent);
}

bool module_find_segment(Module *module, uint64_t address, Extent *extent)
{
    return module->elf && describe_segment(elf_file_segment_at(module->elf, address), extent);
}

size_t module_read(Module *module, uint64_t address, void *buffer, size_t size)
{
    return module->elf ? elf_file_read_at(module->elf, address, buffer, size) : 0;
}

int module_open_file(Module *module)
{
    return module->elf && !module->elf->is_copy ? elf_file_dup(module->elf) : -1;
}

static GBytes *load_section(const ElfFile *elf, const char *name)
{
    const Elf64_Shdr *section = elf ? elf_file_debug_section(elf, name) : NULL;
    return section ? elf_section_load(elf, section) : NULL;
}

GBytes *module_load_debug_section(Module *module, const char *name)
{
    GBytes *bytes = load_section(module->elf, name);
    return bytes ? bytes : load_section(module_local_debug_file(module), name);
}

void *module_part(Module *module, ModulePartId id, void *(*build)(Module *module),
                  GDestroyNotify free_part)
{
    ModulePart *part = &module->parts[id];
    if (once_begin(&part->once)) {
        part->value = build(module);
        part->free = free_part;
        once_end(&part->once);
    }
    return part->value;
}

static void *build_unwind_table(Module *module)
{
    return unwind_table_new(module);
}

UnwindTable *module_unwind_table(Module *module)
{
    return module_part(module, PART_UNWIND_TABLE, build_unwind_table,
                       (GDestroyNotify)unwind_table_free);
}

void module_notice(Module *module, const char *format, ...)
{
    const ModuleSetOptions *options = &module->set->options;
    if (!options->notice || !g_atomic_int_compare_and_exchange(&module->has_given_notice, 0, 1))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message = g_strdup_printf("%s: %s", module->path, cause);
    g_autofree char *text = g_utf8_make_valid(message, -1);
    options->notice(options->notice_data, text);
}
