// Unwinds a program at every instruction, and compares with the calls that it was seen to make and
// with libunwind-ptrace.
#include "sampler/ptrace/stopped_thread.h"
#include "sampler/unwind/stack_reader.h"
#include "sampler/unwind/walker.h"
#include "tests/support/programs.h"
#include "tests/targets/unwind/edits.h"

#include <libunwind-ptrace.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_STEPS 10000
#define NO_TABLES "-DRETURNS -fno-asynchronous-unwind-tables -fno-unwind-tables"

typedef struct {
    const char *compiler, *flags;
    const char *afterwards; // a command that edits the program
    bool with_libunwind;    // which cannot read every kind of file
    bool from_first_instruction;
    bool as_if_blocked; // frames are also found from the stack pointer alone
    unsigned may_truncate_percent;
} Build;

// A return address, and where on the stack it lies.
typedef struct {
    uint64_t slot, address;
    bool after_call;
} Call;

typedef struct {
    const Build *build;
    pid_t pid;
    AddressSpace *space;
    Walker *walker;
    unw_addr_space_t oracle;
    void *oracle_thread;
    GArray *calls;
    Registers registers;
    size_t steps, truncated, compared;
} Stepper;

static bool is_at(const Stepper *stepper, Frame frame, uint64_t address)
{
    const Region *region = address_space_find(stepper->space, address);
    return region && region->id == frame.module && address - region->bias == frame.address;
}

static void fail_at(const Stepper *stepper, Walk walk, const char *what)
{
    uint64_t address = 0;
    Module *module =
        address_space_resolve(stepper->space, stepper->registers.value[REGISTER_PC], &address);
    fail_msg("%s at %s+%#lx: %zu frames, the last at %#lx", what, module_path(module), address,
             walk.depth, walk.frames[walk.depth - 1].address);
}

static void compare_with_calls(const Stepper *stepper, Walk walk)
{
    const GArray *calls = stepper->calls;
    if (walk.end == WALK_COMPLETE && walk.depth <= calls->len)
        fail_at(stepper, walk, "a false root");
    for (size_t i = 1; i < walk.depth && i <= calls->len; i++) {
        Call call = g_array_index(calls, Call, calls->len - i);
        if (!is_at(stepper, walk.frames[i], call.address - call.after_call))
            fail_at(stepper, walk, "a wrong caller");
    }
}

static void compare_with_libunwind(Stepper *stepper, Walk walk)
{
    uint64_t address;
    Module *module =
        address_space_resolve(stepper->space, stepper->registers.value[REGISTER_PC], &address);
    if (strcmp(module_path(module), "[vdso]") == 0)
        return;
    unw_cursor_t cursor;
    assert_int_equal(unw_init_remote(&cursor, stepper->oracle, stepper->oracle_thread), 0);
    size_t depth = 0;
    int stepped = 1;
    for (; stepped > 0; stepped = unw_step(&cursor), depth++) {
        unw_word_t pc = 0;
        unw_proc_info_t info;
        unw_get_reg(&cursor, UNW_REG_IP, &pc);
        if (depth == walk.depth ||
            !(is_at(stepper, walk.frames[depth], pc - 1) || is_at(stepper, walk.frames[depth], pc)))
            fail_at(stepper, walk, "libunwind disagrees");
        // Without call-frame information it guesses.
        if (unw_get_proc_info(&cursor, &info) != 0 || info.end_ip - info.start_ip <= 1)
            return;
    }
    stepper->compared += stepped == 0 && depth == walk.depth;
}

static Walk walk_now(Stepper *stepper, uint32_t known)
{
    static uint8_t stack[4096];
    Capture capture = {.pid = stepper->pid,
                       .tid = stepper->pid,
                       .registers = stepper->registers,
                       .stack = stack,
                       .at_rest = true};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        capture.registers.value[i] *= known >> i & 1;
    capture.registers.known = known;
    capture.stack_size =
        read_process(stepper->pid, capture.registers.value[REGISTER_SP], stack, sizeof stack);
    Walk walk = walker_walk(stepper->walker, stepper->space, &capture);
    if (!walk.left_mappings)
        return walk;
    assert_true(address_space_read_maps(stepper->space, NULL));
    return walker_walk(stepper->walker, stepper->space, &capture);
}

