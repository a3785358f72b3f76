// Runs each kind of frame once, for a tracer that steps through it from the SIGSTOP on.
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, used))

static volatile long sink;
static char *volatile escape;

FUNCTION static void leaf(long value)
{
    sink += value;
}

FUNCTION static void many_registers(void)
{
    long a = sink, b = sink, c = sink, d = sink, e = sink, f = sink;
    __asm__ volatile("xor %%ebx, %%ebx" ::: "rbx", "r12", "r13", "r14", "r15");
    leaf(a);
    sink = a * b + c * d + e * f;
}

FUNCTION static void with_alloca(size_t size)
{
    escape = alloca(size);
    many_registers();
    escape = NULL;
}

FUNCTION static void realigned(size_t size)
{
    _Alignas(128) char aligned[128];
    char varying[size];
    escape = aligned;
    escape = varying;
    with_alloca(size);
    escape = NULL;
}

FUNCTION static void large_frame(void)
{
    char buffer[128 << 10];
    escape = buffer;
    leaf(1);
    escape = NULL;
}

FUNCTION static void recurse(int depth)
{
    if (depth > 0)
        recurse(depth - 1);
    sink += depth;
}

FUNCTION static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

FUNCTION static void library_calls(void)
{
    int numbers[] = {3, 1, 2};
    struct timespec now;
    for (int round = 0; round < 2; round++) {
        qsort(numbers, 3, sizeof *numbers, compare);
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

FUNCTION static void handler(int number)
{
    leaf(number);
    sink++;
}

FUNCTION __attribute__((noreturn)) static void finish(void)
{
    leaf(1);
    _exit(0);
}

FUNCTION static void ends_in_call(void)
{
    leaf(1);
    finish();
}

int main(int argc, char **argv)
{
    static char other_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    size_t size = strlen(argv[0]) + (size_t)argc;
    kill(getpid(), SIGSTOP);
    realigned(size);
    large_frame();
    recurse(argc + 2);
    library_calls();
#ifndef RETURNS
    ends_in_call();
#endif
    return 0;
}
