// The keys that add probes, from any view.
#include "tui/screen/views/probes.h"

#include "sampler/probes/prober.h"
#include "tui/reports/probes.h"
#include "tui/screen/widgets/short_name.h"

#include <string.h>

enum { LONGEST_LEG_NAME = 40 };

// Takes over `request`.
static void submit(Screen *screen, ProbeRequest *request)
{
    if (screen->status.state != RUN_PROFILING && screen->status.state != RUN_ATTACHED) {
        messages_add(&screen->messages, MESSAGE_REFUSAL, "probes need a running process");
        probe_request_free(request);
        return;
    }
    const GArray *tids = screen->lens->tids;
    request->tids = tids->len ? g_array_copy((GArray *)tids) : NULL;
    // Calls shows the exact counts where they are asked for.
    if (screen->tab == ACTION_CALLS && !screen->overlays->len)
        messages_add(&screen->messages, MESSAGE_REPLY, "timing %s%s; press 7 for histograms",
                     request->kind == PROBE_CALLEES ? "the callees of " : "", request->location);
    else
        screen_visit_tab(screen, ACTION_PROBES);
    prober_add(sampler_prober(session_sampler(screen->session)), request);
}

void screen_add_probe(Screen *screen, ProbeKind usual, const char *text)
{
    GError *error = NULL;
    ProbeRequest *request = probe_request_guess(usual, text, &error);
    if (screen_check(screen, error))
        submit(screen, request);
}

static void add_typed(Screen *screen, const char *text)
{
    if (*text)
        screen_add_probe(screen, PROBE_TIME, text);
}

static void time_selected(Screen *screen, ProbeKind kind)
{
    const Lens *lens = screen->lens;
    CounterId id = view_selected(screen_view(screen));
    const Counter *counter = id == NO_ID ? NULL : query_counter(lens->query, id);
    if (counter && lens->filter.by == BY_LINE && counter->line && kind == PROBE_TIME) {
        g_autofree char *line = g_strdup_printf("%s:%u", counter->file, counter->line);
        screen_add_probe(screen, PROBE_NODE, line);
    } else if (!counter || lens->filter.by != BY_FUNCTION ||
               counter->frame.module == MARKER_MODULE) {
        messages_add(&screen->messages, MESSAGE_REFUSAL, "select a function first");
    } else if (counter->kind == FRAME_KERNEL || counter->kind == FRAME_JIT) {
        messages_add(&screen->messages, MESSAGE_REFUSAL,
                     "%s code cannot be probed; time its caller",
                     counter->kind == FRAME_JIT ? "JIT" : "kernel");
    } else {
        ProbeRequest *request = g_new0(ProbeRequest, 1);
        // An inlined function has no return to time, but its copies can be counted.
        request->kind = counter->kind == FRAME_INLINED && kind == PROBE_TIME ? PROBE_NODE : kind;
        request->location = g_strdup(counter->name);
        if (counter->kind == FRAME_PLT)
            *strchrnul(request->location, '@') = '\0';
        else if (counter->kind != FRAME_INLINED)
            request->frame = counter->frame;
        submit(screen, request);
    }
}

bool screen_act_on_probes(Screen *screen, Action action)
{
    if (action == ACTION_TIME || action == ACTION_TIME_CALLEES)
        time_selected(screen, action == ACTION_TIME ? PROBE_TIME : PROBE_CALLEES);
    else if (action == ACTION_ADD_PROBE)
        screen_ask(screen,
                   prompt_new("Probe:", NULL, "function, file.c:42, FROM..TO or function=arg1"),
                   (Answerer){.accepted = add_typed});
    else if (action == ACTION_REMOVE_PROBE)
        messages_add(&screen->messages, MESSAGE_REFUSAL, "select a probe first: press 7");
    else
        return false;
    return true;
}

char *describe_traversals(const Lens *lens)
{
    const Traversals *during = &lens->filter.during;
    if (!during->chosen)
        return NULL;
    g_autofree char *leg =
        describe_leg(lens->measurements, measurements_leg(lens->measurements, during->leg));
    g_autofree char *name = short_name(leg, LONGEST_LEG_NAME);
    g_autofree char *times =
        describe_bucket(&(Bucket){(int64_t)during->min_ns, (int64_t)during->max_ns + 1, 0}, true);
    return g_strdup_printf("during %s, %s", name, times);
}
