// Saving from the screen.
#include "tui/screen/screen.h"

#include "tui/files/files.h"

#include <string.h>

void screen_save(Screen *screen, const char *path)
{
    screen->dirty = true;
    if (screen->session) {
        messages_add(&screen->messages, MESSAGE_REPLY, "saving…");
        session_save_in_background(screen->session, path);
        return;
    }
    GError *error = NULL;
    g_autofree char *written = files_save(query_profile(screen->lens->query), path, &error);
    if (screen_check(screen, error))
        messages_add(&screen->messages, MESSAGE_NOTIFICATION, "saved %s", written);
}

static void replace_if_agreed(Screen *screen, const char *answer)
{
    if (g_ascii_tolower(*answer) == 'y')
        screen_save(screen, screen->save_path);
    else
        messages_add(&screen->messages, MESSAGE_REPLY, "not saved");
}

static void save_as(Screen *screen, const char *answer)
{
    if (!*answer) {
        screen_save(screen, NULL);
        return;
    }
    if (strcmp(answer, "-") == 0) {
        messages_add(&screen->messages, MESSAGE_REFUSAL,
                     "standard output is the screen: name a file");
        return;
    }
    g_free(screen->save_path);
    screen->save_path = g_str_has_prefix(answer, "~/")
                            ? g_build_filename(g_get_home_dir(), answer + 1, NULL)
                            : g_strdup(answer);
    if (g_file_test(screen->save_path, G_FILE_TEST_IS_REGULAR))
        screen_ask(screen, prompt_new("That file exists. Replace it?", "", "y or n"),
                   (Answerer){.accepted = replace_if_agreed});
    else
        screen_save(screen, screen->save_path);
}

void screen_ask_to_save(Screen *screen)
{
    const char *given = screen->session ? screen->options->output : NULL;
    g_autofree char *name = files_default_name(&lens_summary(screen->lens)->info);
    screen_ask(screen, prompt_new("Save as:", "", given ? given : name),
               (Answerer){.accepted = save_as});
}
