#include "tests/support/workloads.h"

#include "sampler/process.h"
#include "tests/support/bench.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

const Workload python_workload = {"CPython", "/usr/bin/python3",
                                  "/usr/bin/python3 -c 'import argparse, ast\n"
                                  "text = open(argparse.__file__).read()\n"
                                  "while True: compile(ast.parse(text), \"\", \"exec\")'"};

const Workload clang_workload = {
    "clang", "clang++", "clang++ -fintegrated-cc1 -std=c++17 -O2 -c heavy.cpp -o /dev/null"};

const Workload perl_workload = {
    "Perl", "perl",
    "perl -e '$text = join q( ), map { sprintf q(w%x), $_ * 7919 % 30011 } 1..50000; while (1) {"
    "my %n; $n{lc $_}++ for $text =~ /(\\w+)/g; @top = sort { $n{$b} <=> $n{$a} } keys %n }'"};

static const char heavy_source[] =
    "#include <algorithm>\n#include <functional>\n#include <map>\n#include <memory>\n"
    "#include <string>\n#include <tuple>\n#include <unordered_map>\n#include <variant>\n"
    "#include <vector>\n"
    "template <int N> struct Key {\n"
    "    int n;\n"
    "    bool operator<(const Key &other) const { return n < other.n; }\n"
    "};\n"
    "template <int N> int work(int seed) {\n"
    "    using Value = std::variant<Key<N>, std::string, std::vector<Key<N>>>;\n"
    "    std::map<Key<N>, std::tuple<Value, std::shared_ptr<Key<N>>>> map;\n"
    "    std::unordered_map<std::string, std::function<int(Key<N>)>> calls;\n"
    "    std::vector<Key<N>> keys(seed);\n"
    "    std::stable_sort(keys.begin(), keys.end());\n"
    "    map[{seed}] = {Value(keys), std::make_shared<Key<N>>()};\n"
    "    calls[\"n\"] = [&](Key<N> key) {\n"
    "        return std::visit([](auto &held) { return int(sizeof held); }, "
    "std::get<0>(map[key]));\n"
    "    };\n"
    "    return calls[\"n\"]({seed});\n"
    "}\n"
    "template <int... N> int all(int seed, std::integer_sequence<int, N...>) {\n"
    "    int results[] = {work<N>(seed)...};\n"
    "    return results[seed];\n"
    "}\n"
    "int run(int seed) { return all(seed, std::make_integer_sequence<int, 150>()); }\n";

pid_t workload_start(const Workload *workload)
{
    scratch_dir();
    assert_true(g_file_set_contents("heavy.cpp", heavy_source, -1, NULL));
    pid_t pid = start_program(ON_TARGET_CPU "%s", workload->command);
    sleep_seconds(0.5);
    return pid;
}

static bool samply_is_allowed(void)
{
    return kernel_setting("kernel/perf_event_paranoid", 2) <= 1;
}

bool have_samply(void)
{
    if (!bench_have("samply"))
        return false;
    if (geteuid() != 0 && !samply_is_allowed())
        puts("  samply needs root or kernel.perf_event_paranoid 1, so that comparison is left out");
    return geteuid() == 0 || samply_is_allowed();
}

pid_t start_samply(pid_t target)
{
    // samply reads the setting and refuses even root, so it alone is shown another value.
    const char *prefix = samply_is_allowed()
                             ? ""
                             : "unshare -m sh -c 'echo 1 >paranoid && mount --bind paranoid "
                               "/proc/sys/kernel/perf_event_paranoid && exec \"$@\"' - ";
    return start_program(ON_PROFILER_CPU "%ssamply record --save-only -r 997 -o samply.json -p %d "
                                         ">/dev/null 2>&1",
                         prefix, target);
}

void interrupt_program(pid_t pid)
{
    kill(pid, SIGINT);
    wait_program(pid);
}

void sleep_seconds(double seconds)
{
    g_usleep((gulong)(seconds * G_USEC_PER_SEC));
}
