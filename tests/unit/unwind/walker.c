// Walks stacks that are arrays, through functions of this very program.
#include "sampler/unwind/walker.h"
#include "sampler/unwind/expression.h"
#include "tests/support/programs.h"

#include <dwarf.h>
#include <sys/mman.h>
#include <unistd.h>

// Each label marks a return address.
__asm__(".text\n"
        "root: .cfi_startproc; .cfi_undefined rip; call root; in_root: hlt; .cfi_endproc\n"
        "small: .cfi_startproc; push %rax; .cfi_def_cfa_offset 16; call small\n"
        "in_small: call small; also_in_small: hlt; .cfi_endproc\n"
        "other: .cfi_startproc; push %rax; .cfi_def_cfa_offset 16; call other\n"
        "in_other: hlt; not_after_call: hlt; .cfi_endproc\n"
        "framed: .cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
        "mov %rsp, %rbp; .cfi_def_cfa_register rbp; sub $16, %rsp; call framed\n"
        "in_framed: hlt; .cfi_endproc\n"
        "on_rbx: .cfi_startproc; .cfi_def_cfa rbx, 16; call on_rbx; in_on_rbx: hlt; .cfi_endproc\n"
        "saves_rbx: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16\n"
        "call saves_rbx; in_saves_rbx: hlt; .cfi_endproc\n"
        ".fill 16, 1, 0xcc; spins_without_table: jmp spins_without_table\n");
extern const char in_root[], in_small[], also_in_small[], in_other[], not_after_call[], in_framed[],
    in_on_rbx[], in_saves_rbx[], spins_without_table[];

#define AT(pointer) ((uint64_t)(pointer))
#define DEEP 2000

static ModuleSet *modules;
static AddressSpace *space;
static Walker *walker;
static uint8_t *jit;
static uint64_t stack[2 * DEEP + 2], copy[G_N_ELEMENTS(stack)];

static int set_up(G_GNUC_UNUSED void **state)
{
    // push %rbp; mov %rsp,%rbp; call; pop %rbp; ret
    static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xe8, 0, 0, 0, 0, 0x5d, 0xc3};
    jit = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(jit, code, sizeof code);
    modules = module_set_new(&(ModuleSetOptions){0});
    space = address_space_new(modules, getpid());
    walker = walker_new(2 * DEEP);
    return !address_space_read_maps(space, NULL);
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    walker_free(walker);
    address_space_free(space);
    module_set_free(modules);
    return 0;
}

// `stack` is the live stack, and the capture has a copy of its first words.
static Capture capture_at(const void *pc, const void *fp, size_t words)
{
    memcpy(copy, stack, sizeof stack);
    Capture capture = {.pid = getpid(),
                       .tid = getpid(),
                       .time_ns = monotonic_ns(),
                       .registers.known = ALL_REGISTERS,
                       .stack = (const uint8_t *)copy,
                       .stack_size = words * sizeof *copy};
    capture.registers.value[REGISTER_PC] = AT(pc);
    capture.registers.value[REGISTER_SP] = AT(stack);
    capture.registers.value[REGISTER_FP] = AT(fp);
    return capture;
}

#define FILL(...)                                                                                  \
    (memset(stack, 0x5a, sizeof stack),                                                            \
     memcpy(stack, (const void *[]){__VA_ARGS__}, sizeof((const void *[]){__VA_ARGS__})))
#define EXPECT(capture, end, ...) expect(capture, end, (const void *[]){__VA_ARGS__, NULL})

static void expect(Capture capture, WalkEnd end, const void **pcs)
{
    Walk walk = walker_walk(walker, space, &capture);
    size_t depth = 0;
    for (; pcs[depth] && depth < walk.depth; depth++) {
        uint64_t address = 0;
        Module *module = address_space_resolve(space, AT(pcs[depth]) - (depth > 0), &address);
        assert_int_equal(walk.frames[depth].module, module_id(module));
        assert_int_equal(walk.frames[depth].address, address);
    }
    assert_null(pcs[depth]);
    assert_int_equal(walk.depth, depth);
    assert_int_equal(walk.end, end);
}

