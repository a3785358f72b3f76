#include "tests/unit/names/modules.h"

#include "symbols/elf/names/spelling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static void keep_notice(void *notices, const char *message)
{
    g_ptr_array_add(notices, g_strdup(message));
}

Lab lab_new(const char *debug_dir, bool debuginfod)
{
    scratch_dir();
    GPtrArray *notices = g_ptr_array_new_with_free_func(g_free);
    ModuleSetOptions options = {(char *[]){(char *)debug_dir, NULL}, debuginfod, keep_notice,
                                notices};
    return (Lab){module_set_new(&options), line_resolver_new(), notices};
}

void lab_clear(Lab *lab)
{
    line_resolver_free(lab->resolver);
    module_set_free(lab->set);
    g_ptr_array_unref(lab->notices);
}

Module *lab_open(Lab *lab, const char *path)
{
    g_autofree char *full_path = g_canonicalize_filename(path, scratch_dir());
    struct stat status;
    assert_int_equal(stat(full_path, &status), 0);
    Mapping mapping = {0x1000, 0x2000, 0, status.st_dev, status.st_ino, full_path};
    return module_set_open(lab->set, getpid(), &mapping);
}

Module *lab_open_mapped(Lab *lab, pid_t pid, const char *name)
{
    g_autofree char *line = shell_output("grep -m1 ' r-xp .*%s' /proc/%d/maps", name, pid);
    Mapping mapping = {0};
    unsigned major, minor;
    int path_at = 0;
    assert_int_equal(sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
                            &mapping.start, &mapping.end, &mapping.file_offset, &major, &minor,
                            &mapping.inode, &path_at),
                     6);
    mapping.device = makedev(major, minor);
    mapping.path = g_strchomp(line + path_at);
    return module_set_open(lab->set, pid, &mapping);
}

void assert_no_notice(const Lab *lab)
{
    if (lab->notices->len > 0)
        fail_msg("notice: %s", (const char *)lab->notices->pdata[0]);
}

void assert_one_notice(const Lab *lab, const char *part)
{
    assert_int_equal(lab->notices->len, 1);
    assert_contains(lab->notices->pdata[0], part);
}

uint64_t address_of(const char *path, const char *symbol, unsigned nth)
{
    g_autofree char *text = shell_output(
        "nm -n '%s' | awk '$3 == \"%s\" && n++ == %u { print $1 }'", path, symbol, nth);
    if (!*text)
        fail_msg("no symbol %s in %s", symbol, path);
    return strtoull(text, NULL, 16);
}

void assert_name(Module *module, uint64_t address, const char *name)
{
    g_auto(Symbol) symbol;
    module_symbol_at(module, address, &symbol);
    assert_string_equal(symbol.name, name);
}

GArray *pick_addresses(Module *module, size_t most)
{
    Extent text = {0};
    assert_true(module_find_section(module, ".text", &text));
    GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < MIN(most, text.size); i++) {
        uint64_t address = text.address + (text.size > most ? g_rand_int(random) % text.size : i);
        g_array_append_val(addresses, address);
    }
    return addresses;
}

static void keep_frames(void *data, size_t index, const SourceFrame *frames, size_t count)
{
    GString *text = g_string_new("");
    for (const SourceFrame *frame = frames; frame < frames + count; frame++) {
        char line[16];
        g_snprintf(line, sizeof line, ":%" PRIu32 "\n", frame->line);
        g_string_append(text, frame->function ? frame->function : "");
        g_string_append_c(text, '\t');
        g_string_append(text, frame->file ? frame->file : "??");
        g_string_append(text, line);
    }
    ((GPtrArray *)data)->pdata[index] = g_string_free(text, FALSE);
}

GPtrArray *resolve_frames(Lab *lab, Module *module, const GArray *addresses)
{
    GPtrArray *frames = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(frames, (int)addresses->len);
    line_resolver_resolve(lab->resolver, module, (const uint64_t *)addresses->data, addresses->len,
                          keep_frames, frames);
    return frames;
}

char *symbolizer_command(const char *path, const GArray *addresses)
{
    g_autoptr(GString) list = g_string_new("");
    for (guint i = 0; i < addresses->len; i++)
        g_string_append_printf(list, "0x%" PRIx64 "\n", g_array_index(addresses, uint64_t, i));
    assert_true(g_file_set_contents("addresses", list->str, -1, NULL));
    return g_strdup_printf("env -u DEBUGINFOD_URLS llvm-symbolizer --obj='%s' < addresses", path);
}

// llvm-symbolizer gives DWARF's name, where ptop may know the fuller or more public one.
static bool is_same_function(const char *ours, const char *raw)
{
    g_autofree char *theirs = readable_name(raw, true);
    if (!*ours || g_str_equal(ours, theirs))
        return true;
    theirs[strcspn(theirs, "<")] = '\0';
    return !g_str_has_prefix(raw, "_Z") && (strstr(ours, theirs) || strstr(theirs, ours));
}

// Theirs is "file:line:column". For code without lines it guesses a file from the symbol table.
static bool is_same_place(const char *ours, char *theirs)
{
    *strrchr(theirs, ':') = '\0';
    if (g_str_has_suffix(ours, ":0") && g_str_has_suffix(theirs, ":0"))
        return true;
    g_autofree char *our_path = g_canonicalize_filename(ours, "/");
    g_autofree char *their_path = g_canonicalize_filename(theirs, "/");
    // It puts a relative working folder before itself.
    return g_str_equal(our_path, their_path) ||
           (*ours != '/' && g_str_has_suffix(their_path, our_path));
}

static bool agrees(const char *our_text, const char *their_text)
{
    g_auto(GStrv) ours = g_strsplit_set(our_text ? our_text : "\t??:0\n", "\t\n", -1);
    g_auto(GStrv) theirs = g_strsplit(their_text, "\n", -1);
    guint count = g_strv_length(theirs);
    bool is_same = g_strv_length(ours) == count + 1;
    for (guint i = 0; is_same && i + 1 < count; i += 2)
        is_same = is_same_function(ours[i], theirs[i]) && is_same_place(ours[i + 1], theirs[i + 1]);
    return is_same;
}

size_t count_disagreements(const char *path, const GArray *addresses, const GPtrArray *frames)
{
    g_autofree char *command = symbolizer_command(path, addresses);
    g_autofree char *output = shell_output("%s --no-demangle", command);
    size_t count = 0;
    char *answer = output;
    for (guint i = 0; i < addresses->len; i++) {
        char *end = answer;
        while (*end && (end[0] != '\n' || end[1] != '\n'))
            end++;
        assert_true(*end);
        *end = '\0';
        if (!agrees(frames->pdata[i], answer) && count++ < 3)
            print_message("%s 0x%" PRIx64 ": ptop has\n%.400s\nand llvm-symbolizer\n%.400s\n", path,
                          g_array_index(addresses, uint64_t, i),
                          frames->pdata[i] ? (const char *)frames->pdata[i] : "nothing", answer);
        answer = end + 2;
    }
    return count;
}

void build_shapes(const char *compiler, const char *output)
{
    g_free(shell_output("%s -O2 '" NAMES_TARGETS "/shapes.c' '" NAMES_TARGETS
                        "/shapes_other.c' -o '%s'",
                        compiler, output));
}

uint32_t marked_line(const char *source, const char *mark)
{
    g_autofree char *text =
        shell_output("grep -n '// line: %s$' '" NAMES_TARGETS "/%s'", mark, source);
    return (uint32_t)strtoul(text, NULL, 10);
}
