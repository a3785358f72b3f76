// Functions in shapes that a compiler cannot be relied on to give.
#include "tests/targets/probes/function_x86_64.h"

#include <stdlib.h>

FUNCTION(jumps_to_entry, "1: dec %rdi; jnz 1b; mov $1, %eax; ret");
FUNCTION(leaves_conditionally, "test %rdi, %rdi; jnz labs@PLT; mov $2, %eax; ret");
// The same jump stays inside for 0, and is a tail call otherwise.
FUNCTION(switches_or_leaves,
         "lea 1f(%rip), %rax; test %rdi, %rdi; cmovnz %rsi, %rax; jmp *%rax; 1: mov $3, %eax; ret");
FUNCTION(has_many_returns, "mov %rdi, %rax; cmp $1, %rdi; jb 1f; je 2f; cmp $3, %rdi; jb 3f; je 4f;"
                           "ret; 1: ret; 2: ret; 3: ret; 4: ret");
// The first opcode is 0x74, which without its prefix is a jump.
FUNCTION(starts_with_avx, "vpcmpeqb %xmm0, %xmm0, %xmm0; vzeroupper; mov %rdi, %rax; ret");
FUNCTION(holds_data, "jmp 1f; .byte 0x48, 0xb8; 1: xor %eax, %eax; ret; .fill 8, 1, 0x90");
FUNCTION(holds_junk, "ret; .byte 0x06, 0x07");

// It has a namesake in namesake.c.
static __attribute__((noinline, used)) long namesake(long number)
{
    return number + 1;
}

long library_work(long number)
{
    return strtol("5", NULL, 10) + number;
}
