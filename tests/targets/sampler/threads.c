// threads MODE [COUNT]: the ways in which a process's threads come and go.
#include "tests/targets/sampler/burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_t start(void *(*body)(void *))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 * 1024);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, body, NULL) != 0)
        abort();
    return thread;
}

OWN_FRAME static void *busy(void *unused)
{
    pthread_setname_np(pthread_self(), "busy");
    BURN_US(600000000);
    return unused;
}

OWN_FRAME static void *newborn(void *unused)
{
    BURN_US(50000);
    return unused;
}

OWN_FRAME static void *brief(void *unused)
{
    SPIN(1000);
    return unused;
}

OWN_FRAME static void *idle(void *unused)
{
    sleep(600);
    return unused;
}

OWN_FRAME static void *alternate(void *unused)
{
    for (int round = 0; round < 6000; round++) {
        BURN_US(50000);
        pthread_join(start(newborn), NULL);
    }
    return unused;
}

OWN_FRAME static void *spawner(void *unused)
{
    for (int round = 0; round < 1000000; round++) {
        BURN_US(600);
        pthread_join(start(brief), NULL);
    }
    return unused;
}

OWN_FRAME static void in_kernel(void)
{
    static char buffer[1 << 23];
    int zero = open("/dev/zero", O_RDONLY);
    for (int round = 0; round < 30000; round++) {
        BURN_US(10000);
        for (long until = clock_us(CLOCK_THREAD_CPUTIME_ID) + 10000;
             clock_us(CLOCK_THREAD_CPUTIME_ID) < until && read(zero, buffer, sizeof buffer) > 0;)
            ;
    }
}

OWN_FRAME static void churn(long count, int processes)
{
    for (long i = 0; i < count; i++) {
        if (!processes)
            pthread_join(start(brief), NULL);
        else if (fork() == 0)
            _exit(brief(NULL) != NULL);
        else
            wait(NULL);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(mode, "crowd") == 0 || strcmp(mode, "headless") == 0) {
        for (long i = 0; i < count; i++)
            start(idle);
        start(busy);
        usleep(50000);
    }
    say_ready();
    if (strcmp(mode, "headless") == 0)
        pthread_exit(NULL);
    if (strcmp(mode, "crowd") == 0)
        idle(NULL);
    else if (strcmp(mode, "alternate") == 0)
        pthread_join(start(alternate), NULL);
    else if (strcmp(mode, "spawner") == 0)
        pthread_join(start(spawner), NULL);
    else if (strcmp(mode, "kernel") == 0)
        in_kernel();
    else
        churn(count, strcmp(mode, "processes") == 0);
    return 0;
}
