// Compares the CPU time that the kernel has charged the target with what the samples cover, and
// books the rest as "[unsampled]". One thread at a time may use a ledger.
#pragma once

#include "sampler/collector.h"

typedef struct Ledger Ledger;

// Opens the books now. Differences under `tolerance_ns` are carried forward.
Ledger *ledger_new(Collector *collector, pid_t pid, bool children, uint64_t tolerance_ns);
void ledger_free(Ledger *ledger);

// When the next ledger_settle() is worth its cost.
uint64_t ledger_due_ns(const Ledger *ledger);
// Call it just after the engine has handed over its samples. Without `live_threads`, what those
// have used is left for their later samples to claim.
void ledger_settle(Ledger *ledger, bool live_threads);
