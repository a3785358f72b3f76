// The cost of names, and of lines beside llvm-symbolizer. Given the path of a program whose debug
// information is installed, it measures that instead of a generated one.
#include "tests/support/bench.h"
#include "tests/unit/names/modules.h"

#include <unistd.h>

enum { ADDRESSES = 10000, RUNS = 3, DEBUG_MEGABYTES = 110 };

// One template-heavy unit, linked in many times under other names. It is never run.
static void generate_program(void)
{
    g_free(shell_output(
        "g++ -O2 -g -c '" NAMES_TARGETS "/templates.cpp' -o unit.o && "
        "size=$(size -A unit.o | awk '/^.debug_(info|line|rnglists) / { sum += $2 } END { print "
        "sum }') && "
        "for i in $(seq $((%d * 1000000 / size + 1))); do objcopy --prefix-symbols=u$i unit.o "
        "copy$i.o || exit; done && "
        "ld.lld --unresolved-symbols=ignore-all -e u1main copy*.o -o generated && rm copy*.o && "
        "objcopy --compress-debug-sections=zlib generated compressed",
        DEBUG_MEGABYTES));
}

static void measure_lines(const char *path)
{
    g_autofree char *title =
        g_strdup_printf("Lines and inlines for %d addresses of %s", ADDRESSES, path);
    bench_heading(title);
    g_autoptr(GArray) addresses = NULL;
    g_autoptr(GPtrArray) frames = NULL;
    double seconds[RUNS];
    for (int run = 0; run < RUNS; run++) {
        g_clear_pointer(&addresses, g_array_unref);
        g_clear_pointer(&frames, g_ptr_array_unref);
        double start = bench_seconds();
        Lab lab = lab_new(NULL, false);
        Module *module = lab_open(&lab, path);
        addresses = pick_addresses(module, ADDRESSES);
        // llvm-symbolizer names the outermost function too.
        for (guint i = 0; i < addresses->len; i++) {
            g_auto(Symbol) symbol;
            module_symbol_at(module, g_array_index(addresses, uint64_t, i), &symbol);
        }
        frames = resolve_frames(&lab, module, addresses);
        lab_clear(&lab);
        seconds[run] = bench_seconds() - start;
    }
    if (!bench_have("llvm-symbolizer"))
        return;
    g_autofree char *command = symbolizer_command(path, addresses);
    bench_ratio("time", bench_median(seconds, RUNS), "llvm-symbolizer",
                bench_run_median(RUNS, "%s", command).seconds, "s", 0.5);
    bench_at_most("answers that differ", (double)count_disagreements(path, addresses, frames), 0,
                  "");
}

static void measure_first_names(void)
{
    bench_heading("Time to the first name of the kernel, and of clang and each of its libraries");
    g_autofree char *list = shell_output(
        "clang=$(realpath $(which clang)); echo $clang; ldd $clang | grep -o '/[^ ]*'");
    g_auto(GStrv) paths = g_strsplit(g_strchomp(list), "\n", -1);
    g_auto(Lab) lab = lab_new(NULL, false);
    double peak_mb = bench_peak_mb(getpid()), start = bench_seconds();
    for (char **path = paths; *path; path++)
        lab_open(&lab, *path);
    module_set_kernel(lab.set);
    for (uint32_t id = 1; id <= module_set_count(lab.set); id++) {
        g_auto(Symbol) symbol;
        module_symbol_at(module_set_get(lab.set, id), 0, &symbol);
    }
    bench_at_most("time", bench_seconds() - start, 0.2, "s");
    bench_figure("growth of peak memory", bench_peak_mb(getpid()) - peak_mb, "MB");
}

int main(int argc, char **argv)
{
    line_resolver_serve_if_child(argc, argv);
    g_autofree char *given = argc > 1 ? g_canonicalize_filename(argv[1], NULL) : NULL;
    if (bench_have("clang"))
        measure_first_names();
    if (given) {
        measure_lines(given);
    } else {
        generate_program();
        measure_lines("generated");
        measure_lines("compressed");
    }
    return 0;
}