static Capture whole(const void *pc, const void *fp)
{
    return capture_at(pc, fp, G_N_ELEMENTS(stack));
}

static void follows_both_kinds_of_frame(G_GNUC_UNUSED void **state)
{
    FILL(NULL, in_framed, in_other, in_other, NULL, in_root);
    EXPECT(whole(in_small, &stack[4]), WALK_COMPLETE, in_small, in_framed, in_root);
}

static void works_out_an_unknown_frame_pointer(G_GNUC_UNUSED void **state)
{
    FILL(NULL, in_framed, in_other, in_other, NULL, in_root);
    Capture blocked = capture_at(in_small, NULL, 0);
    blocked.registers.known = 1 << REGISTER_SP | 1 << REGISTER_PC;
    blocked.at_rest = true;
    EXPECT(blocked, WALK_COMPLETE, in_small, in_framed, in_root);
}

static void restores_a_register_that_an_outer_frame_needs(G_GNUC_UNUSED void **state)
{
    FILL(NULL, in_saves_rbx, &stack[6], in_on_rbx, in_other, in_other, NULL, in_root);
    EXPECT(whole(in_small, NULL), WALK_COMPLETE, in_small, in_saves_rbx, in_on_rbx, in_root);
}

static void follows_jit_code_at_each_instruction(G_GNUC_UNUSED void **state)
{
    FILL(jit + 9, NULL, in_root);
    EXPECT(whole(jit, &stack[1]), WALK_COMPLETE, jit, jit + 9, in_root);
    EXPECT(whole(jit + 10, &stack[1]), WALK_COMPLETE, jit + 10, jit + 9, in_root);
    FILL(&stack[2], jit + 9, NULL, in_root);
    EXPECT(whole(jit + 1, &stack[2]), WALK_COMPLETE, jit + 1, jit + 9, in_root);
    EXPECT(whole(jit + 4, stack), WALK_COMPLETE, jit + 4, jit + 9, in_root);
    EXPECT(whole(jit + 9, stack), WALK_COMPLETE, jit + 9, jit + 9, in_root);
}

static void invents_no_caller(G_GNUC_UNUSED void **state)
{
    FILL(stack, jit + 9);
    EXPECT(whole(jit + 4, stack), WALK_STUCK, jit + 4, jit + 9);
    FILL(stack, in_framed);
    EXPECT(whole(in_framed, stack), WALK_STUCK, in_framed, in_framed);
    FILL(NULL, not_after_call);
    EXPECT(whole(jit + 4, stack), WALK_STUCK, jit + 4);
    EXPECT(whole(jit + 4, (char *)stack + 3), WALK_STUCK, jit + 4);
    FILL(in_other, in_other, NULL, in_root);
    EXPECT(whole(spins_without_table, stack), WALK_STUCK, spins_without_table);
    FILL(NULL, stack);
    EXPECT(whole(in_small, NULL), WALK_STUCK, in_small);
}

static void marks_an_address_in_no_mapping(G_GNUC_UNUSED void **state)
{
    Capture capture = whole(stack, NULL);
    Walk walk = walker_walk(walker, space, &capture);
    assert_int_equal(walk.depth, 1);
    assert_int_equal(walk.frames[0].address, marker_frame(UNKNOWN_MARKER).address);
    assert_true(walk.left_mappings);
}

// Its time lies ahead, so that a loaded machine cannot make the join late.
static Capture deep_capture(size_t words)
{
    for (size_t i = 0; i < G_N_ELEMENTS(stack); i++)
        stack[i] = AT(in_small);
    stack[2 * DEEP + 1] = AT(in_root);
    Capture capture = capture_at(in_small, NULL, words);
    capture.time_ns += 60 * NS_PER_SECOND;
    return capture;
}

