#include "sampler/batch.h"

void batch_init(Batch *batch)
{
    *batch = (Batch){
        .samples = g_array_new(FALSE, FALSE, sizeof(BatchSample)),
        .frames = g_array_new(FALSE, FALSE, sizeof(Frame)),
    };
}

void batch_clear(Batch *batch)
{
    g_array_unref(batch->samples);
    g_array_unref(batch->frames);
}
