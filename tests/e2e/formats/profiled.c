// Something for other profilers to profile.
#include <time.h>

__attribute__((noinline)) static void spin(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 3)
        spin();
    return 0;
}
