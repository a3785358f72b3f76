// Open files that share a bounded number of descriptors. Any thread may call these functions.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define SYMBOLS_ERROR (symbols_error_quark())
GQuark symbols_error_quark(void);
// Sets `error` and returns false.
bool symbols_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

typedef struct FilePool FilePool;
typedef struct PooledFile PooledFile;

FilePool *file_pool_new(void);
// Its files must be freed first.
void file_pool_free(FilePool *pool);

// Takes over `fd`. When the pool is full it may close it, and later reopen the same inode at
// `path`. Files that are not to be found there (`path` may be NULL) are the last to be closed.
PooledFile *file_pool_add(FilePool *pool, int fd, const char *path);
void pooled_file_free(PooledFile *file);

// The descriptor, which stays open until pooled_file_return(); -1 if the file is lost.
int pooled_file_borrow(PooledFile *file);
// Must follow every borrow, even a failed one.
void pooled_file_return(PooledFile *file);
// Returns how many bytes there were.
size_t pooled_file_read(PooledFile *file, uint64_t offset, void *buffer, size_t size);
// The string at `offset`, cut at 64 KB, or NULL. The caller frees it.
char *pooled_file_read_string(PooledFile *file, uint64_t offset);

// A descriptor of a new file in memory that starts with these bytes, or -1.
int memory_file_new(const void *bytes, size_t size);
