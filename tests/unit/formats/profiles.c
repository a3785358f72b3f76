#include "tests/unit/formats/profiles.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { PROGRAM = 1, KERNEL, GZIP_WINDOW_BITS = 16 + MAX_WBITS };

static LocationId add_function(Profile *profile, uint64_t address, const char *name, uint32_t line)
{
    LocationId id = profile_add_location(profile, (Frame){address, PROGRAM});
    profile_name_location(profile, id,
                          &(SourceLine){.function = name, .file = "src/shop.c", .line = line}, 1);
    return id;
}

// The locations come outermost first, and end with NO_ID.
static void add_samples(Profile *profile, ThreadId thread, uint64_t second, TimeKind kind,
                        uint64_t count, const LocationId *locations)
{
    Fact fact = {second * NS_PER_SECOND, thread, ROOT_STACK, kind, {count * NS_PER_MS, count}};
    for (; *locations != NO_ID; locations++)
        fact.stack = profile_add_callee(profile, fact.stack, *locations);
    assert_true(profile_add_fact(profile, &fact));
}
#define STACK(...) ((LocationId[]){__VA_ARGS__, NO_ID})

static Profile *new_profile(const char *name, uint64_t wall_ms)
{
    Profile *profile = profile_new();
    ProfileInfo *info = profile_info(profile);
    info->name = info->command = profile_intern(profile, name);
    info->engine = profile_intern(profile, "perf");
    info->pid = 4100;
    info->rate_hz = 1000;
    info->wall_ns = wall_ms * NS_PER_MS;
    info->start_unix_ns = 1700000000 * NS_PER_SECOND;
    return profile;
}

static ThreadId add_thread(Profile *profile, int32_t tid, const char *name)
{
    return profile_set_thread(profile, &(ThreadInfo){.pid = 4100,
                                                     .tid = tid,
                                                     .name = name,
                                                     .process_name = profile_info(profile)->name});
}

Profile *example_profile(void)
{
    Profile *profile = new_profile("shop", 4000);
    profile_info(profile)->has_waiting = true;
    profile_info(profile)->complete = 950;
    profile_info(profile)->joined = 7;
    profile_info(profile)->lost = 3;
    profile_set_module(profile, PROGRAM, &(ModuleInfo){.path = "/srv/shop", .build_id = "ab12"});
    profile_set_module(profile, KERNEL, &(ModuleInfo){.path = "[kernel]", .kind = FRAME_KERNEL});

    LocationId start = add_function(profile, 0x100, "main", 10);
    LocationId serve = add_function(profile, 0x200, "serve", 20);
    LocationId parse = add_function(profile, 0x300, "parse", 30);
    LocationId render = add_function(profile, 0x400, "render", 40);
    LocationId work = add_function(profile, 0x500, "work", 50);
    LocationId skip_space = profile_add_location(profile, (Frame){0x310, PROGRAM});
    SourceLine inlined[] = {{"skip_space", 0, FRAME_INLINED, "src/text.h", 5},
                            {"parse", 0, FRAME_FUNCTION, "src/shop.c", 32}};
    profile_name_location(profile, skip_space, inlined, 2);
    LocationId call = profile_add_location(profile, (Frame){0xffffffff81000010, KERNEL});
    profile_name_location(profile, call,
                          &(SourceLine){.function = "do_syscall", .kind = FRAME_KERNEL}, 1);
    LocationId truncated = profile_add_location(profile, marker_frame(TRUNCATED_MARKER));
    LocationId futex = profile_add_location(profile, marker_frame("[futex]"));

    ThreadId shop = add_thread(profile, 4100, "shop"), worker = add_thread(profile, 4101, "worker");
    add_samples(profile, shop, 0, TIME_BOTH, 400, STACK(start, serve, skip_space));
    add_samples(profile, add_thread(profile, 4102, "idle"), 0, TIME_WALL, 4000, STACK(work, futex));
    add_samples(profile, worker, 0, TIME_WALL, 3000, STACK(work, futex));
    add_samples(profile, shop, 1, TIME_BOTH, 100, STACK(start, serve, parse));
    add_samples(profile, shop, 2, TIME_BOTH, 200, STACK(start, serve, render, render, render));
    add_samples(profile, worker, 3, TIME_BOTH, 250, STACK(work, parse));
    add_samples(profile, worker, 3, TIME_BOTH, 50, STACK(truncated, call));
    return profile;
}

