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

bool thread_label_equal(const ThreadLabel *a, const ThreadLabel *b)
{
    return a->pid == b->pid && a->tid == b->tid && a->never_idle == b->never_idle &&
           g_str_equal(a->name, b->name) && g_str_equal(a->process_name, b->process_name);
}
