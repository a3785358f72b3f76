// Names the functions that return addresses lie in. One thread at a time may use a set.
#pragma once

#include "symbols/module.h"

typedef struct Callers Callers;

// `pid` is the process that all others descend from. `modules` must outlive the set.
Callers *callers_new(ModuleSet *modules, pid_t pid);
void callers_free(Callers *callers);

// Reads the first process's mappings anew, and forgets all names.
void callers_refresh(Callers *callers);
void callers_forget_process(Callers *callers, pid_t pid);
// An interned name, or NULL if it is unknown.
const char *callers_name(Callers *callers, pid_t pid, uint64_t return_address);