Profile *flat_profile(const char *module, const char *const *functions, const uint64_t *samples)
{
    Profile *profile = new_profile("app", 0);
    ProfileInfo *info = profile_info(profile);
    info->whole_run = true;
    profile_set_module(profile, PROGRAM, &(ModuleInfo){.path = module});
    uint64_t base = g_str_hash(module); // as after a rebuild
    LocationId start = add_function(profile, base, "main", 1);
    for (uint32_t i = 0; functions[i]; i++) {
        add_samples(profile, add_thread(profile, 4100, "app"), 0, TIME_CPU, samples[i],
                    STACK(start, add_function(profile, base + 1 + i, functions[i], 2 + i)));
        info->wall_ns += samples[i] * NS_PER_MS;
        info->complete += samples[i];
    }
    return profile;
}

GBytes *snapshot_bytes(Profile *profile)
{
    char *data = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&data, &size);
    snapshot_write(profile, stream);
    assert_int_equal(fclose(stream), 0);
    return g_bytes_new_take(data, size);
}

void save_snapshot(Profile *profile, const char *path)
{
    g_autoptr(GBytes) bytes = snapshot_bytes(profile);
    assert_true(g_file_set_contents(path, g_bytes_get_data(bytes, NULL),
                                    (gssize)g_bytes_get_size(bytes), NULL));
}

Profile *read_bytes(const void *data, size_t size, const char *sample_type, GError **error)
{
    FILE *stream = fmemopen((void *)data, size, "r");
    assert_non_null(stream);
    Profile *profile = formats_read(stream, &(ReadOptions){.sample_type = sample_type}, error);
    fclose(stream);
    return profile;
}

void assert_refused(const void *data, size_t size, const char *part)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = read_bytes(data, size, NULL, &error);
    assert_null(profile);
    assert_contains(error ? error->message : "", part);
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char *folded_text(Profile *profile)
{
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    g_autoptr(Query) query = query_new(profile);
    folded_write(query, stream);
    assert_int_equal(fclose(stream), 0);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    qsort(lines, g_strv_length(lines), sizeof *lines, compare_lines);
    return g_strjoinv("\n", lines);
}

static int pump(z_stream *zlib, int (*step)(z_stream *, int), int flush, GByteArray *out)
{
    int status;
    do {
        uint8_t chunk[1 << 16];
        zlib->next_out = chunk;
        zlib->avail_out = sizeof chunk;
        status = step(zlib, flush);
        g_byte_array_append(out, chunk, sizeof chunk - zlib->avail_out);
    } while (zlib->avail_out == 0);
    return status;
}

GBytes *gzip_bytes(const void *data, size_t size, size_t repeats)
{
    z_stream zlib = {.next_in = (Bytef *)data, .avail_in = (uInt)size};
    assert_int_equal(deflateInit2(&zlib, 6, Z_DEFLATED, GZIP_WINDOW_BITS, 8, 0), Z_OK);
    g_autoptr(GByteArray) member = g_byte_array_new();
    assert_int_equal(pump(&zlib, deflate, Z_FINISH, member), Z_STREAM_END);
    deflateEnd(&zlib);
    GByteArray *all = g_byte_array_new();
    for (size_t i = 0; i < repeats; i++)
        g_byte_array_append(all, member->data, member->len);
    return g_byte_array_free_to_bytes(all);
}

GBytes *gunzip_bytes(GBytes *bytes)
{
    z_stream zlib = {.next_in = (Bytef *)g_bytes_get_data(bytes, NULL),
                     .avail_in = (uInt)g_bytes_get_size(bytes)};
    assert_int_equal(inflateInit2(&zlib, GZIP_WINDOW_BITS), Z_OK);
    GByteArray *out = g_byte_array_new();
    assert_int_equal(pump(&zlib, inflate, Z_NO_FLUSH, out), Z_STREAM_END);
    inflateEnd(&zlib);
    return g_byte_array_free_to_bytes(out);
}
