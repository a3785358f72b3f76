// shares [SECONDS [ROUND_US]]: spends 60%, 30% and 10% of each round in three functions.
#include "tests/targets/sampler/burn.h"

#include <stdlib.h>

// By the wall clock when rounds have a fixed period, else by CPU time.
static long round_us, deadline;

#define WORK(tenths)                                                                               \
    if (round_us) {                                                                                \
        for (deadline += round_us * (tenths) / 10; clock_us(CLOCK_MONOTONIC) < deadline;)          \
            SPIN(2000);                                                                            \
    } else {                                                                                       \
        BURN_US(2300 * (tenths));                                                                  \
    }

OWN_FRAME static void sixty(void){WORK(6)}

OWN_FRAME static void thirty(void){WORK(3)}

OWN_FRAME static void ten(void){WORK(1)}

OWN_FRAME static void recurse(int depth)
{
    if (depth > 0)
        recurse(depth - 1);
    else
        thirty();
    KEEP_FRAME();
}

OWN_FRAME static void ninety(void)
{
    sixty();
    recurse(5);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    long end = argc > 1 ? (long)(strtod(argv[1], NULL) * 1e6) : 600000000;
    round_us = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    say_ready();
    deadline = clock_us(CLOCK_MONOTONIC);
    while (clock_us(CLOCK_THREAD_CPUTIME_ID) < end) {
        ninety();
        ten();
    }
    return 0;
}
