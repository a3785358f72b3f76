// Spins for ever in the kind of stack that its argument names.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#define FUNCTION __attribute__((noinline, used))
// Keeps the call before it from becoming a jump.
#define THEN_RETURN() __asm__ volatile("" ::: "memory")

static char *volatile escape;
static volatile int running = 1;
static _Alignas(16) char other_stack[1 << 16];

void without_table(void);
void pointing_at_itself(void);
void run_on(void (*function)(void), void *stack);
#define ASSEMBLY(name, code)                                                                       \
    ".type " #name ", @function\n" #name ":\n" code "\n.size " #name ", . - " #name "\n"
__asm__(".text\n" ASSEMBLY(without_table, "push %rbp; push %rbx; mov $100000, %ebp\n"
                                          "1: dec %ebp; jnz 1b; pop %rbx; pop %rbp; ret"));
__asm__(".text\n" ASSEMBLY(pointing_at_itself, "push %rbp; mov %rsp, %rbp; mov %rbp, (%rbp)\n"
                                               "lea 1f(%rip), %rax; mov %rax, 8(%rbp); 1: jmp 1b"));
__asm__(".text\n" ASSEMBLY(run_on, "mov %rsi, %rsp; mov %rsi, %rbp; call *%rdi; ud2"));

FUNCTION static void spin(void)
{
    for (int i = 0; i < 100000; i++)
        THEN_RETURN();
}

FUNCTION static void spin_for_ever(void)
{
    while (running)
        spin();
}

// Some CPUs never take an interrupt in a stub, so this makes the stub jump to itself.
FUNCTION static void plt(void)
{
    enum { JUMP_SIZE = 6 };
    char *stub;
    __asm__("lea labs@PLT(%%rip), %0" : "=r"(stub));
    char *jump = memmem(stub, 16, "\xff\x25", 2);
    int distance;
    memcpy(&distance, jump + 2, sizeof distance);
    char **slot = (char **)(jump + JUMP_SIZE + distance);
    mprotect((void *)((size_t)slot & ~(size_t)4095), 4096, PROT_READ | PROT_WRITE);
    *slot = stub;
    __asm__ volatile("call labs@PLT; ud2" ::: "memory");
}

FUNCTION static void vdso(void)
{
    struct timespec now;
    while (running)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

FUNCTION static void handler(int number)
{
    (void)number;
    spin_for_ever();
    THEN_RETURN();
}

// The signal comes on its first instruction.
FUNCTION __attribute__((naked)) static void interrupted(void)
{
    __asm__("ud2");
}

FUNCTION static void take_signal(int flags)
{
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGILL, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    interrupted();
    THEN_RETURN();
}

FUNCTION static void same_stack_signal(void)
{
    take_signal(0);
}

FUNCTION static void other_stack_signal(void)
{
    take_signal(SA_ONSTACK);
}

FUNCTION __attribute__((noreturn)) static void realigned(size_t size)
{
    _Alignas(128) char aligned[128];
    char varying[size];
    escape = aligned;
    escape = varying;
    spin_for_ever();
    abort();
}

FUNCTION static void ends_in_call(void)
{
    realigned((size_t)running * 100);
}

FUNCTION static void assembly(void)
{
    while (running)
        without_table();
}

FUNCTION static void jit(void)
{
    // push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *page =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    while (running)
        ((void (*)(void (*)(void)))page)(spin);
}

// What earlier calls might have left behind.
static void fill_with_junk(void)
{
    void **words = (void **)other_stack;
    for (size_t i = 0; i < sizeof other_stack / sizeof *words; i++)
        words[i] = i % 2 ? __builtin_return_address(0) : &words[i + 2];
}

FUNCTION static void context(void)
{
    ucontext_t coroutine;
    getcontext(&coroutine);
    fill_with_junk();
    coroutine.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack / 2};
    makecontext(&coroutine, spin_for_ever, 0);
    setcontext(&coroutine);
}

FUNCTION static void junk(void)
{
    fill_with_junk();
    run_on(spin_for_ever, other_stack + sizeof other_stack / 2);
}

FUNCTION static void large_frame(void)
{
    char buffer[128 << 10];
    memset(buffer, 0, sizeof buffer);
    escape = buffer;
    spin_for_ever();
    escape = NULL;
}

FUNCTION static void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        spin_for_ever();
    THEN_RETURN();
}

FUNCTION static void recursion(void)
{
    recurse(10000);
}

FUNCTION static void descend(int depth, void (*work)(void))
{
    char buffer[4000];
    memset(buffer, 0, sizeof buffer);
    escape = buffer;
    if (depth > 1)
        descend(depth - 1, work);
    else
        work();
    escape = NULL;
}

FUNCTION static void spin_for_50_ms(void)
{
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do {
        spin();
        clock_gettime(CLOCK_MONOTONIC, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 50000000);
}

// Two stacks of 400 KB that differ only at both ends.
#define DEEP_CALLER(side, value)                                                                   \
    FUNCTION static void inner_##side(void)                                                        \
    {                                                                                              \
        spin_for_50_ms();                                                                          \
        running = value;                                                                           \
    }                                                                                              \
    FUNCTION static void outer_##side(void)                                                        \
    {                                                                                              \
        descend(100, inner_##side);                                                                \
        running = value;                                                                           \
    }
DEEP_CALLER(left, 1)
DEEP_CALLER(right, 2)

FUNCTION static void changing_caller(void)
{
    while (running) {
        outer_left();
        outer_right();
    }
}

FUNCTION static void *thread_main(void *unused)
{
    spin_for_ever();
    THEN_RETURN();
    return unused;
}

FUNCTION static void thread(void)
{
    pthread_t other;
    pthread_create(&other, NULL, thread_main, NULL);
    pthread_exit(NULL);
}

int main(int argc, char **argv)
{
#define KIND(function)                                                                             \
    {                                                                                              \
#function, function                                                                        \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {KIND(plt),
                 KIND(vdso),
                 KIND(same_stack_signal),
                 KIND(other_stack_signal),
                 KIND(ends_in_call),
                 KIND(assembly),
                 KIND(jit),
                 KIND(context),
                 KIND(junk),
                 KIND(pointing_at_itself),
                 KIND(large_frame),
                 KIND(recursion),
                 KIND(changing_caller),
                 KIND(thread)};
    for (size_t i = 0; argc > 1 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) == 0 && puts("ready") >= 0 && fflush(stdout) == 0)
            kinds[i].run();
    }
    return 2;
}
