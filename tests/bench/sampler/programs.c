// Real programs: how many stacks reach the root, and whether the top ten functions agree with a
// `perf record` of the same seconds.
#include "symbols/address_space.h"
#include "symbols/lookup.h"
#include "tests/support/bench.h"
#include "tests/support/workloads.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TOP = 10, PERF_ROWS = 300, SECONDS = 5 };
// Of a difference between two samplings, in standard deviations.
#define SAMPLING_ERROR 3.0

static void index_module(void *modules, G_GNUC_UNUSED const Mapping *mapping, Module *module)
{
    g_hash_table_insert(modules, g_path_get_basename(module_path(module)), module);
}

// perf prints whichever alias it likes best, so its raw symbol is respelled by address.
static char *our_spelling(GHashTable *modules, const char *file, const char *symbol)
{
    Module *module = g_hash_table_lookup(modules, file);
    g_autoptr(GPtrArray) found =
        module && module_kind(module) == MODULE_ELF ? module_find_functions(module, symbol) : NULL;
    return g_strdup(found && found->len ? ((FoundFunction *)found->pdata[0])->name : symbol);
}

static double our_samples(json_t *report, const char *name)
{
    json_t *functions = json_object_get(report, "functions");
    double samples = 0;
    for (size_t i = 0; i < json_array_size(functions); i++) {
        json_t *row = json_array_get(functions, i);
        if (g_str_equal(json_string_value(json_object_get(row, "name")), name))
            samples += json_number_value(json_object_get(row, "self_samples"));
    }
    return samples;
}

typedef struct {
    GPtrArray *names; // hottest first
    GHashTable *samples;
    double total;
} PerfTable;

static void add_perf_row(PerfTable *table, GHashTable *modules, const char *row)
{
    g_auto(GStrv) fields = g_strsplit(row, "\t", 3);
    if (g_strv_length(fields) < 3)
        return;
    size_t samples = strtoul(fields[0], NULL, 10);
    table->total += (double)samples;
    // Past "[.] ". perf has a row for each unnamed address, which is no function.
    const char *symbol = g_strstrip(fields[2]) + 4;
    if (table->names->len >= PERF_ROWS || g_str_has_prefix(symbol, "0x"))
        return;
    char *name = our_spelling(modules, g_strstrip(fields[1]), symbol);
    g_ptr_array_add(table->names, name);
    samples += GPOINTER_TO_SIZE(g_hash_table_lookup(table->samples, name));
    g_hash_table_insert(table->samples, name, GSIZE_TO_POINTER(samples));
}

static void compare_top(json_t *report, GHashTable *modules)
{
    g_autofree char *text =
        shell_output("perf report -i perf.data --stdio -q --no-demangle -t $'\\t' -w 20,200,2000 "
                     "-F sample,dso,sym --sort dso,sym 2>/dev/null | sort -rn");
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) samples = g_hash_table_new(g_str_hash, g_str_equal);
    PerfTable table = {names, samples, 0};
    g_auto(GStrv) rows = g_strsplit(text, "\n", -1);
    for (char **row = rows; *row; row++)
        add_perf_row(&table, modules, *row);

    double our_total = report_summary(report, "samples"), widest = 0, agreeing = 0;
    guint top = MIN(names->len, TOP);
    for (guint i = 0; i < top; i++) {
        const char *name = names->pdata[i];
        double theirs = (double)GPOINTER_TO_SIZE(g_hash_table_lookup(samples, name)) / table.total;
        double ours = our_samples(report, name) / our_total, mean = (ours + theirs) / 2;
        double deviation = sqrt(mean * (1 - mean) * (1 / our_total + 1 / table.total));
        widest = MAX(widest, fabs(ours - theirs));
        if (fabs(ours - theirs) <= SAMPLING_ERROR * deviation)
            agreeing++;
        else
            printf("    %.60s: %.1f%% here, %.1f%% in perf\n", name, 100 * ours, 100 * theirs);
    }
    bench_at_least("of perf's top ten, within sampling error", agreeing, top, "");
    bench_figure("  the widest difference", 100 * widest, "pt");
}

// `afterwards` is a shell command to run between sampling and naming.
static void measure(pid_t target, const char *afterwards)
{
    g_autoptr(ModuleSet) set = module_set_new(&(ModuleSetOptions){0});
    g_autoptr(AddressSpace) space = address_space_new(set, target);
    g_autoptr(GHashTable) modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    assert_true(address_space_read_maps(space, NULL));
    address_space_foreach(space, index_module, modules);

    bool perf = bench_have("perf");
    pid_t ptop = start_ready_program("ptop record --events - -o ptop.pprof -p %d", target);
    if (perf)
        g_free(shell_output("perf record -q -N -B --no-bpf-event -e cpu-clock -F 991 -o perf.data "
                            "-p %d sleep %d",
                            target, SECONDS));
    else
        sleep_seconds(SECONDS);
    g_free(shell_output("kill -USR1 %d; %s", ptop, afterwards));
    interrupt_program(ptop);

    g_autoptr(json_t) report = shell_json("ptop report ptop.pprof --no-inline --format json");
    bench_figure("samples", report_summary(report, "samples"), "");
    bench_at_least("stacks that reach the root",
                   100 * report_summary(report, "complete") / report_summary(report, "samples"), 99,
                   "%");
    if (perf)
        compare_top(report, modules);
}

