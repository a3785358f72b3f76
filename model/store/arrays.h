// Shorthands for the arrays that the store's tables are made of.
#pragma once

#include <glib.h>

// Large tables are far bigger than the caches, so loops ask for what they will need this far ahead.
enum { AHEAD = 16 };

// A new GArray that grows with zeros.
#define ARRAY_OF(Type) g_array_new(false, true, sizeof(Type))

// Grows `array` to at least `length` elements.
static inline void array_reach(GArray *array, guint length)
{
    if (array->len < length)
        g_array_set_size(array, length);
}

// Lets go of the array in `*slot`, if any, and takes over `array`.
static inline void array_replace(GArray **slot, GArray *array)
{
    if (*slot)
        g_array_unref(*slot);
    *slot = array;
}
