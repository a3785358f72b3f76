#include "sampler/probes/budget.h"

#include "sampler/capture.h"
#include "sampler/process.h"

// A window is judged once it holds enough cost to rise above the clocks' noise. Probes that take
// longer than this to cost that much are harmless, however idle the process.
#define JUDGED_COST_NS (10 * NS_PER_MS)
#define SHORTEST_WINDOW_NS (100 * NS_PER_MS)
#define LONGEST_WINDOW_NS (2 * NS_PER_SECOND)

static uint64_t target_cpu_ns(const Budget *budget)
{
    g_autoptr(GArray) family = process_list_family(budget->pid, budget->children);
    uint64_t sum = 0;
    for (guint i = 0; i < family->len; i++) {
        pid_t pid = g_array_index(family, pid_t, i);
        clockid_t clock;
        ProcessStat stat;
        if (clock_getcpuclockid(pid, &clock) == 0)
            sum += clock_ns(clock);
        if (budget->children && process_stat(pid, 0, &stat))
            sum += stat.reaped_cpu_ns;
    }
    return sum;
}

void budget_restart(Budget *budget)
{
    budget->started_ns = monotonic_ns();
    budget->started_cpu_ns = budget->percent > 0 ? target_cpu_ns(budget) : 0;
    budget->cost_ns = 0;
}

bool budget_spend(Budget *budget, uint64_t cost_ns, uint64_t *allowed_ns)
{
    budget->cost_ns += cost_ns;
    bool judged = budget->cost_ns >= JUDGED_COST_NS;
    if (budget->percent <= 0 ||
        monotonic_ns() - budget->started_ns < (judged ? SHORTEST_WINDOW_NS : LONGEST_WINDOW_NS))
        return false;
    uint64_t earlier_cpu_ns = budget->started_cpu_ns;
    budget_restart(budget);
    *allowed_ns = UINT64_MAX;
    // The clock goes back when the target has exited.
    if (judged && budget->started_cpu_ns > earlier_cpu_ns)
        *allowed_ns =
            (uint64_t)((double)(budget->started_cpu_ns - earlier_cpu_ns) * budget->percent / 100);
    return true;
}
