#include "sampler/waiting/roll_call.h"
#include "tui/commands.h"
#include "tui/text.h"

#include <stdio.h>
#include <string.h>

enum { MOST_LISTED_TIDS = 8 };

// Threads with equal stacks.
typedef struct {
    StackId stack;
    GArray *threads; // of ThreadInfo
} Group;

typedef struct {
    Profile *profile;
    GHashTable *seen_threads, *groups_by_stack;
    GPtrArray *groups;
} Grouper;

static void group_free(gpointer group)
{
    g_array_unref(((Group *)group)->threads);
    g_free(group);
}

static void add_first_stack(void *data, const Fact *fact)
{
    Grouper *grouper = data;
    if (!g_hash_table_add(grouper->seen_threads, GUINT_TO_POINTER(fact->thread)))
        return;
    Group *group = g_hash_table_lookup(grouper->groups_by_stack, GUINT_TO_POINTER(fact->stack));
    if (!group) {
        group = g_new(Group, 1);
        *group = (Group){fact->stack, g_array_new(FALSE, FALSE, sizeof(ThreadInfo))};
        g_hash_table_insert(grouper->groups_by_stack, GUINT_TO_POINTER(fact->stack), group);
        g_ptr_array_add(grouper->groups, group);
    }
    g_array_append_vals(group->threads, profile_thread(grouper->profile, fact->thread), 1);
}

static int compare_threads(gconstpointer left, gconstpointer right)
{
    const ThreadInfo *a = left, *b = right;
    int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : a->tid - b->tid;
}

// The thread that differs from the crowd is what a reader looks for, so it comes first.
static int compare_groups(gconstpointer left, gconstpointer right)
{
    const GArray *a = (*(Group *const *)left)->threads, *b = (*(Group *const *)right)->threads;
    if (a->len != b->len)
        return a->len < b->len ? -1 : 1;
    return g_array_index(a, ThreadInfo, 0).tid - g_array_index(b, ThreadInfo, 0).tid;
}

static void print_line(GString *line)
{
    g_autofree char *printable = printable_text(line->str);
    puts(printable);
    g_string_truncate(line, 0);
}

static void print_threads(const GArray *threads, GString *line)
{
    g_string_printf(line, "%u thread%s:", threads->len, threads->len == 1 ? "" : "s");
    const ThreadInfo *thread = (const ThreadInfo *)threads->data;
    for (guint i = 0; i < MIN(threads->len, MOST_LISTED_TIDS); i++) {
        if (i == 0 || strcmp(thread[i].name, thread[i - 1].name) != 0)
            g_string_append_printf(line, "%s %s", i ? "," : "", thread[i].name);
        g_string_append_printf(line, " %d", thread[i].tid);
    }
    if (threads->len > MOST_LISTED_TIDS)
        g_string_append_printf(line, " and %u more", threads->len - MOST_LISTED_TIDS);
    print_line(line);
}

static void print_location(Profile *profile, LocationId location, GString *line)
{
    ModuleId module = profile_location_frame(profile, location).module;
    for (size_t i = 0; i < profile_location_line_count(profile, location); i++) {
        SourceLine source = profile_location_line(profile, location, i);
        g_string_printf(line, "    %s", source.function);
        if (source.kind == FRAME_INLINED)
            g_string_append(line, " (inlined)");
        if (source.file)
            g_string_append_printf(line, "  %s:%u", source.file, source.line);
        if (module != MARKER_MODULE && source.kind != FRAME_INLINED)
            g_string_append_printf(line, "  in %s", profile_module(profile, module)->name);
        print_line(line);
    }
}

static void print_stacks(Profile *profile)
{
    g_autoptr(GHashTable) seen_threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) groups_by_stack = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    profile_foreach_fact(profile, add_first_stack,
                         &(Grouper){profile, seen_threads, groups_by_stack, groups});
    for (guint i = 0; i < groups->len; i++)
        g_array_sort(((Group *)groups->pdata[i])->threads, compare_threads);
    g_ptr_array_sort(groups, compare_groups);

    g_autoptr(GString) line = g_string_new(NULL);
    guint threads = g_hash_table_size(seen_threads);
    g_string_printf(line, "%s %d: %u thread%s in %u stack%s", profile_info(profile)->name,
                    profile_info(profile)->pid, threads, threads == 1 ? "" : "s", groups->len,
                    groups->len == 1 ? "" : "s");
    print_line(line);
    for (guint i = 0; i < groups->len; i++) {
        const Group *group = groups->pdata[i];
        putchar('\n');
        print_threads(group->threads, line);
        for (StackId stack = group->stack; stack != ROOT_STACK;
             stack = profile_stack_caller(profile, stack))
            print_location(profile, profile_stack_location(profile, stack), line);
    }
}

static void print_event(G_GNUC_UNUSED void *unused, const Event *event)
{
    print_notice(event->text);
}

int command_stacks(const Options *options, GError **error)
{
    SamplerOptions sampler_options = options->sampler;
    sampler_options.listener = print_event;
    g_autoptr(Profile) profile =
        roll_call_take(options->pid, &sampler_options, !options->filter.no_inline, error);
    if (!profile)
        return EXIT_FAILURE;
    print_stacks(profile);
    return EXIT_SUCCESS;
}
