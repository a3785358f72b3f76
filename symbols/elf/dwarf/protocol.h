// What ptop and its libdwarf child say to each other over a socket.
//
// A request carries all that the child needs, so a new child can take over at any time. After the
// header come the module's path and the debug folders, ended by "", and then the operation's
// arguments. A reply is a notice and an error, each "" if there is none, and then the results.
#pragma once

#include "symbols/unwind/cursor.h"

#include <glib.h>

#define CHILD_ARGUMENT "--serve-debug-information"

typedef enum {
    // addresses -> for each, a count and that many frames
    ASK_FRAMES,
    ASK_LINE,      // line, file -> sites
    ASK_INLINED,   // name -> sites
    ASK_BODY,      // address -> address
    ASK_SIGNATURE, // address -> Signature
    ASK_VARIABLE,  // address, expression -> Variable
} Operation;

// A frame is: function ("" for the host), variant, the address of an out-of-line copy or 0, file,
// line. A site is: address, file, line.

// A request's descriptors, each -1 if there is none.
typedef enum { FILE_DWARF, FILE_DWZ, FILE_ROOT, FILE_COUNT } RequestFile;

typedef struct {
    uint32_t operation, module_id;
    uint32_t files; // a bit for each descriptor that is attached
    uint32_t size;  // of what follows
} RequestHeader;

#define LARGEST_REPLY (UINT32_C(1) << 30)

static inline void put_bytes(GByteArray *message, const void *bytes, size_t size)
{
    g_byte_array_append(message, bytes, (guint)size);
}

static inline void put_number(GByteArray *message, uint64_t number)
{
    put_bytes(message, &number, sizeof number);
}

// NULL is put as "".
static inline void put_text(GByteArray *message, const char *text)
{
    put_bytes(message, text ? text : "", text ? strlen(text) + 1 : 1);
}

static inline uint64_t take_number(Cursor *message)
{
    return cursor_unsigned(message, sizeof(uint64_t));
}

// Points into the message. "" is taken as NULL.
static inline const char *take_text(Cursor *message)
{
    const char *text = (const char *)message->at;
    size_t length = cursor_left(message) ? strnlen(text, cursor_left(message)) : 0;
    return cursor_take(message, length + 1).failed || length == 0 ? NULL : text;
}
