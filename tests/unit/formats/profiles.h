// Profiles with known figures, and their bytes. A failure here fails the test.
#pragma once

#include "model/formats/formats.h"
#include "tests/support/programs.h"

// "shop", pid 4100, 4 s long, 1 ms a sample. Its CPU time, by thread and second:
//   shop    0  main;serve;parse;skip_space(inlined)  400 ms
//   shop    1  main;serve;parse                      100 ms
//   shop    2  main;serve;render;render;render       200 ms
//   worker  3  work;parse                            250 ms
//   worker  3  [truncated];do_syscall(kernel)         50 ms
// In wall-clock time, worker also has 3 s in work;[futex], and the thread "idle" 4 s there.
Profile *example_profile(void);
// A whole run of "app" in which main calls each function for its number of 1 ms samples.
Profile *flat_profile(const char *module, const char *const *functions, const uint64_t *samples);

GBytes *snapshot_bytes(Profile *profile);
void save_snapshot(Profile *profile, const char *path);
Profile *read_bytes(const void *data, size_t size, const char *sample_type, GError **error);
// Requires that the bytes are refused with a message that holds `part`.
void assert_refused(const void *data, size_t size, const char *part);
// The profile as folded text, its lines sorted.
char *folded_text(Profile *profile);
// The data as `repeats` gzip members in a row.
GBytes *gzip_bytes(const void *data, size_t size, size_t repeats);
GBytes *gunzip_bytes(GBytes *bytes);

// A GBytes as two arguments.
#define BYTES(bytes) g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)
