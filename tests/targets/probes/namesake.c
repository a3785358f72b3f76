// It has a namesake in shapes_x86_64.c.
static __attribute__((noinline, used)) long namesake(long number)
{
    return number + 2;
}