static void measure_and_end(pid_t target, const char *afterwards)
{
    sleep_seconds(2);
    measure(target, afterwards);
    g_free(shell_output("rm -f /tmp/perf-%d.map", target));
    kill_program(target);
}

static void write_file(const char *name, const char *text)
{
    assert_true(g_file_set_contents(name, text, -1, NULL));
}

static void on_redis(void)
{
    pid_t server =
        start_program("redis-server --port 0 --unixsocket redis.socket --save '' >/dev/null");
    wait_until("test -S redis.socket");
    pid_t load = start_program("redis-benchmark -s redis.socket -P 32 -r 100000 -n 300000 -l "
                               "-t set,get,incr,zadd,hset >/dev/null 2>&1");
    measure_and_end(server, ":");
    kill_program(load);
}

static void on_rustc(void)
{
    g_free(shell_output(
        "for n in $(seq 1500); do echo \"#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, "
        "Hash)] "
        "pub struct K$n(u32, String); pub fn f$n(mut v: Vec<K$n>) -> String { v.sort(); "
        "format!(\\\"{:?}\\\", v.into_iter().enumerate().collect::<std::collections::BTreeMap<_, "
        "_>>()) "
        "}\"; done >heavy.rs"));
    measure_and_end(
        start_program("\"$(rustc --print sysroot)/bin/rustc\" -O --crate-type lib heavy.rs"), ":");
}

static void on_go(void)
{
    g_free(shell_output(
        "GOCACHE=$PWD/go-cache go build -o allocate '%s/tests/targets/unwind/allocate.go'",
        SOURCE_ROOT));
    measure_and_end(start_ready_program("./allocate"), ":");
}

static void on_node(void)
{
    write_file("work.js", "const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2);\n"
                          "const rows = Array.from({length: 5000}, (_, i) => ({i, s: 'x' + i}));\n"
                          "for (;;) {\n"
                          "  fib(26);\n"
                          "  JSON.parse(JSON.stringify(rows)).sort((a, b) => a.s < b.s ? -1 : 1);\n"
                          "}\n");
    measure_and_end(start_program("node --perf-basic-prof work.js"), ":");
}

static void on_java(void)
{
    write_file(
        "Work.java",
        "import java.util.*;\n"
        "public class Work {\n"
        "  static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
        "  public static void main(String[] arguments) {\n"
        "    for (long sum = 1; sum != 0;) {\n"
        "      var words = new TreeMap<String, Integer>();\n"
        "      for (int i = 0; i < 20000; i++) words.merge(\"w\" + i % 7919, 1, Integer::sum);\n"
        "      sum += fib(28) + words.size();\n"
        "    }\n"
        "  }\n"
        "}\n");
    g_free(shell_output("javac Work.java"));
    pid_t java = start_program("java -XX:+PreserveFramePointer Work");
    g_autofree char *write_map = g_strdup_printf("jcmd %d Compiler.perfmap", java);
    measure_and_end(java, write_map);
}

static void on_postgres(void)
{
    const char *user = as_ordinary_user();
    g_free(
        shell_output("%s \"$(pg_config --bindir)/initdb\" -A trust -U bench -D database -N", user));
    pid_t server =
        start_program("%s \"$(pg_config --bindir)/postgres\" -D database -h '' -k \"$PWD\" "
                      "-F -c jit=off 2>/dev/null",
                      user);
    wait_until("pgbench -h \"$PWD\" -U bench -i -q postgres");
    pid_t load = start_program("pgbench -h \"$PWD\" -U bench -T 60 postgres >/dev/null 2>&1");
    sleep_seconds(2);
    g_autofree char *backend = shell_output("psql -h \"$PWD\" -U bench -Atc \"select pid from "
                                            "pg_stat_activity where application_name = "
                                            "'pgbench'\" postgres");
    measure((pid_t)strtol(backend, NULL, 10), ":");
    kill_program(load);
    interrupt_program(server);
}

// An argument picks one program.
int main(int argc, char **argv)
{
    static const struct {
        const char *title, *program;
        void (*run)(void);
    } programs[] = {
        {"redis-server under redis-benchmark", "redis-server", on_redis},
        {"rustc -O", "rustc", on_rustc},
        {"A Go program that allocates", "go", on_go},
        {"node --perf-basic-prof", "node", on_node},
        {"java -XX:+PreserveFramePointer, with a perf map", "javac", on_java},
        {"A PostgreSQL backend under pgbench", "pgbench", on_postgres},
    };
    scratch_dir();
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        if (argc > 1 && !strstr(argv[1], programs[i].program))
            continue;
        bench_heading(programs[i].title);
        if (bench_have(programs[i].program))
            programs[i].run();
    }
    return EXIT_SUCCESS;
}
