// deep: a 400 KB stack whose outer caller changes every 50 ms. Each caller has a leaf of its own,
// and the frames between them are the same for both, so only the leaf shows a wrong join.
#include "tests/targets/sampler/burn.h"

enum { FRAME_BYTES = 4000, FRAMES = 100 };

static void (*volatile leaf)(void);

OWN_FRAME static void leaf_a(void)
{
    BURN_US(50000);
}

OWN_FRAME static void leaf_b(void)
{
    BURN_US(50001);
}

OWN_FRAME static void descend(int depth)
{
    volatile char room[FRAME_BYTES];
    room[0] = 0;
    if (depth > 0)
        descend(depth - 1);
    else
        leaf();
    room[1] = room[0];
}

OWN_FRAME static void caller_a(void)
{
    leaf = leaf_a;
    descend(FRAMES);
    KEEP_FRAME();
}

OWN_FRAME static void caller_b(void)
{
    leaf = leaf_b;
    descend(FRAMES);
    KEEP_FRAME();
}

int main(void)
{
    say_ready();
    for (int round = 0; round < 6000; round++) {
        caller_a();
        caller_b();
    }
    return 0;
}
