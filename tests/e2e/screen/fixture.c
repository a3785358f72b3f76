#include "tests/e2e/screen/fixture.h"

#include "tui/files/files.h"

#include <string.h>

enum { PID = 4121, SHOP_MODULE = 1, TICKS = 100, SOURCE_LINES = 200, DEEP = 10000 };

#define TICK_NS (100 * NS_PER_MS)

// The frames of one function all lie on the line that is its place here, times 20.
static const char *const functions[] = {"",
                                        "main",
                                        "handle_order",
                                        "price_items",
                                        "write_invoice",
                                        "audit_order",
                                        "format_money",
                                        "recount_stock",
                                        "pack_boxes",
                                        NULL};

static LocationId location_of(Profile *profile, const char *name)
{
    uint32_t number = 1;
    while (functions[number] && strcmp(functions[number], name) != 0)
        number++;
    if (!functions[number])
        return profile_add_location(profile, marker_frame(name));
    LocationId location = profile_add_location(profile, (Frame){number * 0x100, SHOP_MODULE});
    SourceLine lines[] = {{"tape_box", 0, FRAME_INLINED, "/build/till.c", 190},
                          {name, 0, FRAME_FUNCTION, "/build/till.c", number * 20}};
    size_t inlined = strcmp(name, "pack_boxes") == 0;
    profile_name_location(profile, location, lines + !inlined, 1 + inlined);
    return location;
}

static void add(Profile *profile, ThreadInfo thread, int tick, const char *path, double ms)
{
    Fact fact = {.time_ns = (uint64_t)tick * TICK_NS,
                 .thread = profile_set_thread(profile, &thread),
                 .counts_in = strchr(path, '[') ? TIME_WALL : TIME_BOTH,
                 .tally = {(uint64_t)(ms * 1e6), (uint64_t)(ms * 2)}};
    g_auto(GStrv) names = g_strsplit(path, " ", -1);
    for (char **name = names; *name; name++)
        fact.stack = profile_add_callee(profile, fact.stack, location_of(profile, *name));
    profile_add_fact(profile, &fact);
    if (fact.counts_in & TIME_CPU)
        profile_info(profile)->complete += fact.tally.samples;
}

static ThreadInfo thread_named(int number, const char *name)
{
    return (ThreadInfo){.pid = PID, .tid = PID + number, .name = name, .process_name = "shop"};
}

static void add_tick(Profile *profile, int tick)
{
    bool early = tick < TICKS / 2;
    ThreadInfo first = thread_named(0, "shop");
    add(profile, first, tick, "main handle_order price_items", early ? 60 : 30);
    add(profile, first, tick, "main handle_order write_invoice format_money", early ? 30 : 20);
    add(profile, first, tick, "main handle_order audit_order format_money", 10);
    if (!early)
        add(profile, first, tick, "main recount_stock", 40);
    for (int i = 1; i <= 2; i++) {
        ThreadInfo packer = thread_named(i, i == 1 ? "packer-1" : "packer-2");
        add(profile, packer, tick, "pack_boxes", 12.5);
        add(profile, packer, tick, "pack_boxes [sleep]", 87.5);
        add(profile, thread_named(2 + i, "sleeper"), tick, "[futex]", 100);
    }
}

void write_shop_profile(void)
{
    scratch_dir();
    g_autoptr(Profile) profile = profile_new();
    ProfileInfo *info = profile_info(profile);
    info->name = profile_intern(profile, "shop");
    info->engine = profile_intern(profile, "perf");
    info->pid = PID;
    info->rate_hz = 2000;
    info->has_waiting = true;
    info->wall_ns = TICKS * TICK_NS;
    profile_set_module(profile, SHOP_MODULE, &(ModuleInfo){.path = "/build/shop", .build_id = ""});
    for (int tick = 0; tick < TICKS; tick++)
        add_tick(profile, tick);
    g_autofree char *path = files_save(profile, "shop.pprof", NULL);
    assert_non_null(path);
    g_free(shell_output("chmod a+r shop.pprof; seq -f 'statement(%%g);' %d >till.c", SOURCE_LINES));
}

void write_odd_profile(void)
{
    scratch_dir();
    g_autoptr(GString) text = g_string_new(
        "main;llvm::DenseMapBase<llvm::DenseMap<llvm::Value const*, unsigned int, "
        "llvm::DenseMapInfo<llvm::Value const*, void> >, unsigned int>::LookupBucketFor<"
        "llvm::Value const*>(llvm::Value const* const&) const 50\n"
        "main;計算する関数 30\n"
        "main;evil\033[2J\033]2 15\n"
        "main;cafe\u0301\xff%s%n 4\n"
        "main");
    for (int i = 0; i < DEEP; i++)
        g_string_append(text, i % 2 ? ";pong" : ";ping");
    g_string_append(text, " 1\n");
    assert_true(g_file_set_contents("odd.folded", text->str, (gssize)text->len, NULL));
}
