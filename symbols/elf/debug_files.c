#include "symbols/elf/debug_files.h"

#include "symbols/elf/debuginfod.h"

#include <libdeflate.h>
#include <string.h>

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"
enum { LONGEST_LINK = 8192, CRC_BLOCK = 1 << 16 };

typedef struct {
    Module *module;
    const char *build_id; // that the file must have, or ""
    bool has_crc;
    uint32_t crc;
    ElfFile *found;
    char *rejection; // why the first file that was there would not do
} Search;

static void search_clear(Search *search)
{
    g_free(search->rejection);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static uint32_t crc_of_file(const ElfFile *elf)
{
    g_autofree uint8_t *block = g_malloc(CRC_BLOCK);
    uint32_t crc = 0;
    size_t count;
    for (uint64_t at = 0; (count = pooled_file_read(elf->file, at, block, CRC_BLOCK)); at += count)
        crc = libdeflate_crc32(crc, block, count);
    return crc;
}

static bool is_of_this_build(const Search *search, const ElfFile *elf)
{
    // Build-ids spare reading the whole file, and survive dwz and compression, as a CRC does not.
    if (*search->build_id && *elf->build_id)
        return g_str_equal(search->build_id, elf->build_id);
    return search->has_crc && crc_of_file(elf) == search->crc;
}

static bool has_symbols_or_dwarf(ElfFile *elf)
{
    return elf_file_section_of_type(elf, SHT_SYMTAB) ||
           elf_file_debug_section(elf, ".debug_info") || elf_file_debug_section(elf, ".debug_str");
}

static void try_in_root(Search *search, int root, const char *path)
{
    struct stat status;
    int fd = search->found ? -1 : open_regular_file(root, path, &status);
    if (fd < 0)
        return;
    g_autofree char *lasting_path = path_through_root(root, path);
    g_autoptr(ElfFile) elf = elf_file_open(search->module->set->pool, fd, lasting_path, NULL);
    const char *fault = NULL;
    if (!elf || elf->has_damaged_sections)
        fault = "is corrupt or cut short";
    else if (!has_symbols_or_dwarf(elf) || (status.st_ino == search->module->elf->status.st_ino &&
                                            status.st_dev == search->module->elf->status.st_dev))
        return; // such as the stripped module itself, under the name in its debuglink
    else if (!is_of_this_build(search, elf))
        fault = "is from another build";
    if (!fault)
        search->found = g_steal_pointer(&elf);
    else if (!search->rejection)
        search->rejection = g_strdup_printf("its debug file %s %s", path, fault);
}

static void try_in_both_roots(Search *search, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (search->module->root != OWN_ROOT)
        try_in_root(search, search->module->root, path);
    try_in_root(search, OWN_ROOT, path);
}

static void try_in_debug_dirs(Search *search, const char *name)
{
    for (char **folder = search->module->set->options.debug_dirs; folder && *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, name, NULL);
        try_in_root(search, OWN_ROOT, path);
    }
    try_in_both_roots(search, SYSTEM_DEBUG_DIR, name);
}

static void try_build_id(Search *search)
{
    if (strlen(search->build_id) <= 2)
        return;
    g_autofree char *name =
        g_strdup_printf(".build-id/%.2s/%s.debug", search->build_id, search->build_id + 2);
    try_in_debug_dirs(search, name);
}

static void try_debuginfod(Search *search)
{
    ModuleSet *set = search->module->set;
    if (search->found || !set->options.debuginfod || !*search->build_id)
        return;
    g_autoptr(GError) error = NULL;
    g_autofree char *path = debuginfod_fetch(search->build_id, &set->downloads_cancelled, &error);
    if (path)
        try_in_root(search, OWN_ROOT, path);
    else if (error && !search->rejection)
        search->rejection = g_strdup(error->message);
}

static void try_name(Search *search, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(search->module->path);
    g_autofree char *hidden = g_build_filename(folder, ".debug", NULL);
    g_autofree char *mirrored = g_build_filename(folder, name, NULL);
    try_in_both_roots(search, folder, name);
    try_in_both_roots(search, hidden, name);
    try_in_debug_dirs(search, mirrored);
    try_in_debug_dirs(search, name);
}

// A link section holds a file name, and then `*rest` more bytes.
static char *load_link(const ElfFile *elf, const char *section_name, size_t *rest)
{
    const Elf64_Shdr *section = elf_file_section(elf, section_name);
    if (!section || section->sh_size > LONGEST_LINK)
        return NULL;
    char *link = elf_file_load(elf, section->sh_offset, section->sh_size);
    if (link)
        *rest = section->sh_size - MIN(section->sh_size, strlen(link) + 1);
    return link;
}

