#include "sampler/ptrace/stopped_thread.h"

#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

// The kernel's own code for "restart, unless a signal handler runs", so real signals still count.
#define ERESTARTNOHAND 514
#define CODE_SEGMENT_32 0x23
#define SYS_CLOSE_32 6

static void hide_interruption(pid_t tid, const struct user_regs_struct *state)
{
    long call = (long)state->orig_rax;
    // An interrupted close has released its descriptor all the same.
    long close_call = state->cs == CODE_SEGMENT_32 ? SYS_CLOSE_32 : SYS_close;
    if (call >= 0 && call != close_call && (long)state->rax == -EINTR)
        ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), (long)-ERESTARTNOHAND);
}

bool stopped_thread_take_registers(pid_t tid, Registers *registers)
{
    struct user_regs_struct state;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &state) != 0)
        return false;
    hide_interruption(tid, &state);
    *registers = (Registers){
        .value = {state.rax, state.rdx, state.rcx, state.rbx, state.rsi, state.rdi, state.rbp,
                  state.rsp, state.r8, state.r9, state.r10, state.r11, state.r12, state.r13,
                  state.r14, state.r15, state.rip},
        .known = state.cs == CODE_SEGMENT_32 ? 1U << REGISTER_PC : ALL_REGISTERS,
    };
    return true;
}
