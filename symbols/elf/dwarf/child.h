// The libdwarf child as ptop sees it. It is started when first asked something. One thread at a
// time may ask; any may call the rest.
#pragma once

#include "symbols/elf/dwarf/protocol.h"

typedef struct Child Child;

typedef enum { CHILD_ANSWERED, CHILD_DIED, CHILD_HUNG, CHILD_CANCELLED } ChildOutcome;

Child *child_new(void);
void child_free(Child *child);

// Sends a request and waits for the reply. Unless it answered, the child is then gone.
ChildOutcome child_ask(Child *child, RequestHeader header, const int files[FILE_COUNT],
                       const GByteArray *body, int64_t timeout_us, GByteArray *reply);
void child_cancel(Child *child);
bool child_is_cancelled(Child *child);
uint64_t child_cpu_ns(Child *child);