static void check(Stepper *stepper)
{
    if (stepper->build->as_if_blocked)
        compare_with_calls(stepper, walk_now(stepper, 1 << REGISTER_SP | 1 << REGISTER_PC));
    Walk walk = walk_now(stepper, ALL_REGISTERS);
    compare_with_calls(stepper, walk);
    if (walk.end != WALK_COMPLETE && !stepper->build->may_truncate_percent)
        fail_at(stepper, walk, "truncated");
    stepper->truncated += walk.end != WALK_COMPLETE;
    if (stepper->build->with_libunwind)
        compare_with_libunwind(stepper, walk);
}

static void note_calls(Stepper *stepper, const Registers *before, bool signalled)
{
    uint64_t sp = stepper->registers.value[REGISTER_SP], top = 0;
    GArray *calls = stepper->calls;
    while (calls->len && g_array_index(calls, Call, calls->len - 1).slot < sp)
        g_array_set_size(calls, calls->len - 1);
    read_process(stepper->pid, sp, &top, sizeof top);
    if (signalled) {
        Call frames[] = {{sp + 8, before->value[REGISTER_PC], false}, {sp, top, false}};
        g_array_append_vals(calls, frames, 2);
    } else if (sp == before->value[REGISTER_SP] - 8 && top - before->value[REGISTER_PC] - 2 < 8 &&
               stepper->registers.value[REGISTER_PC] - before->value[REGISTER_PC] - 1 >=
                   top - before->value[REGISTER_PC]) {
        g_array_append_vals(calls, &(Call){sp, top, true}, 1);
    }
}

static bool in_handler(const Stepper *stepper)
{
    for (guint i = 0; i < stepper->calls->len; i++) {
        if (!g_array_index(stepper->calls, Call, i).after_call)
            return true;
    }
    return false;
}

// A signal comes on the first instruction of each function, every other time on another stack.
static int choose_signal(const Stepper *stepper, guint calls_before)
{
    if (stepper->build->from_first_instruction || stepper->calls->len <= calls_before ||
        in_handler(stepper))
        return 0;
    return stepper->steps % 2 ? SIGUSR1 : SIGUSR2;
}

static void step_to_exit(Stepper *stepper)
{
    assert_true(stopped_thread_take_registers(stepper->pid, &stepper->registers));
    for (int signal = 0, status = 0;; stepper->steps++) {
        check(stepper);
        Registers before = stepper->registers;
        guint calls_before = stepper->calls->len;
        assert_int_equal(ptrace(PTRACE_SINGLESTEP, stepper->pid, NULL, (long)signal), 0);
        assert_int_equal(waitpid(stepper->pid, &status, 0), stepper->pid);
        if (!WIFSTOPPED(status))
            return assert_int_equal(status, 0);
        if (stepper->steps == MOST_STEPS) {
            kill_program(stepper->pid);
            return;
        }
        assert_true(stopped_thread_take_registers(stepper->pid, &stepper->registers));
        note_calls(stepper, &before, signal);
        signal = choose_signal(stepper, calls_before);
    }
}

static pid_t start_stopped(const Build *build)
{
    g_free(
        shell_output("rm -f program*; %s -O2 %s %s/tests/targets/unwind/stepped.c -o program && %s",
                     build->compiler, build->flags, SOURCE_ROOT,
                     build->afterwards ? build->afterwards : "true"));
    pid_t pid = fork();
    if (pid == 0) {
        setpgid(0, 0);
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execve("./program", (char *[]){"program", NULL}, (char *[]){NULL});
        _exit(127);
    }
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    ptrace(PTRACE_SETOPTIONS, pid, NULL, (long)PTRACE_O_EXITKILL);
    if (!build->from_first_instruction) {
        ptrace(PTRACE_CONT, pid, NULL, NULL);
        assert_int_equal(waitpid(pid, NULL, 0), pid);
    }
    return pid;
}