static void expect_end(Capture capture, WalkEnd end, size_t depth)
{
    Walk walk = walker_walk(walker, space, &capture);
    assert_int_equal(walk.end, end);
    assert_int_equal(walk.depth, depth);
}

static void joins_only_what_is_still_in_place(G_GNUC_UNUSED void **state)
{
    expect_end(deep_capture(0), WALK_JOINED, DEEP + 2);
    Capture capture = deep_capture(100);
    expect_end(capture, WALK_JOINED, DEEP + 2);
    stack[1] = AT(in_other);
    stack[99] = AT(also_in_small);
    expect_end(capture, WALK_JOINED, DEEP + 2);
    stack[99] = AT(in_other);
    expect_end(capture, WALK_TOO_LATE, 51);

    capture = deep_capture(100);
    stack[201] = AT(not_after_call);
    expect_end(capture, WALK_STUCK, 101);
    capture = deep_capture(100);
    capture.time_ns = monotonic_ns() - 30 * NS_PER_MS;
    expect_end(capture, WALK_TOO_LATE, 51);
    capture.at_rest = true;
    expect_end(capture, WALK_COMPLETE, DEEP + 2);
}

static void joins_late_only_what_has_long_stood(G_GNUC_UNUSED void **state)
{
    enum { ALL_BUT_THE_LAST = 2 * DEEP - 10 };
    Capture capture = deep_capture(G_N_ELEMENTS(stack));
    stack[2 * DEEP - 1] = copy[2 * DEEP - 1] = AT(in_other);
    capture.time_ns = monotonic_ns() - 10 * NS_PER_SECOND;
    expect_end(capture, WALK_COMPLETE, DEEP + 2);
    capture.stack_size = ALL_BUT_THE_LAST * sizeof *copy;
    capture.time_ns = monotonic_ns() - 10 * NS_PER_MS;
    expect_end(capture, WALK_JOINED, DEEP + 2);
    stack[2 * DEEP - 1] = AT(in_small);
    expect_end(capture, WALK_TOO_LATE, ALL_BUT_THE_LAST / 2 + 1);
    expect_end(capture, WALK_TOO_LATE, ALL_BUT_THE_LAST / 2 + 1);
}

static void stops_at_its_depth(G_GNUC_UNUSED void **state)
{
    g_autoptr(Walker) shallow = walker_new(10);
    Capture capture = deep_capture(100);
    Walk walk = walker_walk(shallow, space, &capture);
    assert_int_equal(walk.end, WALK_TOO_DEEP);
    assert_int_equal(walk.depth, 10);
}

static void maps_over_part_of_a_mapping(G_GNUC_UNUSED void **state)
{
    g_autoptr(AddressSpace) child = address_space_fork(space, getpid());
    uint64_t hole = AT(in_small), before = 0, after = 0;
    Module *program = address_space_resolve(space, hole + 1, &before);
    address_space_map(child, &(Mapping){.start = hole, .end = hole + 1, .path = "//anon"});
    assert_int_equal(module_kind(address_space_resolve(child, hole, &after)), MODULE_JIT);
    assert_ptr_equal(address_space_resolve(child, hole - 1, &after), program);
    assert_ptr_equal(address_space_resolve(child, hole + 1, &after), program);
    assert_int_equal(after, before);
    assert_ptr_equal(address_space_resolve(space, hole, &after), program);
}

// -1 if it fails.
static int64_t evaluate(const uint8_t *code, size_t size)
{
    FILL((void *)0x1234);
    Capture capture = whole(in_small, NULL);
    capture.registers.known &= ~1U;
    StackReader memory = {0};
    stack_reader_begin(&memory, &capture);
    CfiCell cell = {.expression = code, .expression_size = (uint16_t)size};
    uint64_t result;
    bool done = expression_evaluate(&cell, &capture.registers, &memory, NULL, &result);
    stack_reader_clear(&memory);
    return done ? (int64_t)result : -1;
}

