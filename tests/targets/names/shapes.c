// Functions in the shapes that confuse symbol lookup. `shapes NAME` says "ready" and then calls the
// one of that name for ever; `shapes NAME ROUNDS` ends.
#include "shapes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

volatile unsigned long sink;

static inline __attribute__((always_inline)) void inlined_middle(unsigned long count)
{
    inlined_leaf(count); // line: middle
    sink++;
}

KEPT void host(unsigned long count)
{
    inlined_middle(count); // line: host
    sink--;
}

KEPT void exported(unsigned long count)
{
    sink ^= count;
}

KEPT static void after_exported(unsigned long count)
{
    while (count--)
        sink += 3;
}

KEPT static void twin(unsigned long count)
{
    while (count--)
        sink += 5;
}

KEPT void twins(unsigned long count)
{
    twin(count);
    call_other_twin(count);
}

KEPT static void private_spelling(unsigned long count)
{
    while (count--)
        sink += 7;
}
void public_name(unsigned long count) __attribute__((weak, alias("private_spelling")));
void internal_name(unsigned long count) __asm__("__public")
    __attribute__((alias("private_spelling")));

KEPT static void fast_implementation(unsigned long count)
{
    while (count--)
        sink += 11;
}

__attribute__((used)) static void (*choose(void))(unsigned long)
{
    return fast_implementation;
}
void dispatched(unsigned long count) __attribute__((ifunc("choose")));

KEPT void through_plt(unsigned long count)
{
    while (count--)
        sink += (unsigned long)rand_r((unsigned[]){1});
    dispatched(1);
}

// Compilers make pieces only when they see fit, so these are spelled out.
KEPT static void cold_piece(unsigned long count) __asm__("__public.cold");
static void cold_piece(unsigned long count)
{
    while (count--)
        sink += 13;
}

KEPT static void clone_piece(unsigned long count) __asm__("twin.isra.0");
static void clone_piece(unsigned long count)
{
    while (count--)
        sink += 17;
}

KEPT static void part_piece(unsigned long count) __asm__("exported.part.0");
static void part_piece(unsigned long count)
{
    while (count--)
        sink += 19;
}

KEPT void pieces(unsigned long count)
{
    cold_piece(count);
    public_name(count);
}

KEPT static void cxx(unsigned long count) __asm__("_ZN5space6Widget4spinEm");
static void cxx(unsigned long count)
{
    while (count--)
        sink += 23;
}

KEPT static void rust(unsigned long count) __asm__("_ZN5crate4spin17h0123456789abcdefE");
static void rust(unsigned long count)
{
    while (count--)
        sink += 29;
}

KEPT void mangled(unsigned long count)
{
    cxx(count);
    rust(count);
}

__asm__(".pushsection .text\n"
        "bare_label: nop; nop; ret\n"
        ".type sized, @function\n"
        "sized: nop\n"
        "inner_label: nop; ret\n"
        ".size sized, . - sized\n"
        ".popsection");

static const struct {
    const char *name;
    void (*function)(unsigned long);
} shapes[] = {{"host", host},         {"static", after_exported}, {"twins", twins},
              {"pieces", pieces},     {"plt", through_plt},       {"mangled", mangled},
              {"clone", clone_piece}, {"part", part_piece},       {"exported", exported}};

int main(int argc, char **argv)
{
    void (*function)(unsigned long) = NULL;
    for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) == 0)
            function = shapes[i].function;
    }
    puts("ready");
    fflush(stdout);
    for (long left = argc > 2 ? strtol(argv[2], NULL, 10) : -1; left != 0; left--) {
        if (function)
            function(100000);
        else
            dispatched(100000);
    }
    return 0;
}
