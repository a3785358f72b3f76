// Lines and inlined frames, from every form that debug information comes in.
#include "tests/unit/names/modules.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEPARATE "objcopy --only-keep-debug $p $p.dbg && strip $p && "
#define LINKED SEPARATE "objcopy --add-gnu-debuglink=$p.dbg $p && "
#define BY_BUILD_ID                                                                                \
    "id=$(readelf -n $p | awk '/Build ID/ { print $3 }') && mkdir -p debug/.build-id/${id:0:2} "   \
    "&& "                                                                                          \
    "mv $p.dbg debug/.build-id/${id:0:2}/${id:2}.debug"
#define DWZ "cp $p $p.2 && dwz -m $p.common $p $p.2"

typedef struct {
    const char *compiler;
    const char *steps;  // that change the program $p
    const char *notice; // part of the one that is expected
} Form;

// Returns the program's name. An unchanged copy is "plain".
static char *build_form(const Form *form)
{
    static int count;
    char *name = g_strdup_printf("shapes%d", count++);
    print_message("%s; %.60s\n", form->compiler, form->steps);
    build_shapes(form->compiler, name);
    g_free(shell_output("p=%s; cp $p plain && %s", name, *form->steps ? form->steps : "true"));
    return name;
}

static bool has_leaf_frames(const GPtrArray *frames)
{
    g_autofree char *expected = g_strdup_printf(
        "inlined_leaf\t" NAMES_TARGETS "/shapes.h:%u\ninlined_middle\t" NAMES_TARGETS
        "/shapes.c:%u\n\t" NAMES_TARGETS "/shapes.c:%u\n",
        marked_line("shapes.h", "leaf"), marked_line("shapes.c", "middle"),
        marked_line("shapes.c", "host"));
    for (guint i = 0; i < frames->len; i++) {
        if (g_strcmp0(frames->pdata[i], expected) == 0)
            return true;
    }
    return false;
}

static bool finds_leaf(Lab *lab, Module *module)
{
    g_autoptr(GArray) addresses = pick_addresses(module, 10000);
    g_autoptr(GPtrArray) frames = resolve_frames(lab, module, addresses);
    return has_leaf_frames(frames);
}

static void check_forms(const Form *forms, size_t count)
{
    for (const Form *form = forms; form < forms + count; form++) {
        g_autofree char *name = build_form(form);
        g_auto(Lab) lab = lab_new("debug", false);
        Module *module = lab_open(&lab, name);
        g_autoptr(GArray) addresses = pick_addresses(module, 10000);
        g_autoptr(GPtrArray) frames = resolve_frames(&lab, module, addresses);
        if (form->notice) {
            assert_one_notice(&lab, form->notice);
            continue;
        }
        assert_no_notice(&lab);
        assert_true(has_leaf_frames(frames));
        assert_name(module, address_of("plain", "after_exported", 0), "after_exported");
        // llvm-symbolizer 14 misreads GCC's split units, so it is given the same code unsplit.
        if (strstr(form->compiler, " -gsplit-dwarf")) {
            g_autofree char *unsplit = g_strconcat(form->compiler, " -gno-split-dwarf", NULL);
            build_shapes(unsplit, "plain");
        }
        assert_int_equal(count_disagreements("plain", addresses, frames), 0);
    }
}

static void every_toolchain_gives_the_same_lines(G_GNUC_UNUSED void **state)
{
    static const Form forms[] = {
        {"gcc -gdwarf-5", "", NULL},
        {"gcc -gdwarf-4 -fuse-ld=gold -no-pie", "", NULL},
        {"gcc -gdwarf-3", "", NULL},
        {"gcc -g -gdwarf64 -fuse-ld=mold", "", NULL},
        {"gcc -g -flto", "", NULL},
        {"clang -gdwarf-5 -fuse-ld=lld -ffunction-sections -Wl,--gc-sections", "", NULL},
        {"clang -gdwarf-4", "", NULL},
        {"gcc -g -gz=zlib", "", NULL},
        {"gcc -g", "objcopy --compress-debug-sections=zlib-gnu $p", NULL},
        {"gcc -g", "objcopy --compress-debug-sections=zstd $p", NULL},
    };
    check_forms(forms, G_N_ELEMENTS(forms));
}

