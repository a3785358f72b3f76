// A program with a known shape for the screen's tests.
//
//     shop           serve: price_items 60%, format_money 40% (30 under write_invoice, 10 under
//                    audit_order). After SIGUSR1 it only runs recount_stock.
//     shop pool      also three busy threads "packer-N", and four that only wait
//     shop chatty    also floods its terminal, reads a line from it, and exits with status 7
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define BURN(rounds)                                                                               \
    for (unsigned round = 0; round < (rounds); round++)                                            \
    __asm__ volatile("imul %0, %0; imul %0, %0" : "+r"(seed))

enum { UNIT = 20000, PACKERS = 3, SLEEPERS = 4, FLOOD_LINES = 50000 };

static volatile sig_atomic_t recounting;

KEEP unsigned long price_items(unsigned long seed)
{
    BURN(6 * UNIT); // the hottest line
    return seed;
}

KEEP unsigned long format_money(unsigned long seed, unsigned units)
{
    BURN(units * UNIT);
    return seed;
}

KEEP unsigned long write_invoice(unsigned long seed)
{
    return format_money(seed, 3) + 1;
}

KEEP unsigned long audit_order(unsigned long seed)
{
    return format_money(seed, 1) + 2;
}

KEEP unsigned long recount_stock(unsigned long seed)
{
    BURN(9 * UNIT);
    return seed;
}

KEEP unsigned long handle_order(unsigned long seed)
{
    return audit_order(write_invoice(price_items(seed))) + 3;
}

KEEP void *pack_boxes(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (unsigned long seed = 3;; usleep(20000))
        BURN(100 * UNIT);
}

KEEP void *wait_for_work(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (;;)
        pause();
}

static void start_recounting(int number)
{
    recounting = number;
}

static void start_pool(void)
{
    static char names[PACKERS][16] = {"packer-1", "packer-2", "packer-3"};
    pthread_t thread;
    for (int i = 0; i < PACKERS; i++)
        pthread_create(&thread, NULL, pack_boxes, names[i]);
    for (int i = 0; i < SLEEPERS; i++)
        pthread_create(&thread, NULL, wait_for_work, "sleeper");
}

static int chat(void)
{
    unsigned long seed = 3;
    for (int i = 1; i <= FLOOD_LINES; i++) {
        printf("line %d\n", i);
        if (i % 200 == 0)
            seed = handle_order(seed);
    }
    printf("\033[31mred\033[0m \033]0;title\aon a %s\n10%%\r100%%\n",
           isatty(1) ? "terminal" : "file");
    char answer[64];
    if (fgets(answer, sizeof answer, stdin))
        printf("heard %s", answer);
    return 7;
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, start_recounting);
    if (argc > 1 && strcmp(argv[1], "chatty") == 0)
        return chat();
    if (argc > 1)
        start_pool();
    puts("ready");
    fflush(stdout);
    for (unsigned long seed = 3;;)
        seed = recounting ? recount_stock(seed) : handle_order(seed);
}