static void try_debuglink(Search *search)
{
    size_t rest = 0;
    g_autofree char *link = load_link(search->module->elf, ".gnu_debuglink", &rest);
    if (!link || rest < sizeof search->crc)
        return;
    memcpy(&search->crc, link + strlen(link) + 1 + rest - sizeof search->crc, sizeof search->crc);
    search->has_crc = true;
    try_name(search, link);
}

// Under --debug-dir, an unstripped copy of the module or "NAME.debug" serves as well.
static void try_own_name(Search *search)
{
    const char *name = module_short_name(search->module);
    g_autofree char *debug_name = g_strconcat(name, ".debug", NULL);
    try_in_debug_dirs(search, debug_name);
    try_in_debug_dirs(search, name);
}

static ElfFile *conclude(Search *search)
{
    if (!search->found && search->rejection)
        module_notice(search->module, "%s", search->rejection);
    return search->found;
}

static bool needs_debug_file(const Module *module)
{
    return module->elf && !(elf_file_debug_section(module->elf, ".debug_info") &&
                            elf_file_section_of_type(module->elf, SHT_SYMTAB));
}

static void *find_local(Module *module)
{
    if (!needs_debug_file(module))
        return NULL;
    g_auto(Search) search = {.module = module, .build_id = module->elf->build_id};
    try_build_id(&search);
    try_debuglink(&search);
    try_own_name(&search);
    return conclude(&search);
}

const ElfFile *module_local_debug_file(Module *module)
{
    return module_part(module, PART_LOCAL_DEBUG_FILE, find_local, (GDestroyNotify)elf_file_free);
}

static void *fetch(Module *module)
{
    if (!needs_debug_file(module))
        return NULL;
    g_auto(Search) search = {.module = module, .build_id = module->elf->build_id};
    try_debuginfod(&search);
    return conclude(&search);
}

const ElfFile *module_debug_file(Module *module)
{
    const ElfFile *local = module_local_debug_file(module);
    return local
               ? local
               : module_part(module, PART_FETCHED_DEBUG_FILE, fetch, (GDestroyNotify)elf_file_free);
}

static void try_dwz_path(Search *search, const ElfFile *dwarf, const char *link)
{
    if (g_str_has_prefix(link, SYSTEM_DEBUG_DIR "/")) {
        try_in_debug_dirs(search, link + strlen(SYSTEM_DEBUG_DIR));
    } else if (g_path_is_absolute(link)) {
        try_in_both_roots(search, "/", link);
    } else {
        g_autofree char *handle =
            g_strdup_printf("/proc/self/fd/%d", pooled_file_borrow(dwarf->file));
        g_autofree char *real_path = g_file_read_link(handle, NULL);
        pooled_file_return(dwarf->file);
        g_autofree char *folder = g_path_get_dirname(real_path ? real_path : search->module->path);
        try_in_both_roots(search, folder, link);
    }
    g_autofree char *name = g_path_get_basename(link);
    try_name(search, name);
}

const ElfFile *module_dwarf_file(Module *module)
{
    if (module->elf && elf_file_debug_section(module->elf, ".debug_info"))
        return module->elf;
    const ElfFile *debug = module_debug_file(module);
    return debug && elf_file_debug_section(debug, ".debug_info") ? debug : NULL;
}

static void *find_dwz_file(Module *module)
{
    const ElfFile *dwarf = module_dwarf_file(module);
    size_t rest = 0;
    g_autofree char *link = dwarf ? load_link(dwarf, ".gnu_debugaltlink", &rest) : NULL;
    if (!link)
        return NULL;
    g_autofree char *build_id = hex_of_bytes((uint8_t *)link + strlen(link) + 1, rest);
    g_auto(Search) search = {.module = module, .build_id = build_id};
    try_build_id(&search);
    try_dwz_path(&search, dwarf, link);
    try_debuginfod(&search);
    if (!search.rejection)
        search.rejection = g_strdup_printf("its dwz file %s is missing, and some inlined functions "
                                           "with it; give its folder with --debug-dir",
                                           link);
    return conclude(&search);
}

const ElfFile *module_dwz_file(Module *module)
{
    return module_part(module, PART_DWZ_FILE, find_dwz_file, (GDestroyNotify)elf_file_free);
}
