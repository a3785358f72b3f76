#include "symbols/elf/file_pool.h"

#include "symbols/elf/target_root.h"
#include "symbols/lock.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1024, EVICTION_TRIES = 16, LONGEST_STRING = 1 << 16 };

struct FilePool {
    pthread_mutex_t lock;
    GQueue open; // least recently used first
    unsigned capacity;
};

struct PooledFile {
    FilePool *pool;
    GList link;
    int fd;
    unsigned borrowers;
    char *path;
    dev_t device;
    ino_t inode;
};

G_DEFINE_QUARK(ptop_symbols_error, symbols_error)

bool symbols_fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(SYMBOLS_ERROR, 0, format, arguments));
    va_end(arguments);
    return false;
}

FilePool *file_pool_new(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    FilePool *pool = g_new0(FilePool, 1);
    // Most descriptors are left for the engines, which need some for every thread.
    pool->capacity = (unsigned)CLAMP(limit.rlim_cur / 8, 8, MOST_DESCRIPTORS);
    return pool;
}

void file_pool_free(FilePool *pool)
{
    g_free(pool);
}

static bool is_same_inode(const PooledFile *file, const struct stat *status)
{
    return status->st_dev == file->device && status->st_ino == file->inode;
}

static bool can_reopen(const PooledFile *file)
{
    struct stat status;
    return file->path && stat(file->path, &status) == 0 && is_same_inode(file, &status);
}

static void close_descriptor(PooledFile *file)
{
    g_queue_unlink(&file->pool->open, &file->link);
    close(file->fd);
    file->fd = -1;
}

static void mark_used(PooledFile *file)
{
    g_queue_unlink(&file->pool->open, &file->link);
    g_queue_push_tail_link(&file->pool->open, &file->link);
}

static void make_room(FilePool *pool)
{
    if (pool->open.length < pool->capacity)
        return;
    PooledFile *victim = NULL;
    for (int i = 0; i < EVICTION_TRIES; i++) {
        PooledFile *file = pool->open.head->data;
        mark_used(file);
        if (file->borrowers > 0)
            continue;
        if (can_reopen(file)) {
            victim = file;
            break;
        }
        if (!victim)
            victim = file;
    }
    if (victim)
        close_descriptor(victim);
}

static void hold(PooledFile *file, int fd)
{
    make_room(file->pool);
    file->fd = fd;
    g_queue_push_tail_link(&file->pool->open, &file->link);
}

PooledFile *file_pool_add(FilePool *pool, int fd, const char *path)
{
    struct stat status = {0};
    fstat(fd, &status);
    PooledFile *file = g_new(PooledFile, 1);
    *file = (PooledFile){.pool = pool,
                         .link.data = file,
                         .path = g_strdup(path),
                         .device = status.st_dev,
                         .inode = status.st_ino};
    HOLD_LOCK(&pool->lock);
    hold(file, fd);
    return file;
}

void pooled_file_free(PooledFile *file)
{
    pthread_mutex_lock(&file->pool->lock);
    if (file->fd >= 0)
        close_descriptor(file);
    pthread_mutex_unlock(&file->pool->lock);
    g_free(file->path);
    g_free(file);
}

static void reopen(PooledFile *file)
{
    struct stat status;
    int fd = open_regular_file(OWN_ROOT, file->path, &status);
    if (fd >= 0 && is_same_inode(file, &status))
        hold(file, fd);
    else if (fd >= 0)
        close(fd);
}

int pooled_file_borrow(PooledFile *file)
{
    HOLD_LOCK(&file->pool->lock);
    file->borrowers++;
    if (file->fd >= 0)
        mark_used(file);
    else if (file->path)
        reopen(file);
    return file->fd;
}

void pooled_file_return(PooledFile *file)
{
    HOLD_LOCK(&file->pool->lock);
    file->borrowers--;
}

size_t pooled_file_read(PooledFile *file, uint64_t offset, void *buffer, size_t size)
{
    int fd = pooled_file_borrow(file);
    size_t done = 0;
    while (done < size) {
        ssize_t count = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            break;
    }
    pooled_file_return(file);
    return done;
}

char *pooled_file_read_string(PooledFile *file, uint64_t offset)
{
    for (size_t size = 256;; size *= 16) {
        g_autofree char *text = g_malloc(size);
        size_t count = pooled_file_read(file, offset, text, size);
        if (memchr(text, '\0', count) || count >= LONGEST_STRING)
            return g_strndup(text, strnlen(text, count));
        if (count < size)
            return NULL;
    }
}

int memory_file_new(const void *bytes, size_t size)
{
    int fd = memfd_create("ptop", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, bytes, size) != (ssize_t)size) {
        close(fd);
        return -1;
    }
    return fd;
}
