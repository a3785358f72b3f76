// A library with one busy function, which -DNAME names.
#ifndef NAME
#define NAME first_plugin
#endif

static volatile unsigned long sink;

__attribute__((noinline)) void NAME(void)
{
    for (unsigned long i = 0; i < 2000000; i++)
        sink += i;
}

void run(void)
{
    NAME();
    sink++;
}
