// 50,000 functions that call each other along 40,000 fixed random paths, 32 deep: a tree of
// 1.28 million nodes, once each path has been sampled.
#include <stdint.h>
#include <stdio.h>

#define FUNCTIONS 50000
#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

enum { PATHS = 40000, DEPTH = 32 };

typedef void Room(void);
extern Room *const rooms[FUNCTIONS];

// Each calls the function that next_room() gives it, and if there is none, does the work. A
// compiler would take minutes over so many.
__asm__(".pushsection .data; rooms: .popsection\n"
        ".macro room\n"
        ".type room_\\@, @function\n"
        "room_\\@: .cfi_startproc\n"
        "   push %rax; .cfi_adjust_cfa_offset 8\n"
        "   call next_room; mov $50000, %ecx; test %rax, %rax; jz 1f\n"
        "   call *%rax; mov $1, %ecx\n"
        "1: dec %ecx; jnz 1b\n"
        "   pop %rax; .cfi_adjust_cfa_offset -8\n"
        "   ret; .cfi_endproc\n"
        ".size room_\\@, . - room_\\@\n"
        ".pushsection .data; .quad room_\\@; .popsection\n"
        ".endm\n"
        ".pushsection .text; .rept " TEXT(FUNCTIONS) "; room; .endr; .popsection\n");

static uint64_t path;
static int depth;

Room *next_room(void)
{
    path = path * UINT64_C(6364136223846793005) + 1;
    return depth++ < DEPTH ? rooms[(path >> 33) % FUNCTIONS] : NULL;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (uint64_t walk = 0;; walk++) {
        path = walk % PATHS;
        depth = 0;
        next_room()();
    }
}
