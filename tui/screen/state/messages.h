// What ptop has told the user. A message shows until the next key, and notices and notifications
// also stay in a log.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    MESSAGE_REPLY,        // to a key
    MESSAGE_REFUSAL,      // of a key
    MESSAGE_NOTIFICATION, // such as "profiling started"
    MESSAGE_NOTICE,       // counts as unread until the log is opened
} MessageKind;

typedef struct {
    MessageKind kind;
    char *text;
    gint64 time_us; // of the day
    bool drawn;
} Message;

typedef struct {
    GPtrArray *log, *showing; // of Message, oldest first
    unsigned unread;
    uint64_t version; // of the log
} Messages;

void messages_init(Messages *messages);
void messages_clear(Messages *messages);

void messages_add(Messages *messages, MessageKind kind, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
// Takes down all that show.
void messages_dismiss(Messages *messages);
// Takes down those that have had their time.
void messages_expire(Messages *messages);
bool message_is_trouble(const Message *message);
