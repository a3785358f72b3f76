#include "sampler/scheduling.h"

#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

// The first version of the kernel's struct sched_attr, which glibc declares only from 2.41 on.
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
} SchedulingAttributes;

void scheduling_ask_for_quick_wakeups(void)
{
    // A thread with a shorter slice than the running one may take its CPU at once.
    SchedulingAttributes attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.slice_ns = 500000;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
