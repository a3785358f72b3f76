#include "sampler/pipeline.h"

Pipeline *pipeline_new(const SamplerOptions *options, Profile *profile,
                       void (*notice)(void *data, const char *message), void *data)
{
    Pipeline *pipeline = g_new(Pipeline, 1);
    pipeline->modules = module_set_new(&(ModuleSetOptions){.debug_dirs = options->debug_dirs,
                                                           .debuginfod = options->debuginfod,
                                                           .notice = notice,
                                                           .notice_data = data});
    pipeline->collector = collector_new(&(CollectorOptions){.modules = pipeline->modules,
                                                            .max_depth = options->max_depth,
                                                            .notice = notice,
                                                            .notice_data = data});
    pipeline->recorder = recorder_new(options, pipeline->collector, pipeline->modules, profile);
    return pipeline;
}

void pipeline_free(Pipeline *pipeline)
{
    recorder_free(pipeline->recorder);
    collector_free(pipeline->collector);
    module_set_free(pipeline->modules);
    g_free(pipeline);
}
