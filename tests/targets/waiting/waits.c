// waits MODE [COUNT]: threads that wait in known ways. An interrupted call ends it with status 9.
#include "tests/targets/sampler/burn.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static pthread_mutex_t wanted = PTHREAD_MUTEX_INITIALIZER, pool = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;

static void require(int succeeded)
{
    if (!succeeded)
        exit(9);
}

static void start(const char *name, void *(*body)(void *), long count)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 * 1024);
    for (pthread_t thread; count > 0; count--) {
        require(pthread_create(&thread, &attributes, body, NULL) == 0);
        pthread_setname_np(thread, name);
    }
}

OWN_FRAME static void compute(void)
{
    for (long until = clock_us(CLOCK_MONOTONIC) + 20000; clock_us(CLOCK_MONOTONIC) < until;)
        SPIN(10000);
}

OWN_FRAME static void nap(void)
{
    require(usleep(30000) == 0);
}

OWN_FRAME static void await_events(int epoll)
{
    struct epoll_event event;
    require(epoll_wait(epoll, &event, 1, 50) == 0);
}

OWN_FRAME static void *hold_lock(void *unused)
{
    pthread_mutex_lock(&wanted);
    require(sleep(600) == 0);
    return unused;
}

OWN_FRAME static void *want_lock(void *unused)
{
    require(pthread_mutex_lock(&wanted) == 0);
    return unused;
}

OWN_FRAME static void *await_work(void *unused)
{
    pthread_mutex_lock(&pool);
    while (pthread_cond_wait(&work_arrived, &pool) == 0)
        ;
    return unused;
}

OWN_FRAME static void *tick(void *unused)
{
    while (usleep(100000) == 0)
        SPIN(10000);
    require(0);
    return unused;
}

OWN_FRAME static void *read_pipe(void *unused)
{
    int ends[2];
    char byte;
    require(pipe(ends) == 0 && read(ends[0], &byte, 1) == 1);
    return unused;
}

OWN_FRAME static void *accept_client(void *unused)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int server = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(server, (struct sockaddr *)&address, sizeof address) == 0 &&
            listen(server, 1) == 0 && accept(server, NULL, NULL) >= 0);
    return unused;
}

OWN_FRAME static void *spin(void *unused)
{
    BURN_US(600000000);
    return unused;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "mix") == 0) {
        say_ready();
        int epoll = epoll_create1(0);
        for (int round = 0; round < 6000; round++) {
            compute();
            nap();
            await_events(epoll);
        }
    } else if (strcmp(mode, "lock") == 0) {
        start("holder", hold_lock, 1);
        while (pthread_mutex_trylock(&wanted) == 0) {
            pthread_mutex_unlock(&wanted);
            usleep(1000);
        }
        start("waiter", want_lock, 5);
        start("pool", await_work, 32);
    } else if (strcmp(mode, "crowd") == 0) {
        long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
        start("pool", await_work, count - count / 50);
        start("ticker", tick, count / 50);
    } else {
        start("reader", read_pipe, 1);
        start("server", accept_client, 1);
        start("spinner", spin, strcmp(mode, "rivals") == 0 ? 2 : 1);
    }
    usleep(200000);
    say_ready();
    require(sleep(600) == 0);
    return 0;
}
