#include "shapes.h"

KEPT static void twin(unsigned long count)
{
    inlined_leaf(count);
}

KEPT void call_other_twin(unsigned long count)
{
    twin(count);
    sink++;
}