static void unwinds_at_every_instruction(void **state)
{
    const Build *build = *state;
    if (!have_program(build->compiler))
        skip_because("its compiler is not installed");
    g_autoptr(ModuleSet) modules = module_set_new(&(ModuleSetOptions){0});
    pid_t pid = start_stopped(build);
    g_autoptr(AddressSpace) space = address_space_new(modules, pid);
    g_autoptr(Walker) walker = walker_new(100);
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(Call));
    Stepper stepper = {.build = build,
                       .pid = pid,
                       .space = space,
                       .walker = walker,
                       .oracle = unw_create_addr_space(&_UPT_accessors, 0),
                       .oracle_thread = _UPT_create(pid),
                       .calls = calls};
    step_to_exit(&stepper);
    _UPT_destroy(stepper.oracle_thread);
    unw_destroy_addr_space(stepper.oracle);

    print_message("%zu steps, %zu truncated, %zu confirmed by libunwind\n", stepper.steps,
                  stepper.truncated, stepper.compared);
    assert_true(stepper.steps > 500);
    assert_true(100 * stepper.truncated <= build->may_truncate_percent * stepper.steps);
    if (build->with_libunwind)
        assert_true(stepper.compared > stepper.steps * 8 / 10);
}

#define BUILD(name, ...)                                                                           \
    {                                                                                              \
        name, unwinds_at_every_instruction, NULL, NULL, &(Build)                                   \
        {                                                                                          \
            .compiler = __VA_ARGS__                                                                \
        }                                                                                          \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        BUILD("gcc, lazy binding", "gcc", "-Wl,-z,lazy", .with_libunwind = true),
        BUILD("gcc -O0", "gcc", "-O0", .with_libunwind = true, .as_if_blocked = true),
        BUILD("gcc, not PIE, -z now", "gcc", "-no-pie -Wl,-z,now", .with_libunwind = true),
        BUILD("clang", "clang", "", .with_libunwind = true),
        BUILD("frame pointers", "clang", "-fno-omit-frame-pointer", .as_if_blocked = true),
        BUILD("hardened", "gcc", "-fcf-protection -fstack-clash-protection -Wl,-z,ibtplt"),
        BUILD("gold", "gcc", "-fuse-ld=gold"),
        BUILD("lld", "clang", "-fuse-ld=lld"),
        BUILD("lld, hardened", "clang", "-fuse-ld=lld -fcf-protection -Wl,-z,force-ibt"),
        BUILD("mold", "clang", "-fuse-ld=mold"),
        BUILD("static", "gcc", "-static"),
        BUILD("static PIE", "gcc", "-static-pie"),
        BUILD("no .eh_frame_hdr", "gcc", "-Wl,--no-eh-frame-hdr"),
        BUILD("no search table", "gcc", "", DROP_SEARCH_TABLE),
        BUILD("no section headers", "gcc", "", "llvm-objcopy --strip-sections program"),
        BUILD("separate .debug_frame", "gcc", "-g -fno-asynchronous-unwind-tables",
              SEPARATE_DEBUG_FILE),
        BUILD("no tables", "clang", NO_TABLES),
        BUILD("no tables, frame pointers", "gcc", NO_TABLES " -fno-omit-frame-pointer",
              .may_truncate_percent = 4),
        BUILD("musl", "musl-gcc", "-s", .may_truncate_percent = 2),
        BUILD("musl, static", "musl-gcc", "-static -s", .may_truncate_percent = 2),
        BUILD("from the first instruction", "gcc", "-DRETURNS", .from_first_instruction = true),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
