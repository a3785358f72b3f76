// Calls functions a known number of times: target-probed JOB COUNT [FILE]. With a FILE, it says
// "ready" and waits until that exists. It prints a checksum, and fails if its own checks do.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

enum { THREADS = 4, STACK_SIZE = 1 << 16 };

static long count;
static const char *gate;
static _Atomic long checksum;

// These are in shapes_x86_64.c.
long jumps_to_entry(long turns);
long leaves_conditionally(long number);
long switches_or_leaves(long number, long (*other)(long));
long has_many_returns(long number);
long starts_with_avx(long number);
long library_work(long number);

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(uint64_t ns)
{
    for (uint64_t end = now_ns() + ns; now_ns() < end;)
        continue;
}

static void wait_at_gate(void)
{
    if (!gate)
        return;
    puts("ready");
    fflush(stdout);
    while (access(gate, F_OK) != 0)
        usleep(2000);
}

KEPT long leaf(long number)
{
    return number * 3 + 1;
}

KEPT long first_caller(long number)
{
    return leaf(number) + 1;
}

KEPT long second_caller(long number)
{
    long once = leaf(number);
    return leaf(once) + 1;
}

KEPT long both_callers(long number)
{
    long sum = first_caller(number);
    sum += second_caller(number);
    return sum + library_work(number);
}

static void calls(void)
{
    for (long i = 0; i < count; i++)
        checksum += both_callers(i);
}

static void *calls_in_thread(void *unused)
{
    calls();
    return unused;
}

static void threads(void)
{
    pthread_t others[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&others[i], NULL, calls_in_thread, NULL) != 0)
            exit(1);
    for (int i = 0; i < THREADS; i++)
        pthread_join(others[i], NULL);
}

KEPT pid_t fork_inside(void)
{
    pid_t child = fork();
    checksum++;
    return child;
}

static void forks(void)
{
    pid_t child = fork_inside();
    calls();
    if (child == 0)
        _exit(0);
    int status = 1;
    if (waitpid(child, &status, 0) != child || status != 0)
        exit(1);
}

KEPT long recurse(long depth)
{
    long below = depth > 1 ? recurse(depth - 1) : 0;
    __asm__ volatile("" : "+r"(below));
    return below + 1;
}

static void recursion(void)
{
    checksum += recurse(count);
}

KEPT int take_a_while(long us)
{
    spin((uint64_t)us * 1000);
    return 7;
}

KEPT int tail_caller(long us)
{
    return take_a_while(us + 1);
}

KEPT __attribute__((cold)) long rare(long number)
{
    return -number;
}

KEPT long has_cold_exit(long number)
{
    if (number % 10 == 0)
        return rare(number) * rare(number + 1);
    return number;
}

static void shapes(void)
{
    for (long i = 0; i < count; i++) {
        checksum += tail_caller(100) + has_cold_exit(i) + jumps_to_entry(3);
        checksum += leaves_conditionally(i % 2) + switches_or_leaves(i % 2, leaf);
        checksum += has_many_returns(i % 5);
        checksum += __builtin_cpu_supports("avx") ? starts_with_avx(i) : 0;
    }
}

static jmp_buf landing;

KEPT long may_jump(long number)
{
    if (number % 4 == 0)
        longjmp(landing, 1);
    return number;
}

static void long_jumps(void)
{
    for (volatile long i = 0; i < count; i++)
        if (!setjmp(landing))
            checksum += may_jump(i);
}

static ucontext_t contexts[3];

// Each coroutine is inside this while the other enters and leaves it.
KEPT long yield_inside(int self)
{
    swapcontext(&contexts[self], &contexts[0]);
    return self;
}

static void coroutine(int self)
{
    for (long i = 0; i < count; i++)
        checksum += yield_inside(self);
}

static void coroutines(void)
{
    static char stacks[2][STACK_SIZE];
    for (int i = 1; i <= 2; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i - 1], .ss_size = STACK_SIZE};
        contexts[i].uc_link = &contexts[0];
        makecontext(&contexts[i], (void (*)(void))coroutine, 1, i);
    }
    for (long i = 0; i < 2 * (count + 1); i++)
        swapcontext(&contexts[0], &contexts[1 + i % 2]);
}

// Any system call but these two kills the process.
static void sandboxed(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
        exit(1);
    calls();
}

static void copies(void)
{
    static char buffer[4096];
    volatile size_t size = 1000;
    for (long i = 0; i < count; i++)
        checksum += *(char *)memmove(buffer + 1, buffer, size);
}

// It is in this when the probes are armed.
KEPT long waits_inside(long first)
{
    if (first)
        wait_at_gate();
    return first + checksum;
}

static void mid_call(void)
{
    for (long i = 0; i <= count; i++)
        checksum += waits_inside(i == 0) & 1;
}

struct settings {
    unsigned low : 3;
    signed level : 5;
    long limit;
};

struct settings settings;
long turn;

KEPT int takes_values(int small, const struct settings *pointed)
{
    volatile int local = small * 2;
    checksum += local + (pointed != NULL); // the line with a local
    return -small;
}

static inline __attribute__((always_inline)) void always_inlined(long number)
{
    checksum += leaf(number); // the inlined line
}

static void values(void)
{
    for (long i = 0; i < count; i++) {
        turn = i;
        settings = (struct settings){.low = 7, .level = -3, .limit = 40};
        checksum += takes_values((int)(i % 10) - 2, i % 2 ? &settings : NULL);
        always_inlined(i);
        if (i % 2)
            always_inlined(-i);
    }
}

KEPT void step_a(void)
{
    checksum++;
}

KEPT void step_b(void)
{
    checksum += 2;
}

KEPT void step_c(void)
{
    checksum += 3;
}

// A, B, C and A, C by turns.
static void steps(void)
{
    for (long i = 0; i < count; i++) {
        step_a();
        if (i % 2)
            step_b();
        step_c();
    }
}

KEPT void usual_work(void)
{
    spin(300000);
}

KEPT void rare_trouble(void)
{
    spin(40000000);
}

KEPT long serve(long number)
{
    (number % 100 == 99 ? rare_trouble : usual_work)();
    return number;
}

static void requests(void)
{
    for (long i = 0; i < count; i++)
        checksum += serve(i);
}

KEPT long runs_and_sleeps(void)
{
    spin(10000000);
    return usleep(30000) + 1;
}

static void sleeps(void)
{
    for (long i = 0; i < count; i++)
        checksum += runs_and_sleeps();
}

int main(int argc, char **argv)
{
#define JOB(function)                                                                              \
    {                                                                                              \
#function, function                                                                        \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } jobs[] = {JOB(calls),      JOB(threads),    JOB(forks),     JOB(recursion), JOB(shapes),
                JOB(long_jumps), JOB(coroutines), JOB(sandboxed), JOB(copies),    JOB(mid_call),
                JOB(values),     JOB(steps),      JOB(requests),  JOB(sleeps)};
    static char output[BUFSIZ];
    setvbuf(stdout, output, _IOFBF, sizeof output);
    for (size_t i = 0; argc > 2 && i < sizeof jobs / sizeof *jobs; i++) {
        if (strcmp(jobs[i].name, argv[1]) != 0)
            continue;
        count = strtol(argv[2], NULL, 10);
        gate = argv[3];
        if (jobs[i].run != mid_call)
            wait_at_gate();
        jobs[i].run();
        printf("%ld\n", checksum);
        fflush(stdout);
        _exit(0);
    }
    return 2;
}
