// An ELF file: its headers, call-frame information and expressions, symbols and machine code.
#include "sampler/unwind/walker.h"
#include "symbols/code/sites.h"
#include "symbols/names.h"
#include "tests/fuzz/harness.h"
#include "tests/targets/unwind/edits.h"

#include <sys/stat.h>
#include <unistd.h>

enum { BASE = 0x400000, STACK_BASE = 0x7000000, WORDS = 256, WALKS = 48, DEPTH = 12 };

void harness_add_seeds(GPtrArray *seeds)
{
    static const char *const builds[] = {"", "&& " DROP_SEARCH_TABLE,
                                         "-g1 -fno-asynchronous-unwind-tables"};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
        g_free(shell_output("gcc -O2 -shared -fPIC -nostdlib -Wl,-z,noseparate-code,-z,norelro "
                            "'" SOURCE_ROOT "/tests/targets/unwind/stepped.c' -o program %s",
                            builds[i]));
        char *bytes = NULL;
        size_t size = 0;
        assert_true(g_file_get_contents("program", &bytes, &size, NULL));
        g_ptr_array_add(seeds, g_bytes_new_take(bytes, size));
    }
}

static void look_at_function(Module *module, uint64_t address)
{
    g_auto(Symbol) symbol = {0};
    module_symbol_at(module, address, &symbol);
    g_assert_true(g_utf8_validate(symbol.name, -1, NULL));
    FunctionCode function = {module, &symbol.start, 1, &(CodeRange){symbol.start, symbol.size}, 1};
    g_auto(FunctionSites) sites = {0};
    find_function_sites(&function, PLACE_CHEAPLY, true, &sites, NULL);
}

// The stack holds addresses of code and of itself. Its process does not exist.
static bool walk_from_everywhere(AddressSpace *space, Module *module, Extent code)
{
    uint64_t stack[WORDS];
    for (uint64_t i = 0; i < WORDS; i++)
        stack[i] = i % 3 ? BASE + code.file_offset + i * 37 % code.size : STACK_BASE + 8 * (i + 4);
    g_autoptr(Walker) walker = walker_new(DEPTH);
    bool found_a_caller = false;
    for (uint64_t i = 0; i < WALKS; i++) {
        Capture capture = {.pid = INT32_MAX,
                           .tid = INT32_MAX,
                           .stack = (const uint8_t *)stack,
                           .stack_size = sizeof stack};
        for (size_t number = 0; number < REGISTER_COUNT; number++)
            capture.registers.value[number] = STACK_BASE + 64;
        capture.registers.value[REGISTER_SP] = STACK_BASE + 8 * (i % 3);
        uint64_t offset = code.size / WALKS * i;
        capture.registers.value[REGISTER_PC] = BASE + code.file_offset + offset;
        capture.registers.known = i % 4 ? ALL_REGISTERS : 1U << REGISTER_SP | 1U << REGISTER_PC;
        Walk walk = walker_walk(walker, space, &capture);
        g_assert_true(walk.depth >= 1 && walk.depth <= DEPTH);
        found_a_caller |= walk.depth > 1;
        if (i % 8 == 0)
            look_at_function(module, code.address + offset);
    }
    return found_a_caller;
}

static void ignore_notice(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const char *message)
{
}

bool harness_run(const uint8_t *data, size_t size)
{
    g_autofree char *path = g_build_filename(scratch_dir(), "input", NULL);
    struct stat status;
    unlink(path);
    if (!g_file_set_contents_full(path, (const char *)data, (gssize)size, 0, 0600, NULL) ||
        stat(path, &status) != 0)
        g_error("cannot write %s", path);
    g_autoptr(ModuleSet) modules = module_set_new(&(ModuleSetOptions){.notice = ignore_notice});
    g_autoptr(AddressSpace) space = address_space_new(modules, getpid());
    address_space_map(space, &(Mapping){BASE, 2 * BASE, 0, status.st_dev, status.st_ino, path});
    Module *module = address_space_find(space, BASE)->module;
    Extent code;
    return module_find_section(module, ".text", &code) && code.size > 0 &&
           walk_from_everywhere(space, module, code);
}
