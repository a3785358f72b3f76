// sensitive MODE: works until the file "finish" exists, then writes what it noticed to "noticed".
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#define FUNCTION __attribute__((noinline, used))
#define TIMEOUT_MS 2

static atomic_long received;

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

FUNCTION static void work(long nanoseconds)
{
    for (long until = now_ns() + nanoseconds; now_ns() < until;)
        ;
}

static int goes_on(void)
{
    return access("finish", F_OK) != 0;
}

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

// None of these calls is restarted by the kernel itself.
static void wait_in_calls(FILE *noticed)
{
    int poller = epoll_create1(0), sockets[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    struct timeval timeout = {.tv_usec = TIMEOUT_MS * 1000};
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    sigset_t none;
    sigemptyset(&none);
    long calls = 0, interrupted = 0, waited_ns = 0;
    for (say_ready(); goes_on(); calls++) {
        work(random() % 400000);
        long start = now_ns(), result;
        if (calls % 3 == 0)
            result = epoll_wait(poller, &(struct epoll_event){0}, 1, TIMEOUT_MS);
        else if (calls % 3 == 1)
            result = sigtimedwait(&none, NULL, &(struct timespec){.tv_nsec = TIMEOUT_MS * 1000000});
        else
            result = read(sockets[0], &(char){0}, 1);
        interrupted += result < 0 && errno == EINTR;
        waited_ns += now_ns() - start;
    }
    fprintf(noticed, "{\"calls\": %ld, \"interrupted\": %ld, \"mean_wait_us\": %ld}", calls,
            interrupted, waited_ns / 1000 / (calls + !calls));
}

static void count_signal(int number)
{
    (void)number;
    received++;
}

static void count_signals(FILE *noticed)
{
    long *sent = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = count_signal}, NULL);
    pid_t receiver = getpid(), sender = fork();
    if (sender == 0) {
        for (; goes_on(); usleep(50))
            *sent += sigqueue(receiver, SIGRTMIN, (union sigval){0}) == 0;
        _exit(0);
    }
    for (say_ready(); waitpid(sender, NULL, WNOHANG) != sender;)
        work(1000000);
    fprintf(noticed, "{\"sent\": %ld, \"received\": %ld}", *sent, (long)received);
}

static void write_in_bulk(FILE *noticed)
{
    static char bytes[1 << 20];
    int ends[2];
    if (pipe(ends) != 0 || fork() == 0) {
        close(ends[1]);
        while (read(ends[0], bytes, sizeof bytes) > 0)
            ;
        _exit(0);
    }
    long calls = 0, cut_short = 0;
    for (say_ready(); goes_on(); calls++)
        cut_short += write(ends[1], bytes, sizeof bytes) != sizeof bytes;
    fprintf(noticed, "{\"calls\": %ld, \"cut_short\": %ld}", calls, cut_short);
}

static void *work_for_ever(void *unused)
{
    work(600000000000);
    return unused;
}

static void *exec_soon(void *arguments)
{
    work(15000000);
    if (goes_on())
        execv("/proc/self/exe", arguments);
    return NULL;
}

// Exec from a thread other than the main one, which kills busy threads.
static void exec_again(FILE *noticed, int argc, char **argv)
{
    char count[24];
    long execs = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    snprintf(count, sizeof count, "%ld", execs + 1);
    if (execs == 0)
        say_ready();
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, work_for_ever, NULL);
    pthread_create(&thread, NULL, exec_soon, (char *[]){argv[0], argv[1], count, NULL});
    pthread_join(thread, NULL);
    fprintf(noticed, "{\"execs\": %ld}", execs);
}

// The libraries are of one size, so each takes the other's address.
static void run_library(const char *path, void (*caller)(void (*)(void)))
{
    void *library = dlopen(path, RTLD_NOW);
    caller((void (*)(void))dlsym(library, "entry"));
    dlclose(library);
}

#define CALLER(side, nanoseconds)                                                                  \
    FUNCTION static void calls_##side(void (*entry)(void))                                         \
    {                                                                                              \
        for (long until = now_ns() + (nanoseconds); now_ns() < until;)                             \
            entry();                                                                               \
    }
CALLER(left, 100000000)
CALLER(right, 100000001)

static void swap_libraries(void)
{
    for (say_ready(); goes_on();) {
        run_library("./left.so", calls_left);
        run_library("./right.so", calls_right);
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

// Notes each time that the thread stood still because it was stopped. It reads the CPU's own clock,
// for stock libunwind cannot unwind the vDSO.
FUNCTION static void watch_clock(FILE *noticed)
{
    static long gaps[1 << 16];
    size_t count = 0;
    say_ready();
    long start_ns = now_ns(), start = (long)__rdtsc();
    for (struct rusage before = {0}, after; goes_on();) {
        getrusage(RUSAGE_THREAD, &before);
        for (long last = (long)__rdtsc(), i = 0; i < 1000000; i++) {
            long gap = (long)__rdtsc() - last;
            last += gap;
            if (gap < 5000 || count == sizeof gaps / sizeof *gaps)
                continue;
            getrusage(RUSAGE_THREAD, &after);
            if (after.ru_nvcsw == before.ru_nvcsw + 1)
                gaps[count++] = gap;
            before = after;
            last = (long)__rdtsc();
        }
    }
    double tick_ns = (double)(now_ns() - start_ns) / (double)((long)__rdtsc() - start);
    qsort(gaps, count, sizeof *gaps, compare);
    long median = gaps[count / 2];
    fprintf(noticed, "{\"stops\": %zu, \"median_ns\": %.0f}", count, (double)median * tick_ns);
}

FUNCTION static void descend(int depth, FILE *noticed)
{
    volatile char locals[96] = {0};
    if (depth > 0)
        descend(depth - 1, noticed);
    else
        watch_clock(noticed);
    locals[0] = locals[1];
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    FILE *noticed = fopen("noticed", "we");
    if (strcmp(mode, "waits") == 0)
        wait_in_calls(noticed);
    else if (strcmp(mode, "signals") == 0)
        count_signals(noticed);
    else if (strcmp(mode, "writes") == 0)
        write_in_bulk(noticed);
    else if (strcmp(mode, "execs") == 0)
        exec_again(noticed, argc, argv);
    else if (strcmp(mode, "libraries") == 0)
        swap_libraries();
    else
        descend(39, noticed); // 45 frames in all
    return fclose(noticed);
}
