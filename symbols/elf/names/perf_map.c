// A map has two parts. Its past, written before the map was made here, may be large, and is read
// when a name is first wanted; its latest entry for an address is the right one. What is written
// later is read as it comes, so that an address can be pinned to the entry of its own time.
#include "symbols/elf/names/perf_map.h"

#include "symbols/elf/names/code_history.h"
#include "symbols/elf/names/spelling.h"
#include "symbols/elf/target_root.h"
#include "symbols/lock.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// A pinned address is this bit, an entry's number in the upper half, and an offset into its code.
#define PINNED (UINT64_C(1) << 62)

enum { BLOCK_SIZE = 1 << 16, TAIL_SIZE = 64, POLL_INTERVAL_US = 5000, CLOCK_SLACK_SECONDS = 2 };

// How far a file has been read, with enough of it to notice that it was written anew.
typedef struct {
    uint64_t offset;
    char tail[TAIL_SIZE];
} Bookmark;

struct PerfMap {
    int root;
    char *path; // NULL if the process was gone
    uid_t owner;
    time_t process_start;

    pthread_mutex_t past_lock;
    PooledFile *past_file; // until it is read
    uint64_t past_size;
    CodeHistory *past;

    pthread_mutex_t lock;
    CodeHistory *recent;
    Bookmark bookmark;
    int64_t next_poll;
    uint32_t reported_count;
    bool is_foreign;
};

// The last number on a line of /proc/PID/status, or -1.
static int64_t last_number(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    int64_t number = -1;
    for (char *at = line ? (char *)line + strlen(label) : ""; *at == '\t';)
        number = strtoll(at + 1, &at, 10);
    return number;
}

static time_t start_time_of(int64_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%" G_GINT64_FORMAT "/stat", pid), *text = NULL;
    const char *field = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    for (int i = 2; field && i < 22; i++)
        field = strchr(field + 1, ' ');
    struct timespec uptime;
    if (!field || clock_gettime(CLOCK_BOOTTIME, &uptime) != 0)
        return 0;
    return time(NULL) - uptime.tv_sec + strtoll(field, NULL, 10) / sysconf(_SC_CLK_TCK);
}

static void identify_process(PerfMap *map, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", tid), *status = NULL;
    if (!g_file_get_contents(path, &status, NULL, NULL))
        return;
    int64_t pid = last_number(status, "\nTgid:"), inner_pid = last_number(status, "\nNStgid:");
    // A container whose root could not be kept open must not be given the host's map.
    bool needs_detour = map->root == OWN_ROOT && inner_pid > 0 && inner_pid != pid;
    g_autofree char *root = needs_detour ? g_strdup_printf("/proc/%d/root", tid) : g_strdup("");
    map->path = g_strdup_printf("%s/tmp/perf-%" G_GINT64_FORMAT ".map", root,
                                inner_pid > 0 ? inner_pid : pid);
    map->owner = (uid_t)last_number(status, "\nUid:");
    map->process_start = start_time_of(pid);
}

static int open_map(PerfMap *map, struct stat *status)
{
    int fd = map->path ? open_regular_file_here(map->root, map->path, status) : -1;
    if (fd < 0)
        return -1;
    map->is_foreign = status->st_uid != map->owner && status->st_uid != 0;
    // An older one was left by an earlier process with this PID.
    if (!map->is_foreign && status->st_mtime + CLOCK_SLACK_SECONDS >= map->process_start)
        return fd;
    close(fd);
    return -1;
}

static Bookmark bookmark_at(int fd, uint64_t offset)
{
    Bookmark bookmark = {.offset = offset};
    size_t size = MIN(offset, sizeof bookmark.tail);
    if (pread(fd, bookmark.tail, size, (off_t)(offset - size)) != (ssize_t)size)
        bookmark.offset = 0;
    return bookmark;
}

static uint64_t end_of_last_line(int fd, uint64_t size)
{
    g_autofree char *block = g_malloc(BLOCK_SIZE);
    uint64_t start = size - MIN(size, (uint64_t)BLOCK_SIZE);
    ssize_t count = pread(fd, block, size - start, (off_t)start);
    const char *newline = count > 0 ? memrchr(block, '\n', (size_t)count) : NULL;
    return newline ? start + (uint64_t)(newline - block) + 1 : start;
}