#define EVALUATE(...) evaluate((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static void evaluates_expressions(G_GNUC_UNUSED void **state)
{
    assert_int_equal(EVALUATE(DW_OP_breg7, 0, DW_OP_deref, DW_OP_plus_uconst, 8), 0x123c);
    assert_int_equal(EVALUATE(DW_OP_breg7, 1, DW_OP_deref_size, 1), 0x12);
    assert_int_equal(EVALUATE(DW_OP_const2s, 0xfe, 0xff, DW_OP_lit3, DW_OP_mul, DW_OP_neg), 6);
    assert_int_equal(EVALUATE(DW_OP_lit5, DW_OP_lit2, DW_OP_lit7, DW_OP_rot, DW_OP_minus), 3);
    assert_int_equal(EVALUATE(DW_OP_lit1, DW_OP_lit9, DW_OP_swap, DW_OP_minus), 8);
    assert_int_equal(EVALUATE(DW_OP_lit4, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit5), 4);
    assert_int_equal(EVALUATE(DW_OP_breg0, 0), -1);
    assert_int_equal(EVALUATE(DW_OP_lit1, DW_OP_plus), -1);
    assert_int_equal(EVALUATE(DW_OP_lit1, DW_OP_skip, 0xfd, 0xff), -1);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        uint8_t code[8] = {DW_OP_lit1, DW_OP_lit2, DW_OP_lit3};
        for (size_t i = 3; i < sizeof code; i++)
            code[i] = (uint8_t)g_rand_int_range(random, 0, DW_OP_lit3);
        assert_int_equal(evaluate(code, sizeof code), evaluate(code, sizeof code));
    }
}

static void walk_everywhere(const Mapping *mapping, GRand *random)
{
    g_autoptr(ModuleSet) own_modules = module_set_new(&(ModuleSetOptions){0});
    g_autoptr(AddressSpace) own_space = address_space_new(own_modules, getpid());
    g_autoptr(Walker) own_walker = walker_new(20);
    assert_true(address_space_read_maps(own_space, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(stack); i++)
        stack[i] = mapping->start + g_rand_int(random) % (mapping->end - mapping->start);
    for (size_t i = 0; i < 50; i++) {
        Capture capture = whole((const void *)stack[i], &stack[i]);
        assert_in_range(walker_walk(own_walker, own_space, &capture).depth, 1, 20);
    }
}

static void survives_damaged_tables(G_GNUC_UNUSED void **state)
{
    g_free(shell_output("gcc -O2 %s/tests/targets/unwind/stepped.c -o sound", SOURCE_ROOT));
    g_autofree char *place = shell_output("readelf -lW sound | awk '/GNU_EH_FRAME/ {print $2}'");
    size_t tables = g_ascii_strtoull(place, NULL, 16);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 100; round++) {
        g_autofree char *bytes = NULL;
        size_t size = 0;
        assert_true(g_file_get_contents("sound", &bytes, &size, NULL));
        for (int i = 0; i < 12; i++)
            bytes[tables + g_rand_int(random) % 700] = (char)g_rand_int(random);
        FILE *file = fopen("damaged", "w+");
        assert_int_equal(fwrite(bytes, 1, size, file), size);
        fflush(file);
        void *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 4096);
        walk_everywhere(&(Mapping){.start = AT(code), .end = AT(code) + 1536}, random);
        munmap(code, 4096);
        fclose(file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_both_kinds_of_frame),
        cmocka_unit_test(works_out_an_unknown_frame_pointer),
        cmocka_unit_test(restores_a_register_that_an_outer_frame_needs),
        cmocka_unit_test(follows_jit_code_at_each_instruction),
        cmocka_unit_test(invents_no_caller),
        cmocka_unit_test(marks_an_address_in_no_mapping),
        cmocka_unit_test(joins_only_what_is_still_in_place),
        cmocka_unit_test(joins_late_only_what_has_long_stood),
        cmocka_unit_test(stops_at_its_depth),
        cmocka_unit_test(maps_over_part_of_a_mapping),
        cmocka_unit_test(evaluates_expressions),
        cmocka_unit_test(survives_damaged_tables),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
