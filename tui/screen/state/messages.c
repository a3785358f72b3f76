#include "tui/screen/state/messages.h"

enum { MOST_LOGGED = 1000, MOST_SHOWING = 3, BRIEF_SECONDS = 3, TROUBLE_SECONDS = 20 };

static void message_clear(gpointer message)
{
    g_free(((Message *)message)->text);
}

static void message_unref(gpointer message)
{
    g_rc_box_release_full(message, message_clear);
}

void messages_init(Messages *messages)
{
    *messages = (Messages){.log = g_ptr_array_new_with_free_func(message_unref),
                           .showing = g_ptr_array_new_with_free_func(message_unref)};
}

void messages_clear(Messages *messages)
{
    g_ptr_array_unref(messages->log);
    g_ptr_array_unref(messages->showing);
}

bool message_is_trouble(const Message *message)
{
    return message->kind == MESSAGE_REFUSAL || message->kind == MESSAGE_NOTICE;
}

// When the list is full, its oldest harmless message makes room, or failing that its oldest.
static void append(GPtrArray *list, Message *message, guint most)
{
    if (list->len >= most) {
        guint victim = 0;
        while (victim < list->len && message_is_trouble(list->pdata[victim]))
            victim++;
        g_ptr_array_remove_index(list, victim < list->len ? victim : 0);
    }
    g_ptr_array_add(list, g_rc_box_acquire(message));
}

void messages_add(Messages *messages, MessageKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Message *message = g_rc_box_new(Message);
    *message = (Message){kind, g_strdup_vprintf(format, arguments), g_get_real_time(), false};
    va_end(arguments);

    // The latest news replaces the one before; trouble stays.
    guint count = messages->showing->len;
    if (count && !message_is_trouble(messages->showing->pdata[count - 1]))
        g_ptr_array_remove_index(messages->showing, count - 1);
    append(messages->showing, message, MOST_SHOWING);
    if (kind == MESSAGE_NOTIFICATION || kind == MESSAGE_NOTICE) {
        append(messages->log, message, MOST_LOGGED);
        messages->version++;
    }
    messages->unread += kind == MESSAGE_NOTICE;
    message_unref(message);
}

void messages_dismiss(Messages *messages)
{
    g_ptr_array_set_size(messages->showing, 0);
}

void messages_expire(Messages *messages)
{
    for (guint i = messages->showing->len; i > 0; i--) {
        const Message *message = messages->showing->pdata[i - 1];
        gint64 seconds = message_is_trouble(message) ? TROUBLE_SECONDS : BRIEF_SECONDS;
        if (g_get_real_time() - message->time_us > seconds * G_USEC_PER_SEC)
            g_ptr_array_remove_index(messages->showing, i - 1);
    }
}