static void separate_files_give_the_same_lines(G_GNUC_UNUSED void **state)
{
    static const Form forms[] = {
        {"gcc -g", SEPARATE BY_BUILD_ID, NULL},
        {"gcc -g", LINKED "true", NULL},
        {"gcc -g", "mkdir -p debug && cp $p debug && strip $p", NULL},
        {"gcc -g -Wl,--build-id=none",
         LINKED "mkdir -p .debug && cp $p.dbg .debug && echo stale >> $p.dbg", NULL},
        {"gcc -gdwarf-5", DWZ, NULL},
        {"gcc -gdwarf-4", DWZ " && " LINKED "mv $p.common debug", NULL},
        {"gcc -gdwarf-5 -gsplit-dwarf", "", NULL},
        {"gcc -gdwarf-4 -gsplit-dwarf", "mv $p-*.dwo debug", NULL},
        {"clang -gdwarf-5 -gsplit-dwarf", "", NULL},
        {"clang -gdwarf-4 -gsplit-dwarf", "llvm-dwp -e $p -o $p.dwp && rm *.dwo", NULL},
        {"clang -gdwarf-5 -gsplit-dwarf", "llvm-dwp -e $p -o $p.dwp && rm *.dwo", NULL},
    };
    check_forms(forms, G_N_ELEMENTS(forms));
}

static void what_is_missing_gets_one_notice(G_GNUC_UNUSED void **state)
{
    static const Form forms[] = {
        {"gcc -g -Wl,--build-id=0x1234", LINKED "cp /proc/$PPID/exe $p.dbg",
         "is from another build"},
        {"gcc -g -Wl,--build-id=0x1235", LINKED "truncate -s 2000 $p.dbg",
         "is corrupt or cut short"},
        {"gcc -g", DWZ " && rm $p.common", "dwz file"},
        {"gcc -g -gsplit-dwarf", "rm *.dwo", ".dwo is not there"},
    };
    check_forms(forms, G_N_ELEMENTS(forms));
}

static void this_program_gives_the_same_lines(G_GNUC_UNUSED void **state)
{
    g_auto(Lab) lab = lab_new(NULL, false);
    Module *module = lab_open(&lab, "/proc/self/exe");
    g_autoptr(GArray) addresses = pick_addresses(module, 3000);
    g_autoptr(GPtrArray) frames = resolve_frames(&lab, module, addresses);
    g_autofree char *path = g_file_read_link("/proc/self/exe", NULL);
    assert_int_equal(count_disagreements(path, addresses, frames), 0);
}

static void keep_first_frame(void *first, G_GNUC_UNUSED size_t index, const SourceFrame *frames,
                             size_t count)
{
    if (count > 1)
        *(Symbol *)first = (Symbol){.name = g_strdup(frames->function), .variant = frames->variant};
}

static void inlined_copy_is_named_like_its_function(G_GNUC_UNUSED void **state)
{
    g_free(shell_output(
        "echo 'volatile int sink; namespace { inline __attribute__((always_inline)) void step(int "
        "n) "
        "{ sink = n; } } void (*kept)(int) = step; extern \"C\" void host(int n) { step(n); } "
        "int main() {}' | g++ -O2 -g -fno-ipa-icf -fcf-protection=none -xc++ - -o copies"));
    g_auto(Lab) lab = lab_new(NULL, false);
    g_auto(Symbol) inlined = {0};
    line_resolver_resolve(lab.resolver, lab_open(&lab, "copies"),
                          (uint64_t[]){address_of("copies", "host", 0)}, 1, keep_first_frame,
                          &inlined);
    assert_string_equal(inlined.name, "(anonymous namespace)::step(int)");
    assert_int_equal(inlined.variant, 0);
}

static unsigned free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    close(fd);
    return ntohs(address.sin_port);
}

