#include "sampler/roster.h"

#include "sampler/process.h"

#include <string.h>

// A thread still runs for a moment after its exit is reported, and may be sampled then.
enum { REMEMBERED_EXITS = 64 };

struct Roster {
    ModuleSet *modules;
    GHashTable *processes, *threads;
    TargetThread *exited[REMEMBERED_EXITS];
    size_t next_exit;
};

static void process_release(TargetProcess *process)
{
    if (--process->threads > 0)
        return;
    address_space_free(process->space);
    g_free(process);
}

static void thread_free(gpointer data)
{
    TargetThread *thread = data;
    process_release(thread->process);
    g_clear_pointer(&thread->running.frames, g_array_unref);
    g_clear_pointer(&thread->blocked.frames, g_array_unref);
    g_clear_pointer(&thread->blocked_before.frames, g_array_unref);
    g_free(thread);
}

Roster *roster_new(ModuleSet *modules)
{
    Roster *roster = g_new0(Roster, 1);
    roster->modules = modules;
    roster->processes = g_hash_table_new(NULL, NULL);
    roster->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
    return roster;
}

static void forget_all(Roster *roster)
{
    g_hash_table_remove_all(roster->processes);
    g_hash_table_remove_all(roster->threads);
    for (size_t i = 0; i < REMEMBERED_EXITS; i++)
        g_clear_pointer(&roster->exited[i], thread_free);
}

void roster_free(Roster *roster)
{
    forget_all(roster);
    g_hash_table_unref(roster->processes);
    g_hash_table_unref(roster->threads);
    g_free(roster);
}

TargetProcess *roster_find_process(Roster *roster, pid_t pid)
{
    return g_hash_table_lookup(roster->processes, GINT_TO_POINTER(pid));
}

TargetThread *roster_find_thread(Roster *roster, pid_t tid)
{
    return g_hash_table_lookup(roster->threads, GINT_TO_POINTER(tid));
}

GHashTable *roster_threads(Roster *roster)
{
    return roster->threads;
}

static void read_name(pid_t pid, pid_t tid, char name[THREAD_NAME_SIZE])
{
    char text[THREAD_NAME_SIZE + 1];
    if (!thread_read(pid, tid, "comm", text, sizeof text))
        strcpy(text, "?\n");
    text[strlen(text) - 1] = '\0';
    g_strlcpy(name, text, THREAD_NAME_SIZE);
}

static TargetProcess *add_process(Roster *roster, pid_t pid, const TargetProcess *parent)
{
    TargetProcess *process = g_new0(TargetProcess, 1);
    process->pid = pid;
    process->space =
        parent ? address_space_fork(parent->space, pid) : address_space_new(roster->modules, pid);
    process->stale_mappings = !parent || parent->stale_mappings;
    if (parent)
        memcpy(process->name, parent->name, sizeof process->name);
    else
        read_name(pid, 0, process->name);
    g_hash_table_insert(roster->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static void retire(Roster *roster, TargetThread *thread)
{
    g_hash_table_steal(roster->threads, GINT_TO_POINTER(thread->label.tid));
    TargetThread **slot = &roster->exited[roster->next_exit++ % REMEMBERED_EXITS];
    if (*slot) {
        TargetProcess *process = (*slot)->process;
        if (process->threads == 1 && roster_find_process(roster, process->pid) == process)
            g_hash_table_remove(roster->processes, GINT_TO_POINTER(process->pid));
        thread_free(*slot);
    }
    *slot = thread;
}

void roster_remove_thread(Roster *roster, pid_t tid)
{
    TargetThread *thread = roster_find_thread(roster, tid);
    if (thread)
        retire(roster, thread);
}

static TargetThread *add_thread(Roster *roster, TargetProcess *process, pid_t tid, const char *name)
{
    TargetThread *thread = g_new0(TargetThread, 1);
    thread->process = process;
    process->threads++;
    thread->label = (ThreadLabel){.pid = process->pid, .tid = tid};
    if (name)
        g_strlcpy(thread->label.name, name, THREAD_NAME_SIZE);
    else
        read_name(process->pid, tid, thread->label.name);
    roster_remove_thread(roster, tid);
    g_hash_table_insert(roster->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static TargetProcess *find_or_add_process(Roster *roster, pid_t pid)
{
    TargetProcess *process = roster_find_process(roster, pid);
    return process ? process : add_process(roster, pid, NULL);
}

TargetThread *roster_thread(Roster *roster, pid_t pid, pid_t tid)
{
    TargetThread *thread = roster_find_thread(roster, tid);
    if (thread && thread->label.pid == pid)
        return thread;
    for (size_t age = 1; age <= REMEMBERED_EXITS; age++) {
        thread = roster->exited[(roster->next_exit - age) % REMEMBERED_EXITS];
        if (thread && thread->label.tid == tid && thread->label.pid == pid)
            return thread;
    }
    return add_thread(roster, find_or_add_process(roster, pid), tid, NULL);
}

AddressSpace *roster_address_space(TargetProcess *process)
{
    // If the process is gone by now, the mappings that it had are the best there are.
    if (process->stale_mappings)
        address_space_read_maps(process->space, NULL);
    process->stale_mappings = false;
    return process->space;
}

void roster_add_birth(Roster *roster, const Birth *birth)
{
    const TargetThread *parent = roster_find_thread(roster, birth->parent_tid);
    TargetProcess *process =
        birth->pid == birth->tid
            ? add_process(roster, birth->pid, roster_find_process(roster, birth->parent_pid))
            : find_or_add_process(roster, birth->pid);
    TargetThread *thread =
        add_thread(roster, process, birth->tid, parent ? parent->label.name : NULL);
    thread->born_ns = birth->time_ns;
}

void roster_rename(Roster *roster, pid_t pid, pid_t tid, const char *name)
{
    TargetThread *thread = roster_thread(roster, pid, tid);
    g_strlcpy(thread->label.name, name, THREAD_NAME_SIZE);
    if (pid == tid)
        g_strlcpy(thread->process->name, name, THREAD_NAME_SIZE);
}

void roster_exec(Roster *roster, pid_t pid, const char *name)
{
    TargetProcess *process = find_or_add_process(roster, pid);
    // The thread that calls exec takes over the main thread's id, and its own ends unreported.
    if (!roster_find_thread(roster, pid)) {
        add_thread(roster, process, pid, name);
        g_autoptr(GList) threads = g_hash_table_get_values(roster->threads);
        for (GList *link = threads; link; link = link->next) {
            TargetThread *thread = link->data;
            if (thread->process == process && thread->label.tid != pid)
                retire(roster, thread);
        }
    }
    roster_rename(roster, pid, pid, name);
    address_space_free(process->space);
    process->space = address_space_new(roster->modules, pid);
    process->stale_mappings = false;
}

void roster_scan(Roster *roster, const GArray *pids)
{
    forget_all(roster);
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        g_autoptr(GArray) threads = process_list_threads(pid);
        for (guint j = 0; j < threads->len; j++)
            roster_thread(roster, pid, g_array_index(threads, pid_t, j));
    }
}

static void mark_stale(G_GNUC_UNUSED gpointer pid, gpointer process, G_GNUC_UNUSED gpointer data)
{
    ((TargetProcess *)process)->stale_mappings = true;
}

void roster_mark_all_stale(Roster *roster)
{
    g_hash_table_foreach(roster->processes, mark_stale, NULL);
}