PerfMap *perf_map_new(FilePool *pool, pid_t tid, int root)
{
    PerfMap *map = g_new0(PerfMap, 1);
    map->root = root;
    map->past = code_history_new();
    map->recent = code_history_new();
    identify_process(map, tid);
    struct stat status;
    int fd = open_map(map, &status);
    if (fd >= 0) {
        map->past_size = end_of_last_line(fd, (uint64_t)status.st_size);
        map->bookmark = bookmark_at(fd, map->past_size);
        g_autofree char *path = path_through_root(root, map->path);
        map->past_file = file_pool_add(pool, fd, path);
    }
    return map;
}

void perf_map_free(PerfMap *map)
{
    g_clear_pointer(&map->past_file, pooled_file_free);
    code_history_free(map->past);
    code_history_free(map->recent);
    g_free(map->path);
    g_free(map);
}

// Returns how many bytes it is done with.
static size_t read_block(CodeHistory *history, int fd, uint64_t offset, uint64_t end)
{
    if (offset >= end)
        return 0;
    g_autofree char *block = g_malloc(BLOCK_SIZE);
    ssize_t count = pread(fd, block, MIN(end - offset, (uint64_t)BLOCK_SIZE), (off_t)offset);
    size_t done = count > 0 ? code_history_add_lines(history, block, (size_t)count) : 0;
    return done == 0 && count == BLOCK_SIZE ? BLOCK_SIZE : done;
}

// Reads one block, so that the lock is never held for long. True if there may be more.
static bool read_recent(PerfMap *map)
{
    struct stat status;
    int fd = open_map(map, &status);
    if (fd < 0)
        return false;
    // A JVM writes its whole map anew each time that it is asked to.
    Bookmark now = bookmark_at(fd, map->bookmark.offset);
    if (memcmp(now.tail, map->bookmark.tail, sizeof now.tail) != 0)
        now.offset = 0;
    size_t done = read_block(map->recent, fd, now.offset, (uint64_t)status.st_size);
    map->bookmark = bookmark_at(fd, now.offset + done);
    close(fd);
    return done > 0 && now.offset + done < (uint64_t)status.st_size;
}

bool perf_map_reload(PerfMap *map)
{
    for (;; g_thread_yield()) {
        HOLD_LOCK(&map->lock);
        if (read_recent(map))
            continue;
        uint32_t before = map->reported_count;
        map->reported_count = code_history_count(map->recent);
        return map->reported_count != before;
    }
}

uint64_t perf_map_pin(PerfMap *map, uint64_t address)
{
    HOLD_LOCK(&map->lock);
    int64_t now = g_get_monotonic_time();
    if (now >= map->next_poll)
        map->next_poll = now + POLL_INTERVAL_US / (read_recent(map) ? 5 : 1);
    uint32_t first, latest;
    if (!code_history_find(map->recent, address, &first, &latest))
        return address;
    return PINNED | (uint64_t)latest << 32 |
           (address - code_history_entry(map->recent, latest).start);
}

static void describe(CodeEntry entry, Symbol *symbol)
{
    // Only JITs that are built on LLVM write mangled names; others' may hold '@' or ".cold".
    char *name = g_str_has_prefix(entry.name, "_Z") ? readable_name(entry.name, false)
                                                    : g_utf8_make_valid(entry.name, -1);
    *symbol =
        (Symbol){.name = name, .kind = SYMBOL_FUNCTION, .start = entry.start, .size = entry.size};
}

static bool find_in_past(PerfMap *map, uint64_t address, Symbol *symbol)
{
    HOLD_LOCK(&map->past_lock);
    if (map->past_file) {
        int fd = pooled_file_borrow(map->past_file);
        for (uint64_t at = 0, done; (done = read_block(map->past, fd, at, map->past_size));)
            at += done;
        pooled_file_return(map->past_file);
        g_clear_pointer(&map->past_file, pooled_file_free);
    }
    uint32_t first, latest;
    if (!code_history_find(map->past, address, &first, &latest))
        return false;
    describe(code_history_entry(map->past, latest), symbol);
    return true;
}

void perf_map_find(PerfMap *map, uint64_t address, Symbol *symbol, GError **error)
{
    if (!(address & PINNED) && find_in_past(map, address, symbol))
        return;
    HOLD_LOCK(&map->lock);
    uint32_t number = (uint32_t)((address & ~PINNED) >> 32), latest;
    if (address & PINNED ? number < code_history_count(map->recent)
                         : code_history_find(map->recent, address, &number, &latest))
        describe(code_history_entry(map->recent, number), symbol);
    else if (map->is_foreign)
        symbols_fail(error, "%s is ignored, as it belongs to neither the process's user nor root",
                     map->path);
}