static void debuginfod_is_asked_only_when_wanted(G_GNUC_UNUSED void **state)
{
    // The debuginfod program cannot be kept to loopback, but its protocol is files over HTTP.
    g_autofree char *name = build_form(&(Form){
        "gcc -g -Wl,--build-id=0xabcdef01",
        SEPARATE "mkdir -p served/buildid/abcdef01 && mv $p.dbg served/buildid/abcdef01/debuginfo",
        NULL});
    unsigned port = free_port();
    pid_t server = start_ready_program(
        "python3 -u -m http.server -b 127.0.0.1 -d served %u 2> requests", port);
    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%u", port);
    g_autofree char *cache = g_build_filename(scratch_dir(), "cache", NULL);
    g_setenv("DEBUGINFOD_URLS", url, TRUE);
    g_setenv("DEBUGINFOD_CACHE_PATH", cache, TRUE);
    g_setenv("no_proxy", "127.0.0.1", TRUE);

    g_auto(Lab) offline = lab_new(NULL, false);
    assert_false(finds_leaf(&offline, lab_open(&offline, name)));
    g_free(shell_output("! grep GET requests"));
    g_auto(Lab) online = lab_new(NULL, true);
    assert_name(lab_open(&online, name), address_of("plain", "after_exported", 0),
                "after_exported");
    assert_true(finds_leaf(&online, lab_open(&online, name)));
    assert_no_notice(&online);
    g_unsetenv("DEBUGINFOD_URLS");
    kill_program(server);
}

static pid_t find_child(void)
{
    g_autofree char *text = shell_output("pgrep -n -P %d -x ptop-lines", getpid());
    pid_t pid = (pid_t)strtol(text, NULL, 10);
    assert_true(pid > 0);
    return pid;
}

static void killed_child_is_replaced_and_hung_one_costs_a_module(G_GNUC_UNUSED void **state)
{
    g_autofree char *name = build_form(&(Form){"gcc -g", "", NULL});
    g_auto(Lab) lab = lab_new(NULL, false);
    Module *module = lab_open(&lab, name);
    assert_true(finds_leaf(&lab, module));
    uint64_t cpu_ns = line_resolver_cpu_ns(lab.resolver);
    kill(find_child(), SIGKILL);
    assert_true(finds_leaf(&lab, module));
    assert_no_notice(&lab);
    assert_true(cpu_ns > 0 && line_resolver_cpu_ns(lab.resolver) > cpu_ns);

    kill(find_child(), SIGSTOP);
    line_resolver_set_timeout(lab.resolver, 100);
    assert_false(finds_leaf(&lab, module));
    assert_one_notice(&lab, "took too long");
    line_resolver_set_timeout(lab.resolver, 60000);
    assert_false(finds_leaf(&lab, module));
    assert_true(finds_leaf(&lab, lab_open(&lab, "plain")));
}

static void *cancel_soon(void *resolver)
{
    g_usleep(50000);
    line_resolver_cancel(resolver);
    return NULL;
}

static void cancel_ends_a_waiting_call(G_GNUC_UNUSED void **state)
{
    g_autofree char *name = build_form(&(Form){"gcc -g", "", NULL});
    g_auto(Lab) lab = lab_new(NULL, false);
    Module *module = lab_open(&lab, name);
    assert_true(finds_leaf(&lab, module));
    kill(find_child(), SIGSTOP);
    GThread *thread = g_thread_new("cancel", cancel_soon, lab.resolver);
    assert_false(finds_leaf(&lab, module));
    g_thread_join(thread);
    assert_no_notice(&lab);
}

int main(int argc, char **argv)
{
    line_resolver_serve_if_child(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_toolchain_gives_the_same_lines),
        cmocka_unit_test(separate_files_give_the_same_lines),
        cmocka_unit_test(what_is_missing_gets_one_notice),
        cmocka_unit_test(this_program_gives_the_same_lines),
        cmocka_unit_test(inlined_copy_is_named_like_its_function),
        cmocka_unit_test(debuginfod_is_asked_only_when_wanted),
        cmocka_unit_test(killed_child_is_replaced_and_hung_one_costs_a_module),
        cmocka_unit_test(cancel_ends_a_waiting_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
