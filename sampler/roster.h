// The target's live processes and threads. The collector guards it with its lock.
#pragma once

#include "sampler/batch.h"
#include "symbols/address_space.h"

typedef struct Roster Roster;

typedef struct {
    pid_t pid;
    char name[THREAD_NAME_SIZE];
    AddressSpace *space;
    bool stale_mappings;
    uint32_t threads; // that point to it
} TargetProcess;

// A stack that waiting time can be booked under.
typedef struct {
    GArray *frames; // NULL until one is kept
    uint64_t time_ns;
} KeptStack;

typedef struct {
    TargetProcess *process;
    ThreadLabel label;
    uint64_t born_ns, covered_ns;
    KeptStack running, blocked, blocked_before;
} TargetThread;

// A new thread, or if pid == tid, a new process.
typedef struct {
    pid_t pid, tid, parent_pid, parent_tid;
    uint64_t time_ns;
} Birth;

Roster *roster_new(ModuleSet *modules);
void roster_free(Roster *roster);

// NULL if unknown.
TargetProcess *roster_find_process(Roster *roster, pid_t pid);
TargetThread *roster_find_thread(Roster *roster, pid_t tid);
// Finds a thread, or adds it and its process from what /proc says.
TargetThread *roster_thread(Roster *roster, pid_t pid, pid_t tid);
// Maps each tid to its TargetThread.
GHashTable *roster_threads(Roster *roster);
// The process's address space, read again first if it is stale.
AddressSpace *roster_address_space(TargetProcess *process);

void roster_add_birth(Roster *roster, const Birth *birth);
void roster_remove_thread(Roster *roster, pid_t tid);
void roster_rename(Roster *roster, pid_t pid, pid_t tid, const char *name);
void roster_exec(Roster *roster, pid_t pid, const char *name);
// Replaces everything with the threads that these processes have now.
void roster_scan(Roster *roster, const GArray *pids);
void roster_mark_all_stale(Roster *roster);
