// Calls a function of a known length: target-timed NANOSECONDS CALLS THREADS GAP_NS [FILE]. With a
// FILE, it says "ready" and waits until that exists. It prints the mean time inside the function
// and around its calls, in nanoseconds, and the seconds that it all took.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 64 };

static uint64_t length_ns, calls, gap_ns;
static _Atomic uint64_t inside_ns, around_ns;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

__attribute__((noinline)) uint64_t timed(void)
{
    uint64_t start = now_ns(), end = start;
    while (end - start < length_ns)
        end = now_ns();
    return end - start;
}

static void *run(void *unused)
{
    uint64_t inside = 0, around = 0;
    for (uint64_t i = 0, due = now_ns(); i < calls; i++, due += gap_ns) {
        uint64_t start = now_ns();
        if (due > start) {
            usleep((useconds_t)((due - start) / 1000));
            start = now_ns();
        }
        inside += timed();
        around += now_ns() - start;
    }
    inside_ns += inside;
    around_ns += around;
    return unused;
}

int main(int argc, char **argv)
{
    uint64_t count = argc > 4 ? strtoull(argv[3], NULL, 10) : 0;
    if (count == 0 || count > MOST_THREADS)
        return 2;
    length_ns = strtoull(argv[1], NULL, 10);
    calls = strtoull(argv[2], NULL, 10);
    gap_ns = strtoull(argv[4], NULL, 10);
    if (argv[5]) {
        puts("ready");
        fflush(stdout);
    }
    while (argv[5] && access(argv[5], F_OK) != 0)
        usleep(2000);
    pthread_t threads[MOST_THREADS];
    uint64_t start = now_ns();
    for (uint64_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run, NULL);
    for (uint64_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    double all = (double)(calls * count);
    printf("%f %f %f\n", (double)inside_ns / all, (double)around_ns / all,
           (double)(now_ns() - start) / 1e9);
    return 0;
}
