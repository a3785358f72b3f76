// Defines a function in assembly.
#pragma once

#define FUNCTION(name, code)                                                                       \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name             \
            ":\n.cfi_startproc\n" code "\n.cfi_endproc\n.size " #name ", . - " #name               \
            "\n.popsection")
