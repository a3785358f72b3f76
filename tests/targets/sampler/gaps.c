// gaps: spins on the clock below 32 frames, and prints for each second the microseconds that short
// interruptions took from it.
#include "tests/targets/sampler/burn.h"

enum { SHORTEST_GAP_NS = 500, LONGEST_GAP_NS = 100000, FRAME_BYTES = 256 };

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long one_second(void)
{
    long taken = 0;
    for (long last = now_ns(), end = last + 1000000000, now; last < end; last = now) {
        now = now_ns();
        if (now - last > SHORTEST_GAP_NS && now - last < LONGEST_GAP_NS)
            taken += now - last;
    }
    return taken / 1000;
}

OWN_FRAME static void descend(int depth)
{
    volatile char room[FRAME_BYTES];
    room[0] = 0;
    if (depth > 0)
        descend(depth - 1);
    for (int second = 0; depth == 0 && second < 600; second++) {
        printf("%ld\n", one_second());
        fflush(stdout);
    }
    room[1] = room[0];
}

int main(void)
{
    descend(32);
    return 0;
}
