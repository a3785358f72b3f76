// The budget of file descriptors: a target with many threads needs thousands.
#pragma once

#include <stddef.h>

// Raises the soft limit to the hard one. Any thread may call it, any number of times.
void descriptors_raise_limit(void);
// For a forked child, and safe there: puts the limit back.
void descriptors_restore_limit(void);
// How many more may be kept open, after a reserve for modules, saving and helpers.
size_t descriptors_spare(void);
